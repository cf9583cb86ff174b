/* The public stream: an iterator, a counter or an edge map, whose input is fed to it. */
#include "analysis/counts/block_counts.h"
#include "analysis/counts/counter.h"
#include "analysis/counts/counts.h"
#include "analysis/counts/sampled_branches.h"
#include "analysis/counts/wrong_images.h"
#include "decoder/stream/protocols.h"
#include "decoder/stream/spe_records.h"
#include "decoder/stream/stream_input.h"

enum {
	/* Caches are made for this much trace, which is as large as they get. */
	EXPECTED_TRACE_SIZE = 1 << 30
};

struct tw_stream {
	struct capture_client client; /* first, as the capture knows it by that */
	enum tw_output output;
	struct stream_input fed;
	struct capture_input *input; /* that of one of these: */
	struct tw_elements *elements;
	struct tw_packets *packets;
	struct tw_spe_records *spe_records; /* for counts of SPE too */
	struct tw_spe_packets *spe_packets;
	struct capture_input counted; /* for counts and edges of instruction trace */
	struct edge_map edge_map;
	struct count_table table;
	struct tw_counts *counts; /* what has been moved out of that, and not taken */
	bool is_sampled;
};

static enum tw_status open_counted(struct tw_stream *stream, const struct tw_capture *capture)
{
	stream->input = &stream->counted;
	TRY(capture_input_init_for(stream->input, capture, NULL, SINK_COUNTS, EXPECTED_TRACE_SIZE));
	stream->input->decoder->thread.weight = WEIGHT_ONCE;
	if (stream->output == TW_OUTPUT_EDGES)
		stream->input->decoder->thread.edge_map = &stream->edge_map;
	return TW_OK;
}

static enum tw_status open_input(struct tw_stream *stream, const struct tw_capture *capture,
				 bool counts_samples)
{
	switch (counts_samples ? TW_OUTPUT_SPE_RECORDS : stream->output) {
	case TW_OUTPUT_ELEMENTS:
		TRY(tw_elements_new(capture, NULL, &stream->elements));
		stream->input = elements_input(stream->elements);
		return TW_OK;
	case TW_OUTPUT_PACKETS:
		TRY(tw_packets_new(capture, NULL, &stream->packets));
		stream->input = packets_input(stream->packets);
		return TW_OK;
	case TW_OUTPUT_SPE_RECORDS:
		TRY(tw_spe_records_new(capture, NULL, &stream->spe_records));
		stream->input = &stream->spe_records->input;
		return TW_OK;
	case TW_OUTPUT_SPE_PACKETS:
		TRY(tw_spe_packets_new(capture, NULL, &stream->spe_packets));
		stream->input = spe_packets_input(stream->spe_packets);
		return TW_OK;
	case TW_OUTPUT_COUNTS:
	case TW_OUTPUT_EDGES:
		return open_counted(stream, capture);
	}
	return TW_EINVAL;
}

/* Can the stream's decoder take bytes of this unit, or frames of its sink? */
static bool can_decode(const struct tw_stream *stream, const struct unit *unit)
{
	const uint32_t kinds = stream->input->decoder->deformatter.kinds;

	if (unit && stream->fed.run.info.framing != TW_FRAMING_NONE)
		return kinds != TRACE_SAMPLES && capture_has_trace(stream->fed.capture, kinds);
	return unit && unit->protocol && unit->protocol->kind & kinds && !unit->info.skipped;
}

/* Moves counts out of all that points to binaries without holding them. */
static enum tw_status gather_counts(struct tw_stream *stream)
{
	struct thread_context *thread = &stream->input->decoder->thread;
	enum tw_status status;

	if (stream->spe_records) {
		status = spe_settle_losses(stream->spe_records);
	} else {
		thread_context_flush_counts(thread);
		status = block_counts_move(&thread->segments.counts, &stream->table);
	}
	if (status == TW_OK)
		status = counts_merge(stream->counts, &stream->table);
	count_table_free(&stream->table);
	stream->table = (struct count_table){ 0 };
	return status == TW_OK ? thread_context_status(thread) : status;
}

static enum tw_status release_code(struct capture_client *client)
{
	struct tw_stream *stream = (struct tw_stream *)client;

	if (stream->counts)
		TRY(gather_counts(stream));
	return stream_input_hold_code(&stream->fed);
}

