/* Raw trace: a file of nothing but trace bytes. All else comes from the options and the ELF. */
#include "decoder/etm/config.h"
#include "formats/input.h"
#include "formats/raw/detect.h"

#define BUFFER_NAME "raw"

static enum tw_status map_code(const struct input *input, struct tw_capture *capture,
			       bool *m_profile)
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
		*m_profile |= image->m_profile;
	}
	return TW_OK;
}

/*
 * A context packet flags the IDs that it holds, but TRCIDR2 gives their sizes. With sizes of zero
 * such a packet could only be misread, so these are the sizes that the architecture has.
 */
static uint32_t default_trcidr2(const struct tw_unit *unit)
{
	bool wide_vmid = etm_protocol_of(unit) == TW_PROTOCOL_ETE ||
			 FIELD_GET(TRCIDR1_TRCARCHMIN, unit->registers.trcidr1);

	return (uint32_t)(FIELD_PREP(TRCIDR2_CIDSIZE, sizeof(uint32_t)) |
			  FIELD_PREP(TRCIDR2_VMIDSIZE, wide_vmid ? sizeof(uint32_t) : 1));
}

static enum tw_status add_framed_units(const struct input *input, struct tw_capture *capture,
				       struct layout layout, struct unit unit)
{
	bool ids[TRACE_ID_COUNT];

	if (unit.info.trace_id && !is_source_id(unit.info.trace_id))
		return FAIL(input->error, TW_EINVAL,
			    "%s: holds frames, where no source has the ID 0x%x; "
			    "give a TRCTRACEIDR from 0x01 to 0x6f, or none",
			    input->name, unit.info.trace_id);
	if (unit.info.trace_id)
		return capture_add_unit(capture, &unit);
	TRY(detect_sources(&input->store, layout, ids));
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		unit.info.trace_id = (uint8_t)id;
		unit.info.registers.trctraceidr = id;
		if (ids[id])
			TRY(capture_add_unit(capture, &unit));
	}
	if (!capture->units.count)
		return FAIL(input->error, TW_EFORMAT,
			    "%s: is not trace: no source in its frames has a sync point (A-sync); "
			    "check the framing, or record for longer",
			    input->name);
	return TW_OK;
}

static enum tw_status find_layout(const struct input *input, struct layout *layout)
{
	enum tw_framing given = input->opts.framing;

	*layout = (struct layout){ .framing = TW_FRAMING_NONE };
	if (given == TW_FRAMING_NONE || input->opts.protocol == TW_PROTOCOL_SPE)
		return TW_OK;
	TRY(detect_layout(&input->store, given, layout));
	if (given)
		layout->framing = given;
	if (layout->framing)
		return TW_OK;
	return FAIL(input->error, TW_EFORMAT,
		    "%s: is not trace: it is no perf.data file or snapshot, and holds no ETMv4 or "
		    "ETE sync point (A-sync)%s; for raw SPE add --protocol spe, "
		    "and for ETM record until the trace unit synchronises",
		    input->name,
		    input->store.size >> 20 >= MAX_SEARCH_MIB ? " near its start" : "");
}

static enum tw_status add_run(const struct input *input, struct tw_capture *capture,
			      struct layout layout, int32_t cpu)
{
	if (layout.start)
		TRY(losses_add(
			&capture->losses,
			&(struct tw_loss){ .reason = TW_LOSS_UNSYNCED,
					   .count = 1,
					   .bytes = layout.start,
					   .detail = "the file begins inside a frame or block",
					   .buffer = BUFFER_NAME }));
	return capture_add_run(capture,
			       &(struct run){ .info = { .framing = layout.framing,
							.buffer = BUFFER_NAME,
							.offset = layout.start,
							.size = input->store.size - layout.start,
							.cpu = cpu,
							.tid = TID_UNKNOWN },
					      .store = INPUT_STORE });
}

static enum tw_status read_raw(const struct input *input, struct tw_capture *capture)
{
	const struct tw_open_opts *opts = &input->opts;
	struct unit unit = { .info = { .protocol = opts->protocol, .midr = opts->midr } };
	struct tw_unit *info = &unit.info;
	struct layout layout;

	if (opts->protocol >= TW_PROTOCOL_OTHER || opts->framing > TW_FRAMING_DSTREAM)
		return FAIL(input->error, TW_EINVAL,
			    "%s: the protocol or framing is not known; use ETMv4, ETE or SPE",
			    input->name);
	capture->format = "raw";
	TRY(find_layout(input, &layout));
	TRY(map_code(input, capture, &info->m_profile));
	if (etm_is_protocol(info->protocol)) {
		info->cpu = -1;
		info->registers = opts->registers;
		info->trace_id =
			(uint8_t)FIELD_GET(TRCTRACEIDR_TRACEID, opts->registers.trctraceidr);
		if (!info->registers.trcidr2 && !info->m_profile)
			info->registers.trcidr2 = default_trcidr2(info);
	}
	TRY(layout.framing == TW_FRAMING_NONE ? capture_add_unit(capture, &unit)
					      : add_framed_units(input, capture, layout, unit));
	return add_run(input, capture, layout, info->cpu);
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
