/*
 * Each output of a stream, fed in large pieces and in small ones. At the same places of both, trace
 * is lost, threads switch, and code is replaced and forgotten.
 */
#include "decoder/stream/protocols.h"
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

enum {
	MAP_SIZE = 256,
	MAX_EVENTS = 24, /* in a run; fewer than a stream keeps the code of */
};

struct streaming {
	struct rig rig;
	struct tw_stream *stream;
	struct transcript *transcript;
	uint32_t piece;
	/* Where the first code was at the start. Forgetting can make another the first. */
	struct extent first_code;
	int32_t first_pid;
};

static void take_results(const struct streaming *streaming)
{
	const struct tw_spe_packet *spe;
	const struct tw_spe_record *record;
	const struct tw_element *element;
	const struct tw_packet *packet;

	while (tw_stream_next_element(streaming->stream, &element) == TW_OK)
		note_element(element, streaming->transcript);
	while (tw_stream_next_packet(streaming->stream, &packet) == TW_OK)
		note_packet(packet, streaming->transcript);
	while (tw_stream_next_spe_packet(streaming->stream, &spe) == TW_OK)
		NOTE(streaming->transcript, 0, "packet", spe->offset, spe->size, spe->payload);
	while (tw_stream_next_spe_record(streaming->stream, &record) == TW_OK)
		NOTE(streaming->transcript, 0, "record", record->offset, record->fields, record->pc,
		     record->events, (uint32_t)record->tid);
}

/* Maps the start of the first code again, under another name. */
static void replace_code(const struct streaming *streaming, uint8_t choice)
{
	static const uint8_t code[] = { 0x00, 0x00, 0x00, 0x14, 0xc0, 0x03, 0x5f, 0xd6 };
	const struct extent first = streaming->first_code;

	if (first.last - first.start < sizeof(code))
		return;
	CHECK_OK(tw_capture_add_mapping(streaming->rig.capture,
					TW_OPTS(tw_mapping_opts, .path = choice & 4 ? "x" : "y",
						.code = code, .address = first.start,
						.length = sizeof(code),
						.pid = MAX(streaming->first_pid, 0))));
}

static void make_event(const struct streaming *streaming, uint8_t choice)
{
	if (choice % 4 == 0)
		CHECK_OK(tw_stream_lose(streaming->stream));
	else if (choice % 4 == 1)
		CHECK_OK(tw_stream_switch_thread(streaming->stream, choice / 4 % 3 * RIG_PID_STEP));
	else
		replace_code(streaming, choice);
}

static void feed_run(const struct streaming *streaming, const struct run *run, struct reader trace)
{
	const size_t between = MAX(streaming->rig.tuning.shard_size, trace.size / MAX_EVENTS);

	CHECK_OK(tw_stream_reset(streaming->stream, run->info.cpu));
	while (reader_left(&trace)) {
		size_t size = MIN(MIN(streaming->piece, reader_left(&trace)),
				  between - trace.at % between);
		const uint8_t *bytes = reader_bytes(&trace, size);

		CHECK_OK(tw_stream_feed(streaming->stream, bytes, size));
		take_results(streaming);
		if (trace.at % between)
			continue;
		if (streaming->piece != UINT32_MAX)
			streaming->rig.capture->cost_mapped = UINT32_MAX;
		make_event(streaming, bytes[size - 1]);
	}
	CHECK_OK(tw_stream_finish(streaming->stream));
	take_results(streaming);
}

/* Code is forgotten only while a capture has no runs of its own, so they are set aside. */
static void feed_runs(const struct streaming *streaming)
{
	struct tw_capture *capture = streaming->rig.capture;
	const size_t count = capture->runs.count;

	capture->runs.count = 0;
	for (const struct run *run = capture->runs.items; run < capture->runs.items + count; run++)
		feed_run(
			streaming, run,
			reader_of(capture->stores.items[run->store].memory.items + run->info.offset,
				  run->info.size));
	capture->runs.count = count;
}

static void note_sums(const struct streaming *streaming, const uint8_t *map)
{
	struct tw_counts *counts;

	for (size_t i = 0; i < MAP_SIZE; i++)
		if (map[i])
			NOTE(streaming->transcript, 0, "edge", i, map[i]);
	check_losses(tw_stream_losses(streaming->stream), NULL);
	CHECK_OK(tw_counts_new(&counts));
	if (tw_stream_take_counts(streaming->stream, counts) == TW_OK) {
		check_sum(counts, streaming->transcript);
		check_losses(tw_counts_losses(counts), streaming->transcript);
	}
	check_losses(tw_stream_losses(streaming->stream), streaming->transcript);
	tw_counts_free(counts);
}

static void decode(struct streaming streaming, enum tw_output output)
{
	const struct tw_run *run = tw_capture_run(streaming.rig.capture, 0);
	const struct mapping *first =
		spaces_mapping_at(streaming.rig.capture->spaces, 0, &streaming.first_pid);
	uint8_t map[MAP_SIZE] = { 0 };

	if (first)
		streaming.first_code = (struct extent){ first->start, first->last };
	/* A stream's usual caches are so large that clearing them would take most of the time. */
	streaming.rig.capture->tuning.segment_entries = streaming.rig.tuning.segment_entries;
	streaming.rig.capture->tuning.chunk_room = streaming.rig.tuning.chunk_room;

	enum tw_status status = tw_stream_new(
		streaming.rig.capture,
		TW_OPTS(tw_stream_opts, .output = output, .framing = run ? run->framing : 0,
			.edge_map = map, .edge_map_size = sizeof(map)),
		&streaming.stream);

	CHECK(status == TW_OK || status == TW_EINVAL);
	if (run && status == TW_OK) {
		feed_runs(&streaming);
		note_sums(&streaming, map);
	}
	tw_stream_free(streaming.stream);
	tw_capture_free(streaming.rig.capture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const enum tw_protocol protocol =
		size > RIG_PROTOCOL_BYTE ? data[RIG_PROTOCOL_BYTE] % 16 : 0;

	if (!protocol_of(protocol))
		return INPUT_REJECTED;
	for (enum tw_output output = 0; output <= TW_OUTPUT_EDGES; output++) {
		struct transcript whole = { 0 }, pieces = { 0 };
		struct rig rig = rig_of(data, size, protocol);

		decode((struct streaming){ .rig = rig, .transcript = &whole, .piece = UINT32_MAX },
		       output);
		rig = rig_of(data, size, protocol);
		decode((struct streaming){ .rig = rig,
					   .transcript = &pieces,
					   .piece = rig.tuning.read_size },
		       output);
		check_equal(&whole, &pieces);
	}
	return 0;
}