static enum tw_status open_stream(struct tw_stream *stream, struct tw_capture *capture,
				  const struct tw_stream_opts *opts)
{
	const enum tw_framing framing = opts->framing ? opts->framing : TW_FRAMING_NONE;
	const struct unit *unit = stream_unit(capture, framing, opts->cpu);

	if (!unit || opts->reserved || framing > TW_FRAMING_DSTREAM)
		return TW_EINVAL;
	stream->output = opts->output;
	if (opts->output == TW_OUTPUT_EDGES)
		TRY(edge_map_init(&stream->edge_map, opts));
	if (opts->output == TW_OUTPUT_COUNTS)
		TRY(tw_counts_new(&stream->counts));
	TRY(open_input(stream, capture,
		       stream->counts && framing == TW_FRAMING_NONE &&
			       unit_gives_samples(&unit->info)));
	TRY(stream_input_init(&stream->fed, capture, stream->input, framing));
	if (!can_decode(stream, unit))
		return TW_EINVAL;
	stream_input_start(&stream->fed, unit);
	stream->client = (struct capture_client){ .run = &stream->fed.run,
						  .decoder = stream->input->decoder,
						  .release_code = release_code };
	capture_add_client(capture, &stream->client);
	return TW_OK;
}

enum tw_status tw_stream_new(struct tw_capture *capture, const struct tw_stream_opts *opts,
			     struct tw_stream **stream)
{
	struct tw_stream_opts given;

	if (!capture || !stream)
		return TW_EINVAL;
	TRY(opts_copy(&given, sizeof(given), opts));

	struct tw_stream *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status = fresh ? open_stream(fresh, capture, &given) : TW_ENOMEM;

	if (status == TW_OK)
		*stream = fresh;
	else
		tw_stream_free(fresh);
	return status;
}

void tw_stream_free(struct tw_stream *stream)
{
	if (!stream)
		return;
	if (stream->client.run)
		capture_remove_client(stream->fed.capture, &stream->client);
	tw_elements_free(stream->elements);
	tw_packets_free(stream->packets);
	tw_spe_records_free(stream->spe_records);
	tw_spe_packets_free(stream->spe_packets);
	capture_input_free(&stream->counted);
	stream_input_free(&stream->fed);
	edge_map_free(&stream->edge_map);
	count_table_free(&stream->table);
	tw_counts_free(stream->counts);
	free(stream);
}

static enum tw_status add_edges(struct tw_stream *stream)
{
	ARRAY_FOR(element, &stream->input->decoder->thread.elements) {
		if (element->info.kind == TW_ELEMENT_GAP)
			TRY(losses_add_gap(&stream->input->losses, &element->info, 1));
		else
			edge_map_add_element(&stream->edge_map, &element->info);
	}
	return TW_OK;
}

static bool decodes_at_once(const struct tw_stream *stream)
{
	return stream->output == TW_OUTPUT_COUNTS || stream->output == TW_OUTPUT_EDGES;
}

/* Decodes all that waits, unless the caller is to take results one by one. */
static enum tw_status advance(struct tw_stream *stream)
{
	struct capture_input *input = stream->input;
	enum tw_status status;

	if (!decodes_at_once(stream))
		return TW_OK;
	if (stream->spe_records)
		return count_spe_records(stream->spe_records, &stream->table, &stream->is_sampled);
	while ((status = capture_input_drain(input)) == TW_OK)
		TRY(stream->counts ? count_elements(&input->decoder->thread, &stream->table,
						    &input->losses)
				   : add_edges(stream));
	return status == TW_END ? TW_OK : status;
}

static bool is_open(const struct tw_stream *stream)
{
	return stream && !stream->fed.is_finished;
}

enum tw_status tw_stream_feed(struct tw_stream *stream, const uint8_t *bytes, size_t size)
{
	if (!is_open(stream) || (size && !bytes) || size > PTRDIFF_MAX)
		return TW_EINVAL;

	const size_t most =
		decodes_at_once(stream) ? stream->input->decoder->deformatter.capacity : size;

	for (size_t at = 0; at < size; at += most) {
		TRY(stream_input_add(&stream->fed, bytes + at, MIN(most, size - at)));
		TRY(advance(stream));
	}
	return TW_OK;
}

