#include "bench/stages.h"

#include "analysis/history/index.h"
#include "bench/short_traces.h"
#include "decoder/stream/run_input.h"

#include <err.h>
#include <inttypes.h>
#include <tracewalk/tracewalk.h>

enum {
	FILE_CHUNK_SIZE = 64 * 1024,
	MEMORY_LIMIT = 512 << 20, /* more would show nothing new, and might not fit */
	SEEKS = 200,
	SUM_LANES = 8, /* a cache line of words, so that the additions do not wait */
};

static uint64_t sum_words(const uint8_t *bytes, size_t size)
{
	uint64_t sums[SUM_LANES] = { 0 }, total = 0;

	for (size_t at = 0; at + sizeof(sums) <= size; at += sizeof(sums))
		for (size_t lane = 0; lane < SUM_LANES; lane++)
			sums[lane] += load_le64(bytes + at + lane * sizeof(*sums));
	for (size_t lane = 0; lane < SUM_LANES; lane++)
		total += sums[lane];
	return total;
}

/* A trace that is larger than the limit is stood in for by reading its start again. */
void pass_memory(struct tw_capture *capture, struct bench_sample *sample)
{
	uint64_t total = trace_bytes(capture);
	size_t size = MIN(total, MEMORY_LIMIT), filled = 0;
	uint8_t *bytes = malloc(size + 1);

	must_have(bytes);
	ARRAY_FOR(run, &capture->runs) {
		size_t part = MIN(run->info.size, size - filled);

		must(tw_capture_read(capture, &run->info, run->info.offset, bytes + filled, part));
		filled += part;
	}
	sample_start(sample);
	for (uint64_t done = 0; done < total; done += size)
		sample->found.checksum += sum_words(bytes, MIN(size, total - done));
	sample_stop(sample);
	free(bytes);
}

void pass_file(struct tw_capture *capture, struct bench_sample *sample)
{
	uint8_t chunk[FILE_CHUNK_SIZE];

	ARRAY_FOR(run, &capture->runs) {
		const struct tw_run *info = &run->info;

		for (uint64_t at = 0; at < info->size; at += sizeof(chunk))
			must(tw_capture_read(capture, info, info->offset + at, chunk,
					     MIN(info->size - at, sizeof(chunk))));
	}
	sample_stop(sample);
}

/* The public API has no layer for this. */
void pass_frames(struct tw_capture *capture, struct bench_sample *sample)
{
	struct capture_input input = { 0 };
	enum tw_status status;

	must(capture_input_init(&input, capture, NULL, SINK_FLOW_OPS));
	for (struct source_turn turn; (status = capture_input_next_turn(&input, &turn)) == TW_OK;) {
		sample->found.items += turn.end - turn.buffer->at;
		turn.buffer->at = turn.end;
	}
	sample_stop(sample);
	must(status);
	capture_input_free(&input);
}

void pass_packets(struct tw_capture *capture, struct bench_sample *sample)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	enum tw_status status;
	uint64_t atoms = 0;

	must(tw_packets_new(capture, NULL, &packets));
	while ((status = tw_packets_next(packets, &packet)) == TW_OK)
		atoms += packet->kind == TW_PACKET_ATOM ? packet->atom_count : 0;
	sample_stop(sample);
	must(status);
	sample->found.items = atoms;
	tw_packets_free(packets);
}

void pass_writes(struct tw_capture *capture, struct bench_sample *sample)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	struct found found = { 0 };
	enum tw_status status;

	must(tw_packets_new(capture, NULL, &packets));
	while ((status = tw_packets_next(packets, &packet)) == TW_OK)
		if (packet->kind == TW_PACKET_STIMULUS)
			found_write(&found, packet->master, packet->channel, packet->value);
	sample_stop(sample);
	must(status);
	sample->found = found;
	tw_packets_free(packets);
}

void pass_elements(struct tw_capture *capture, struct bench_sample *sample)
{
	const struct tw_element *element;
	struct tw_elements *elements;
	struct found found = { 0 };
	enum tw_status status;

	must(tw_elements_new(capture, NULL, &elements));
	while ((status = tw_elements_next(elements, &element)) == TW_OK)
		if (element->kind == TW_ELEMENT_RANGE)
			found_range(&found, element->range.start, element->range.end,
				    element->range.instructions);
	sample_stop(sample);
	must(status);
	sample->found = found;
	tw_elements_free(elements);
}

void pass_counts(struct tw_capture *capture, struct bench_sample *sample)
{
	const struct tw_binary_counts *of;
	struct tw_counts *counts;

	must(tw_counts_new(&counts));
	must(tw_counts_add(counts, capture, TW_OPTS(tw_decode_opts, .threads = 1)));
	sample_stop(sample);
	for (size_t binary = 0; (of = tw_counts_binary(counts, binary)); binary++) {
		for (size_t i = 0; i < of->range_count; i++) {
			sample->found.items += of->ranges[i].count;
			sample->found.instructions +=
				of->ranges[i].count * of->ranges[i].instructions;
		}
	}
	tw_counts_free(counts);
}

