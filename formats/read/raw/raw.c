/* Raw trace: a file of nothing but trace bytes. What the options do not say is worked out. */
#include "decoder/etm3x/config.h"
#include "decoder/etm4/config.h"
#include "decoder/stream/protocols.h"
#include "formats/read/input.h"
#include "formats/read/mtb_ring.h"
#include "formats/read/raw/given.h"
#include "formats/read/raw/infer.h"
#include "formats/read/raw/runs.h"
#include "formats/read/raw/sample.h"

/* *armv6_m is the path of a file that is built for that, if there is one. */
static enum tw_status map_code(const struct input *input, struct tw_capture *capture,
			       struct known_settings *known, const char **armv6_m)
{
	for (size_t i = 0; i < input->opts.code_file_count; i++) {
		const struct tw_code_file *file = &input->opts.code_files[i];
		const struct binary_image *image;

		TRY(input_map_code(input, capture, file, &image));
		*armv6_m = image->armv6_m ? file->path : *armv6_m;
		known->has_m_profile_code |= image->m_profile;
		known->has_other_code |= image->other_profile;
	}
	return TW_OK;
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
	struct packet_signs signs[TRACE_ID_COUNT]; /* in frames */
};

static struct trial trial_of(const struct sources *sources, const struct sample *sample)
{
	return (struct trial){ .sample = sample,
			       .code = sources->input->opts.code_file_count
					       ? sources->capture->spaces
					       : NULL };
}

static enum tw_status infer_unit(const struct sources *sources, const struct sample *sample,
				 uint8_t id, struct tw_unit *unit, bool *wants_more)
{
	const struct tw_open_opts *opts = &sources->input->opts;
	const struct trial trial = trial_of(sources, sample);
	struct known_settings known = sources->known;

	*unit = given_unit(opts, opts->protocol, id, &known.given);
	return infer_etm4(&trial, known, unit, wants_more);
}

/* Its sample is its head. */
static enum tw_status add_etm3x_unit(const struct sources *sources, uint8_t id, struct bytes head)
{
	const struct tw_open_opts *opts = &sources->input->opts;
	const struct sample sample = { head, { &(size_t){ 0 }, 1, 1 }, head.count < HEAD_SIZE };
	const struct trial trial = trial_of(sources, &sample);
	struct known_settings known = sources->known;
	struct unit unit = { .info = given_unit(opts,
						is_etm3x(opts->protocol) ? opts->protocol
									 : TW_PROTOCOL_ETM3,
						id, &known.given) };

	TRY(infer_etm3x(&trial, known, &unit.info));
	return capture_add_unit(sources->capture, &unit);
}

static enum tw_status add_bare_etm3x_unit(const struct sources *sources)
{
	const struct store *store = &sources->input->store;
	const uint64_t at = sources->layout.signs_at;
	uint8_t bytes[HEAD_SIZE];
	const struct bytes head = { .items = bytes,
				    .count = (size_t)MIN(sizeof(bytes), store->size - at) };

	TRY(store_read(store, at, bytes, head.count));
	return add_etm3x_unit(sources, sources->given_id, head);
}

static bool is_record_protocol(enum tw_protocol protocol)
{
	return unit_gives_records(&(struct tw_unit){ .protocol = protocol });
}

static enum tw_status add_record_unit(const struct sources *sources, uint8_t id,
				      struct packet_signs signs)
{
	const bool is_given = protocol_is_given(&sources->input->opts);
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
	const struct packet_signs signs = sources->signs[id];
	const bool is_wanted =
		!protocol_is_given(&sources->input->opts) || signs.protocol == wanted;

	/* Zeros before an ETMv3's or a PTM's A-sync make it as long as ETMv4's. */
	if ((is_etm3x(signs.protocol) && is_wanted) || (is_etm3x(wanted) && sources->given_id))
		return add_etm3x_unit(sources, id, sources->small.heads[id]);
	if (!has_sync && shows_source(&signs) && is_wanted)
		return add_record_unit(sources, id, signs);
	if (!etm_is_protocol(wanted))
		return sources->given_id ? add_record_unit(sources, id, signs) : TW_OK;
	if (has_sync || sources->given_id || sources->small.may_lack_sources ||
	    sources->input->is_growing)
		return add_etm_unit(sources, id);
	return TW_OK;
}

static enum tw_status add_units(struct sources *sources)
{
	const struct input *input = sources->input;
	const struct packet_signs *signs = &sources->layout.signs;
	bool is_framed = sources->layout.framing != TW_FRAMING_NONE;
	const enum tw_protocol protocol =
		protocol_is_given(&input->opts) ? input->opts.protocol : signs->protocol;

