/* Raw trace: a file of nothing but trace bytes. What the options do not say is worked out. */
#include "decoder/etm4/config.h"
#include "decoder/stream/protocols.h"
#include "formats/read/input.h"
#include "formats/read/raw/infer.h"
#include "formats/read/raw/runs.h"
#include "formats/read/raw/sample.h"

static enum tw_status map_code(const struct input *input, struct tw_capture *capture,
			       struct known_settings *known)
{
	for (size_t i = 0; i < input->opts.code_file_count; i++) {
		const struct tw_code_file *file = &input->opts.code_files[i];
		const struct binary_image *image;

		TRY(input_map_code(input, capture, file, &image));
		if (image->armv6_m)
			return FAIL(
				input->error, TW_EUNSUPPORTED,
				"%s: is built for Armv6-M (Cortex-M0, M0+ or M1), and those cores "
				"have no ETM; give the ELF of the core that was traced",
				file->path);
		known->has_m_profile_code |= image->m_profile;
		known->has_other_code |= image->other_profile;
	}
	return TW_OK;
}

static uint32_t given_settings(const struct tw_open_opts *opts)
{
	const struct tw_registers *registers = &opts->registers;

	return (uint32_t)(opts->given & ~(uint64_t)TW_SETTING_PROFILE) |
	       (opts->protocol ? TW_SETTING_PROTOCOL : 0U) |
	       (registers->trcconfigr ? TW_SETTING_TRCCONFIGR : 0U) |
	       (registers->trcidr0 ? TW_SETTING_TRCIDR0 : 0U) |
	       (registers->trcidr2 ? TW_SETTING_TRCIDR2 : 0U) |
	       (registers->trcidr8 ? TW_SETTING_TRCIDR8 : 0U) |
	       (registers->trcdevarch ? TW_SETTING_TRCDEVARCH : 0U);
}

/* The making of CoreSight's units. The large samples are taken only if a source needs its own. */
struct sources {
	const struct input *input;
	struct tw_capture *capture;
	struct known_settings known;
	struct layout layout;
	uint8_t given_id;
	struct samples small;
	struct samples large;
	bool has_large;
	struct record_signs records[TRACE_ID_COUNT]; /* in frames */
};

static enum tw_status infer_unit(const struct sources *sources, const struct sample *sample,
				 uint8_t id, struct tw_unit *unit, bool *wants_more)
{
	const struct tw_open_opts *opts = &sources->input->opts;
	struct trial trial = { .sample = sample,
			       .code = opts->code_file_count ? sources->capture->spaces : NULL };

	*unit = (struct tw_unit){ .protocol = opts->protocol,
				  .cpu = -1,
				  .trace_id = id,
				  .registers = opts->registers,
				  .midr = opts->midr };
	if (!unit->registers.trctraceidr)
		unit->registers.trctraceidr = id;
	unit->registers.reserved = 0;
	return infer_etm4(&trial, sources->known, unit, wants_more);
}

static bool is_record_protocol(enum tw_protocol protocol)
{
	return unit_gives_records(&(struct tw_unit){ .protocol = protocol });
}

static bool protocol_is_given(const struct sources *sources)
{
	return sources->known.given & TW_SETTING_PROTOCOL;
}

static enum tw_status add_record_unit(const struct sources *sources, uint8_t id,
				      struct record_signs signs)
{
	const bool is_given = protocol_is_given(sources);
	struct tw_unit unit = { .protocol =
					is_given ? sources->input->opts.protocol : signs.protocol,
				.cpu = -1,
				.trace_id = id,
				.inferred = is_given ? 0 : TW_SETTING_PROTOCOL };

	unit.control = unit.protocol == signs.protocol ? signs.control : 0;
	return capture_add_unit(sources->capture, &(struct unit){ .info = unit });
}

static enum tw_status add_etm_unit(struct sources *sources, uint8_t id)
{
	uint8_t index = sources->layout.framing == TW_FRAMING_NONE ? TRACE_ID_NONE : id;
	struct unit unit = { 0 };
	bool wants_more;

	TRY(infer_unit(sources, &sources->small.of[index], id, &unit.info, &wants_more));
	if (wants_more && !sources->has_large)
		TRY(samples_take(&sources->large, &sources->input->store, sources->layout,
				 sources->given_id, SAMPLE_LARGE));
	sources->has_large |= wants_more;
	if (wants_more)
		TRY(infer_unit(sources, &sources->large.of[index], id, &unit.info, &wants_more));
	if (!sources->small.of[index].starts.count)
		unit.info.inferred = 0;
	unit.is_idle = sources->input->is_growing && !sources->small.of[index].starts.count;
	return capture_add_unit(sources->capture, &unit);
}

/* Adds the unit that has an ID in the frames, if its bytes show one that is wanted. */
static enum tw_status add_framed_unit(struct sources *sources, uint8_t id)
{
	const enum tw_protocol wanted = sources->input->opts.protocol;
	const bool has_sync = sources->small.of[id].starts.count;
	const struct record_signs signs = sources->records[id];

