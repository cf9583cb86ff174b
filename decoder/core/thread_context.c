#include "decoder/core/thread_context.h"

enum {
	/* A compiler's trace has some 80,000 distinct segments, an interpreter's half that. */
	MAX_SEGMENT_ENTRIES = 1 << 18,
	MIN_SEGMENT_ENTRIES = 1 << 8,
	TRACE_BYTES_PER_ENTRY = 8,
	MIN_CHUNK_ROOM = 16 * 1024,
	/* A segment has at least a byte, so a 32-bit count cannot overflow in this many. */
	BYTES_PER_FLUSH = 1 << 30,
	/* Enough to spread the cost of asking, and few enough to stay in the processor's cache. */
	ENOUGH_ELEMENTS = 128,
	/* Other sinks have few elements, and pay more for a pause. */
	ENOUGH_RARE_ELEMENTS = 4096,
};

/* A power of two from least to most, and at least wanted if that can be. */
static size_t size_for(uint64_t wanted, size_t least, size_t most)
{
	while (least < most && least < wanted)
		least *= 2;
	return least;
}

enum tw_status thread_context_init(struct thread_context *thread, const struct tw_capture *capture,
				   const struct tw_decode_opts *opts, enum sink sink,
				   uint64_t trace_size)
{
	static const uint32_t kinds[] = {
		[SINK_ELEMENTS] = UINT32_MAX,
		[SINK_COUNTS] =
			BIT(TW_ELEMENT_RANGE) | BIT(TW_ELEMENT_TARGET) | BIT(TW_ELEMENT_GAP),
		[SINK_TOTALS] = (uint32_t) ~(BIT(TW_ELEMENT_TARGET) | BIT(TW_ELEMENT_CYCLE_COUNT)),
		[SINK_FLOW_OPS] = 0,
		[SINK_PACKETS] = 0,
		[SINK_SAMPLES] = 0,
	};
	const struct tuning *tuning = &capture->tuning;
	size_t entries = size_for(trace_size / TRACE_BYTES_PER_ENTRY, MIN_SEGMENT_ENTRIES,
				  MAX_SEGMENT_ENTRIES);

	thread->capture = capture;
	thread->opts = opts;
	thread->sink = sink;
	thread->kinds = kinds[sink];
	thread->names_threads = opts->filters & TW_FILTER_TID;
	thread->enough_elements = sink == SINK_ELEMENTS ? ENOUGH_ELEMENTS : ENOUGH_RARE_ELEMENTS;
	thread->chunks.room = tuning->chunk_room
				      ? tuning->chunk_room
				      : size_for(trace_size, MIN_CHUNK_ROOM, HUGE_PAGE_SIZE);
	segment_cache_init(&thread->segments, &thread->blocks,
			   tuning->segment_entries ? tuning->segment_entries : entries);
	TRY(blocks_init(&thread->blocks, capture->spaces, opts->walker));
	return ARRAY_RESERVE(&thread->elements, 1) ? TW_OK : TW_ENOMEM;
}

void thread_context_free(struct thread_context *thread)
{
	chunk_cache_close(&thread->chunks);
	segment_cache_free(&thread->segments);
	blocks_free(&thread->blocks);
	element_cache_free(&thread->element_cache);
	ARRAY_FREE(&thread->elements);
}

void thread_context_flush_counts(struct thread_context *thread)
{
	if (thread->sink != SINK_COUNTS || thread->edge_map)
		return;
	chunk_cache_flush(&thread->chunks, &thread->segments);
	segment_cache_flush(&thread->segments);
	thread->bytes_since_flush = 0;
}

void thread_context_drop_elements(struct thread_context *thread)
{
	struct element_cache *cache = &thread->element_cache;

	thread->elements.count = 0;
	cache->references.count = cache->offsets.count = cache->shifts.count = 0;
	if (UNLIKELY(element_cache_is_full(cache))) {
		cache->payloads.count = cache->ranges.count = 0;
		segment_cache_clear(&thread->segments);
	}
}

void thread_context_end_turn(struct thread_context *thread, uint32_t size)
{
	chunk_cache_forget_buffer(&thread->chunks);
	thread->bytes_since_flush += size;
	if (thread->bytes_since_flush >= BYTES_PER_FLUSH)
		thread_context_flush_counts(thread);
}

void thread_context_clear_chunks(struct thread_context *thread)
{
	if (thread->sink == SINK_COUNTS)
		chunk_cache_flush(&thread->chunks, &thread->segments);
	chunk_cache_clear(&thread->chunks);
}

void thread_context_clear_segments(struct thread_context *thread)
{
	thread_context_flush_counts(thread);
	chunk_cache_clear(&thread->chunks);
	segment_cache_clear(&thread->segments);
}

void thread_context_release_caches(struct thread_context *thread)
{
	thread_context_flush_counts(thread);
	chunk_cache_close(&thread->chunks);
	segment_cache_release(&thread->segments);
}

enum tw_status thread_context_forget_code(struct thread_context *thread)
{
	chunk_cache_close(&thread->chunks);
	segment_cache_release(&thread->segments);
	block_counts_free(&thread->segments.counts);
	blocks_free(&thread->blocks);
	memset(thread->recent, 0, sizeof(thread->recent));
	thread->first_memory = 0;
	thread->element_cache.ranges.count = 0;
	if (blocks_init(&thread->blocks, thread->capture->spaces, thread->opts->walker) != TW_OK)
		thread->status = TW_ENOMEM;
	return thread->status;
}

enum tw_status losses_add_gap(struct tw_losses *losses, const struct tw_element *element,
			      uint64_t count)
{
	if (element->gap.reason == TW_LOSS_FRAMING || element->gap.reason == TW_LOSS_MISSING_TRACE)
		return TW_OK;
	return losses_add(losses, &(struct tw_loss){ .reason = element->gap.reason,
						     .count = count,
						     .bytes = element->gap.bytes,
						     .binary = element->gap.binary,
						     .detail = element->gap.detail,
						     .buffer = element->run->buffer,
						     .run = element->run->index,
						     .offset = element->offset,
						     .address = element->gap.address });
}

void sink_take_segments_as_ops(struct flow_sink *sink, struct follower *follower,
			       struct segment_batch *batch)
{
	struct flow_op ops[MAX_SEGMENT_PACKETS + 1];

	for (const struct flow_segment *segment = batch->items; segment < batch->end; segment++)
		for (size_t i = 0, count = segment_to_ops(batch, segment, ops); i < count; i++)
			sink->take(sink, follower, &ops[i]);
}
