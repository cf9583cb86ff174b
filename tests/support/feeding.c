#include "tests/support/feeding.h"

#include "decoder/core/capture.h"
#include "decoder/etm4/fields.h"
#include "tests/support/test.h"

#define DSTREAM_PAYLOAD 504

struct tw_unit plain_unit(enum tw_protocol protocol, int32_t cpu)
{
	bool ete = protocol == TW_PROTOCOL_ETE;

	if (!ete && protocol != TW_PROTOCOL_ETM4)
		return (struct tw_unit){ protocol, cpu, FIRST_TRACE_ID + cpu,
					 .registers.etmtraceidr = FIRST_TRACE_ID + cpu };
	return (struct tw_unit){
		.protocol = protocol,
		.cpu = cpu,
		.trace_id = FIRST_TRACE_ID + cpu,
		.registers = {
			.trcconfigr = TRCCONFIGR_RES1,
			.trctraceidr = FIRST_TRACE_ID + cpu,
			.trcidr0 = TRCIDR0_TRCBB | TRCIDR0_TRCCCI | TRCIDR0_RETSTACK |
				   FIELD_PREP(TRCIDR0_TSSIZE, 8),
			.trcidr1 = ete ? 0x4100fff0 : 0x4100f450,
			.trcidr2 = FIELD_PREP(TRCIDR2_IASIZE, 8) | FIELD_PREP(TRCIDR2_CIDSIZE, 4) |
				   FIELD_PREP(TRCIDR2_VMIDSIZE, 4),
			.trcdevarch = ete ? 0x47705a13 : 0,
		},
	};
}

void add_unit(struct tw_capture *capture, const struct tw_unit *unit, int32_t tid)
{
	REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = unit->cpu,
						       .protocol = unit->protocol,
						       .registers = unit->registers,
						       .m_profile = unit->m_profile, .tid = tid)));
}

void map_again(struct tw_capture *capture, int32_t first_pid, uint64_t first_address, int32_t pid,
	       uint64_t address)
{
	struct view view = spaces_view(capture->spaces, first_pid, (struct time_span){ 0, 0 },
				       &(uint64_t){ 0 });
	struct code code = spaces_find(capture->spaces, &view, MEMORY_ANY, first_address);

	REQUIRE(code.bytes && code.start == first_address, "no code begins there");
	REQUIRE_OK(spaces_map(capture->spaces, pid, 0,
			      &(struct mapping){ .start = address,
						 .last = address + (code.last - code.start),
						 .origin = code.address,
						 .binary = (struct tw_binary *)code.binary,
						 .anchor = ANCHOR_ADDRESS,
						 .memory_spaces = MEMORY_ANY }));
}

void feed_in_pieces(struct tw_capture *capture, int32_t cpu, const struct bytes *trace,
		    size_t piece)
{
	REQUIRE(!trace->failed, "out of memory");
	for (size_t at = 0, size; at < trace->count; at += size) {
		size = MIN(piece, trace->count - at);
		REQUIRE_OK(tw_capture_feed(capture, cpu, trace->items + at, size));
	}
}

void add_frames(struct tw_capture *capture, enum tw_framing framing, const struct bytes *frames)
{
	/* Read as port data, this would be a change of ID and then atoms. */
	static const uint8_t trailer[] = { 0x21, 0xf6, 0xf6, 0xf6, 0x7e, 0x00, 0xfe, 0x0f };
	struct store store = STORE_IN_MEMORY;
	struct run run = {
		.info = { .framing = framing, .buffer = "frames", .cpu = -1, .tid = TID_UNKNOWN },
		.store = capture->stores.count,
		.time_to = UINT64_MAX,
	};

	for (size_t at = 0; at < frames->count; at += DSTREAM_PAYLOAD) {
		size_t size = MIN(DSTREAM_PAYLOAD, frames->count - at);

		REQUIRE_OK(store_append(&store, frames->items + at, size, NULL));
		if (framing == TW_FRAMING_DSTREAM && size == DSTREAM_PAYLOAD)
			REQUIRE_OK(store_append(&store, trailer, sizeof(trailer), NULL));
	}
	run.info.size = store.size;
	REQUIRE_OK(capture_add_store(capture, &store));
	REQUIRE_OK(capture_add_run(capture, &run));
}