	if (!is_framed && is_etm3x(protocol))
		return add_bare_etm3x_unit(sources);
	if (!is_framed && is_record_protocol(protocol))
		return add_record_unit(sources, sources->given_id, *signs);
	if (is_framed && sources->given_id && !is_source_id(sources->given_id))
		return FAIL(input->error, TW_EINVAL,
			    "%s: holds frames, where no source has the ID 0x%x; "
			    "give a TRCTRACEIDR from 0x01 to 0x6f, or none",
			    input->name, sources->given_id);
	TRY(samples_take(&sources->small, &input->store, sources->layout, sources->given_id,
			 SAMPLE_SMALL));
	if (!is_framed)
		return add_etm_unit(sources, sources->given_id);
	TRY(packet_signs_read(sources->small.heads, sources->signs));
	/* It may have shown only after noise, or a slip. */
	if (shows_source(signs))
		sources->signs[sources->layout.signs_id] = *signs;
	for (unsigned id = TRACE_ID_NONE + 1; id <= TRACE_ID_LAST; id++)
		if (!sources->given_id || id == sources->given_id)
			TRY(add_framed_unit(sources, (uint8_t)id));
	if (!sources->capture->units.count && !etm_is_protocol(input->opts.protocol))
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
	if (!layout->framing && !etm_is_protocol(input->opts.protocol))
		layout->framing = TW_FRAMING_NONE;
	if (given)
		layout->framing = given;
	if (layout->framing)
		return TW_OK;
	return FAIL(
		input->error, TW_EFORMAT,
		"%s: is not trace: it is no perf.data file or snapshot, and holds no sync point "
		"(A-sync)%s; for other raw trace add --protocol spe, mtb, itm, stm, etm3 or ptm, "
		"and for ETM record until the trace unit synchronises",
		input->name, input->store.size >> 20 >= MAX_SEARCH_MIB ? " near its start" : "");
}

static bool is_mtb(const struct input *input, const struct tw_capture *capture,
		   struct known_settings known)
{
	const struct tw_open_opts *opts = &input->opts;

	if (protocol_is_given(opts))
		return opts->protocol == TW_PROTOCOL_MTB;
	return (registers_suit(opts, TW_PROTOCOL_MTB) && !registers_suit(opts, TW_PROTOCOL_ETM4)) ||
	       (!known.has_other_code &&
		mtb_fits_code(reader_of(input->head, input->head_size), capture->spaces));
}

static enum tw_status read_mtb(const struct input *input, struct tw_capture *capture)
{
	uint32_t given;
	struct unit unit = { .info = given_unit(&input->opts, TW_PROTOCOL_MTB, 0, &given) };

	if (input->is_growing)
		return FAIL(input->error, TW_EFORMAT, "%s: an MTB's dump is read when it has ended",
			    input->name);
	unit.info.inferred =
		~given & (TW_SETTING_PROTOCOL | TW_SETTING_MTB_POSITION | TW_SETTING_MTB_MASTER);
	TRY(capture_add_unit(capture, &unit));
	return mtb_add_runs(capture,
			    &(struct run){ .info = { .framing = TW_FRAMING_NONE,
						     .buffer = RAW_BUFFER_NAME,
						     .cpu = -1,
						     .tid = TID_UNKNOWN },
					   .store = INPUT_STORE },
			    input->name, input->error);
}

static enum tw_status read_raw(const struct input *input, struct tw_capture *capture)
{
	const struct tw_open_opts *opts = &input->opts;
	struct known_settings known = { 0 };
	const char *armv6_m = NULL;
	struct layout layout;

	if (!protocol_of(opts->protocol) || opts->framing > TW_FRAMING_DSTREAM)
		return FAIL(input->error, TW_EINVAL, "%s: the protocol or framing is not known",
			    input->name);
	capture->format = "raw";
	TRY(map_code(input, capture, &known, &armv6_m));
	if (is_mtb(input, capture, known)) {
		TRY(read_mtb(input, capture));
		return check_registers(input, capture);
	}
	if (armv6_m)
		return FAIL(
			input->error, TW_EUNSUPPORTED,
			"%s: is built for Armv6-M (Cortex-M0, M0+ or M1), and those cores have no ETM; give "
			"the ELF of the core that was traced or, for a dump of the MTB, add --protocol mtb "
			"--reg MTB_POSITION=VALUE --reg MTB_MASTER=VALUE",
			armv6_m);
	TRY(find_layout(input, &layout));
	TRY(raw_find_end(&input->store, &layout));
	if (opts->protocol != TW_PROTOCOL_SPE) {
		TRY(add_coresight_units(input, capture, known, layout));
		TRY(check_registers(input, capture));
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