void pass_records(struct tw_capture *capture, struct bench_sample *sample)
{
	const struct tw_spe_record *record;
	struct tw_spe_records *records;
	struct found found = { 0 };
	enum tw_status status;

	must(tw_spe_records_new(capture, NULL, &records));
	while ((status = tw_spe_records_next(records, &record)) == TW_OK) {
		found.items++;
		found.checksum += record->pc;
	}
	sample_stop(sample);
	must(status);
	sample->found = found;
	tw_spe_records_free(records);
}

static void decode_short_trace(struct tw_stream *stream, const struct short_traces *traces,
			       size_t number, int32_t cpu)
{
	must(tw_stream_reset(stream, cpu));
	must(tw_stream_feed(stream, short_trace(traces, number), traces->size));
	must(tw_stream_finish(stream));
}

/* The first pass is not timed. It warms the caches, and finds the ranges for the peer to match. */
static void pass_edges(struct tw_capture *capture, struct bench_sample *sample, size_t size)
{
	static uint8_t map[EDGE_MAP_SIZE];
	struct short_traces traces = short_traces_of(capture, size);
	const int32_t cpu = tw_capture_unit(capture, 0)->cpu;
	const struct tw_element *element;
	struct tw_stream *edges, *elements;

	must(tw_stream_new(capture, TW_OPTS(tw_stream_opts, .cpu = cpu), &elements));
	must(tw_stream_new(capture,
			   TW_OPTS(tw_stream_opts, .output = TW_OUTPUT_EDGES, .edge_map = map,
				   .edge_map_size = sizeof(map), .cpu = cpu),
			   &edges));
	for (size_t i = 0; i < SHORT_TRACE_BYTES / size; i++) {
		decode_short_trace(edges, &traces, i, cpu);
		decode_short_trace(elements, &traces, i, cpu);
		while (must(tw_stream_next_element(elements, &element)))
			if (element->kind == TW_ELEMENT_RANGE)
				found_range(&sample->found, element->range.start,
					    element->range.end, element->range.instructions);
	}
	sample_start(sample);
	for (size_t i = 0; i < SHORT_TRACE_BYTES / size; i++)
		decode_short_trace(edges, &traces, i, cpu);
	sample_stop(sample);
	sample->bytes = SHORT_TRACE_BYTES;
	tw_stream_free(edges);
	tw_stream_free(elements);
	ARRAY_FREE(&traces.bytes);
}

void pass_edges_4096(struct tw_capture *capture, struct bench_sample *sample)
{
	pass_edges(capture, sample, 4096);
}

void pass_edges_64(struct tw_capture *capture, struct bench_sample *sample)
{
	pass_edges(capture, sample, 64);
}

static void seek_at_random(struct tw_history *history, struct bench_sample *sample)
{
	const struct tw_history_stats *stats = tw_history_stats(history);
	uint64_t most_bytes = 0, most_items = 0;
	struct usage from = usage_now(RUSAGE_SELF);

	for (uint64_t seek = 1; seek <= SEEKS && stats->items; seek++) {
		uint64_t id = (hash_pair(seek, 0) << 32 | hash_pair(seek, 1)) % stats->items;
		uint64_t bytes = stats->bytes_decoded, items = stats->items_decoded;
		const struct tw_item *item;

		if (!must(tw_history_seek(history, id, &item)) || item->id != id)
			errx(EXIT_FAILURE, "a seek did not find item %" PRIu64, id);
		most_bytes = MAX(most_bytes, stats->bytes_decoded - bytes);
		most_items = MAX(most_items, stats->items_decoded - items);
	}
	snprintf(sample->more, sizeof(sample->more),
		 ",\"history\":{\"index_bytes\":%" PRIu64 ",\"seek_seconds\":%.7f"
		 ",\"seek_items\":%" PRIu64 ",\"seek_bytes\":%" PRIu64 ",\"window_bytes\":%" PRIu32
		 "}",
		 stats->index_bytes, (usage_now(RUSAGE_SELF).wall - from.wall) / (double)SEEKS,
		 most_items, most_bytes,
		 DEFAULT_WINDOW_LIMITS.window_bytes + DEFAULT_WINDOW_LIMITS.step_size);
}

void pass_history(struct tw_capture *capture, struct bench_sample *sample)
{
	struct tw_history *history;

	must(tw_history_new(capture, NULL, &history));
	sample_stop(sample);
	sample->found.instructions = tw_history_stats(history)->instructions;
	seek_at_random(history, sample);
	tw_history_free(history);
}