	if (!has_sync && shows_records(&signs) &&
	    (!protocol_is_given(sources) || signs.protocol == wanted))
		return add_record_unit(sources, id, signs);
	if (is_record_protocol(wanted))
		return sources->given_id ? add_record_unit(sources, id, signs) : TW_OK;
	if (has_sync || sources->given_id || sources->small.may_lack_sources ||
	    sources->input->is_growing)
		return add_etm_unit(sources, id);
	return TW_OK;
}

static enum tw_status add_units(struct sources *sources)
{
	const struct input *input = sources->input;
	const struct record_signs *records = &sources->layout.records;
	bool is_framed = sources->layout.framing != TW_FRAMING_NONE;

	if (!is_framed && (protocol_is_given(sources) ? is_record_protocol(input->opts.protocol)
						      : shows_records(records)))
		return add_record_unit(sources, sources->given_id, *records);
	if (is_framed && sources->given_id && !is_source_id(sources->given_id))
		return FAIL(input->error, TW_EINVAL,
			    "%s: holds frames, where no source has the ID 0x%x; "
			    "give a TRCTRACEIDR from 0x01 to 0x6f, or none",
			    input->name, sources->given_id);
	TRY(samples_take(&sources->small, &input->store, sources->layout, sources->given_id,
			 SAMPLE_SMALL));
	if (!is_framed)
		return add_etm_unit(sources, sources->given_id);
	TRY(record_signs_read(sources->small.heads, sources->records));
	/* It may have shown only after noise, or a slip. */
	if (shows_records(records))
		sources->records[sources->layout.records_id] = *records;
	for (unsigned id = TRACE_ID_NONE + 1; id <= TRACE_ID_LAST; id++)
		if (!sources->given_id || id == sources->given_id)
			TRY(add_framed_unit(sources, (uint8_t)id));
	if (!sources->capture->units.count && is_record_protocol(input->opts.protocol))
		return FAIL(input->error, TW_EFORMAT,
			    "%s: no source in its frames shows that protocol; check the framing, "
			    "or name the source with --reg TRCTRACEIDR=ID",
			    input->name);
	if (!sources->capture->units.count)
		return FAIL(input->error, TW_EFORMAT,
			    "%s: is not trace: no source in its frames has a sync point (A-sync); "
			    "check the framing, or record for longer",
			    input->name);
	return TW_OK;
}

static enum tw_status add_coresight_units(const struct input *input, struct tw_capture *capture,
					  struct known_settings known, struct layout layout)
{
	struct sources sources = {
		.input = input,
		.capture = capture,
		.known = known,
		.layout = layout,
		.given_id =
			(uint8_t)FIELD_GET(TRCTRACEIDR_TRACEID, input->opts.registers.trctraceidr),
	};
	enum tw_status status = add_units(&sources);

	samples_free(&sources.small);
	samples_free(&sources.large);
	return status;
}

static enum tw_status find_layout(const struct input *input, struct layout *layout)
{
	enum tw_framing given = input->opts.framing;

	*layout = (struct layout){ .framing = TW_FRAMING_NONE };
	if (input->opts.protocol == TW_PROTOCOL_SPE)
		return TW_OK;
	TRY(detect_layout(&input->store, given, layout));
	if (!layout->framing && is_record_protocol(input->opts.protocol))
		layout->framing = TW_FRAMING_NONE;
	if (given)
		layout->framing = given;
	if (layout->framing)
		return TW_OK;
	return FAIL(
		input->error, TW_EFORMAT,
		"%s: is not trace: it is no perf.data file or snapshot, and holds no ETMv4 or "
		"ETE sync point (A-sync)%s; for other raw trace add --protocol spe, itm or stm, "
		"and for ETM record until the trace unit synchronises",
		input->name, input->store.size >> 20 >= MAX_SEARCH_MIB ? " near its start" : "");
}

static enum tw_status read_raw(const struct input *input, struct tw_capture *capture)
{
	const struct tw_open_opts *opts = &input->opts;
	struct known_settings known = { .given = given_settings(opts) };
	struct layout layout;

	if (!protocol_of(opts->protocol) || opts->framing > TW_FRAMING_DSTREAM)
		return FAIL(input->error, TW_EINVAL, "%s: the protocol or framing is not known",
			    input->name);
	capture->format = "raw";
	TRY(find_layout(input, &layout));
	TRY(raw_find_end(&input->store, &layout));
	TRY(map_code(input, capture, &known));
	if (opts->protocol != TW_PROTOCOL_SPE) {
		TRY(add_coresight_units(input, capture, known, layout));
		return raw_add_runs(input, capture, layout, -1);
	}
	TRY(capture_add_unit(capture, &(struct unit){ .info = { .protocol = opts->protocol,
								.midr = opts->midr } }));
	return raw_add_runs(input, capture, layout, 0);
}

/* Raw trace has no magic number, so only reading it tells. */
static bool is_file(const struct input *input)
{
	return !input->is_folder;
}

const struct input_reader raw_reader = {
	.recognises = is_file,
	.read = read_raw,
	.maps_code_files = true,
};