enum tw_status tw_stream_lose(struct tw_stream *stream)
{
	if (!is_open(stream))
		return TW_EINVAL;
	TRY(stream_input_break(&stream->fed));
	return advance(stream);
}

enum tw_status tw_stream_switch_thread(struct tw_stream *stream, int32_t tid)
{
	if (!is_open(stream) || tid < TID_UNKNOWN)
		return TW_EINVAL;
	stream->fed.tid = tid;
	return TW_OK;
}

enum tw_status tw_stream_finish(struct tw_stream *stream)
{
	if (!is_open(stream))
		return TW_EINVAL;
	stream->fed.is_finished = true;
	return advance(stream);
}

/* Takes the next result, of whatever kind, to no effect. False if there is none. */
static bool skip_result(struct tw_stream *stream)
{
	return tw_stream_next_element(stream, &(const struct tw_element *){ 0 }) == TW_OK ||
	       tw_stream_next_packet(stream, &(const struct tw_packet *){ 0 }) == TW_OK ||
	       tw_stream_next_spe_record(stream, &(const struct tw_spe_record *){ 0 }) == TW_OK ||
	       tw_stream_next_spe_packet(stream, &(const struct tw_spe_packet *){ 0 }) == TW_OK;
}

/* What was lost in them goes too. */
static void drop_results(struct tw_stream *stream)
{
	const struct tw_losses kept = stream->input->losses;

	stream->input->losses = (struct tw_losses){ 0 };
	while (skip_result(stream))
		;
	losses_free(&stream->input->losses);
	stream->input->losses = kept;
}

enum tw_status tw_stream_reset(struct tw_stream *stream, int32_t cpu)
{
	const struct unit *unit =
		stream ? stream_unit(stream->fed.capture, stream->fed.run.info.framing, cpu) : NULL;

	if (!unit || !can_decode(stream, unit))
		return TW_EINVAL;
	stream_input_discard(&stream->fed);
	if (!decodes_at_once(stream))
		drop_results(stream);
	stream_input_start(&stream->fed, unit);
	return TW_OK;
}

static bool gives(const struct tw_stream *stream, enum tw_output output)
{
	return stream && stream->output == output;
}

enum tw_status tw_stream_next_element(struct tw_stream *stream, const struct tw_element **element)
{
	return gives(stream, TW_OUTPUT_ELEMENTS) && element
		       ? tw_elements_next(stream->elements, element)
		       : TW_EINVAL;
}

enum tw_status tw_stream_next_packet(struct tw_stream *stream, const struct tw_packet **packet)
{
	return gives(stream, TW_OUTPUT_PACKETS) && packet ? tw_packets_next(stream->packets, packet)
							  : TW_EINVAL;
}

enum tw_status tw_stream_next_spe_record(struct tw_stream *stream,
					 const struct tw_spe_record **record)
{
	return gives(stream, TW_OUTPUT_SPE_RECORDS) && record
		       ? tw_spe_records_next(stream->spe_records, record)
		       : TW_EINVAL;
}

enum tw_status tw_stream_next_spe_packet(struct tw_stream *stream,
					 const struct tw_spe_packet **packet)
{
	return gives(stream, TW_OUTPUT_SPE_PACKETS) && packet
		       ? tw_spe_packets_next(stream->spe_packets, packet)
		       : TW_EINVAL;
}

enum tw_status tw_stream_take_counts(struct tw_stream *stream, struct tw_counts *counts)
{
	struct tw_counts *taken;

	if (!gives(stream, TW_OUTPUT_COUNTS) || !counts)
		return TW_EINVAL;
	TRY(gather_counts(stream));
	taken = stream->counts;
	TRY(tw_counts_new(&stream->counts));
	losses_free(&counts->losses);
	counts->losses = stream->input->losses;
	stream->input->losses = (struct tw_losses){ 0 };
	counts->sampled |= stream->is_sampled;

	struct count_table table = counts_as_table(taken);
	enum tw_status status = stream->fed.capture->has_memory_dumps
					? TW_OK
					: drop_wrong_images(&table, &counts->losses);

	if (status == TW_OK)
		status = counts_merge(counts, &table);
	losses_sort(&counts->losses);
	tw_counts_free(taken);
	return status;
}

const struct tw_losses *tw_stream_losses(struct tw_stream *stream)
{
	losses_sort(&stream->input->losses);
	return &stream->input->losses;
}
