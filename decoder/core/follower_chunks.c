/*
 * Takes trace a chunk at a time, makes entries of new chunks, and pauses where that does not pay.
 */
#include "decoder/core/follower_parts.h"

#include "base/processor.h"

enum {
	/* Entries of one bucket that are tried. The same chunk can follow several states. */
	MAX_TRIES = 4,
	/* The cache is judged after so many chunks, and pays if this share of them was known. */
	TRIAL_CHUNKS = 2048,
	MIN_KNOWN_PERCENT = 40,
	/* Each pause is twice as long as the one before, until it pays again. */
	MIN_PAUSE = 64 * 1024,
	MAX_PAUSE = 4 * 1024 * 1024,
};

static ALWAYS_INLINE bool starts_in(const struct chunk_entry *entry,
				    const struct segment_state *state)
{
	static const uint64_t masks[2 * ADDRESS_HISTORY] = { UINT64_MAX, UINT64_MAX, UINT64_MAX };
	const uint64_t *used = masks + ADDRESS_HISTORY - entry->history_used;
	const struct segment_state *before = &entry->before;
	uint64_t differences = (before->position ^ state->position) | (before->mode ^ state->mode) |
			       (uint16_t)(before->syntax ^ state->syntax) |
			       (uint16_t)(before->pc_state ^ state->pc_state);

	for (size_t i = 0; i < ADDRESS_HISTORY; i++)
		differences |= (before->history[i] ^ state->history[i]) & used[i];
	return !differences;
}

/* False, with nothing changed, if the stack lacks the positions that the entry returns to. */
static ALWAYS_INLINE bool apply_to_stack(const struct chunk_entry *entry,
					 struct return_stack *stack)
{
	if (stack->depth < entry->pops)
		return false;
	for (size_t i = 0; i < entry->pops; i++)
		if (return_stack_peek(stack, i) != entry->words[entry->pops - 1 - i])
			return false;
	stack->top -= entry->pops;
	stack->depth -= entry->pops;
	for (size_t i = 0; i < entry->pushes; i++)
		return_stack_push(stack, entry->words[entry->pops + i]);
	stack->depth = MIN(stack->depth, entry->max_depth);
	return true;
}

/* The entry that comes next, applied to the stack; NULL if there is none. */
static ALWAYS_INLINE struct chunk_entry *find(const struct chunk_cache *cache, uint32_t hash,
					      const uint8_t *bytes,
					      const struct segment_state *state,
					      struct return_stack *stack)
{
	uint32_t number = *chunk_cache_newest(cache, hash);

	for (unsigned tries = 0; number && tries < MAX_TRIES; tries++) {
		struct chunk_entry *entry = chunk_cache_at(cache, number);

		if (LIKELY(entry->hash == hash && starts_in(entry, state) &&
			   !memcmp(chunk_entry_bytes(entry), bytes, entry->size) &&
			   (!(state->mode & MODE_RETURN_STACK) || apply_to_stack(entry, stack))))
			return entry;
		number = entry->older;
	}
	return NULL;
}

static bool may_know(const struct chunk_cache *cache, uint32_t hash)
{
	uint32_t number = *chunk_cache_newest(cache, hash);

	for (unsigned tries = 0; number && tries < MAX_TRIES; tries++) {
		if (chunk_cache_at(cache, number)->hash == hash)
			return true;
		number = chunk_cache_at(cache, number)->older;
	}
	return false;
}

/* The first segment of a chunk begins within a segment's size of its start. */
static ALWAYS_INLINE bool is_at_start_of(const struct chunk *chunk, uint32_t at)
{
	return at - chunk->start < MAX_SEGMENT_SIZE;
}

static bool get_state(const struct follower *follower, const uint64_t *history, uint16_t syntax,
		      struct segment_state *state)
{
	memcpy(state->history, history, sizeof(state->history));
	state->syntax = syntax;
	return follower_segment_state(follower, state);
}

/* The hot loop. */
static void take_known(struct follower *follower, struct source_buffer *buffer,
		       const struct chunk_parser *parser, const struct segment_state *state)
{
	struct chunk_cache *cache = &follower->thread->chunks;
	const struct chunk *first = cache->chunks.items + cache->next_chunk;
	const struct chunk *end = cache->chunks.items + cache->chunks.count;
	const uint32_t weight = (uint32_t)weight_of(follower);
	const struct chunk *chunk = first;
	uint64_t instructions = 0;
	uint32_t at = buffer->at;

	for (; chunk < end && is_at_start_of(chunk, at); chunk++) {
		struct chunk_entry *entry =
			find(cache, chunk->hash, buffer->bytes + at, state, &follower->stack);

		chunk_cache_prefetch(cache, chunk[CHUNKS_LOOK_AHEAD].hash);
		if (!entry)
			break;
		/* For totals the weight is 0, and other sinks make no use of the sum. */
		entry->count += weight;
		instructions += entry->count;
		at += entry->size;
		state = &entry->after;
	}
	if (chunk == first)
		return;
	memcpy(parser->history, state->history, sizeof(state->history));
	follower_move(follower, state->pc_state, state->position);
	follower->instructions += instructions;
	follower->thread->stats.chunk_hits += (uint64_t)(chunk - first);
	buffer->at = at;
	cache->next_chunk += (uint32_t)(chunk - first);
	cache->known += (uint32_t)(chunk - first);
}

/* Passes over a chunk that has no entry, and the like after it. */
static void pass_unknown(struct chunk_cache *cache)
{
	const struct chunk *chunk = &cache->chunks.items[cache->next_chunk];
	const struct chunk *end = cache->chunks.items + cache->chunks.count;

	do
		chunk_cache_prefetch(cache, (++chunk)[CHUNKS_LOOK_AHEAD].hash);
	while (chunk < end && !may_know(cache, chunk->hash) &&
	       !chunk_cache_is_due(cache, chunk->hash));
	cache->next_chunk = (uint32_t)(chunk - cache->chunks.items);
}

static void judge(struct chunk_cache *cache)
{
	if (cache->known * 100 >= cache->tried * MIN_KNOWN_PERCENT)
		cache->last_pause = 0;
	else
		cache->last_pause = MIN(MAX(2 * cache->last_pause, MIN_PAUSE), MAX_PAUSE);
	cache->pause = cache->last_pause;
	cache->tried = cache->known = 0;
}

static void cut(struct thread_context *thread, const struct source_buffer *buffer, uint32_t end)
{
	/* An entry that begins in a chunk's first segment then lies before the end. */
	const uint32_t margin = MAX_SEGMENT_SIZE + MAX_CHUNK_ENTRY_BYTES;
	struct chunk_cache *cache = &thread->chunks;
	struct chunks *chunks = &cache->chunks;

	chunks->count = cache->next_chunk = 0;
	if (cache->tried >= TRIAL_CHUNKS)
		judge(cache);
	if (cache->pause || end - buffer->at <= margin ||
	    (!cache->words && !chunk_cache_open(cache))) {
		cache->pause -= MIN(cache->pause, end - buffer->at);
		chunks->items[0].start = end;
		return;
	}
	CHOOSE_X86(!thread->capture->tuning.portable && processor_has_avx2(), cut_chunks_avx2,
		   cut_chunks_portable)
	(chunks, buffer->bytes, buffer->at,
	 buffer->at + MIN(end - margin - buffer->at, MAX_CHUNKED_SIZE));
	cache->tried += chunks->count;
	for (size_t i = 0; i < chunks->count; i++)
		__builtin_prefetch(chunk_cache_newest(cache, chunks->items[i].hash));
}

/* The next chunk. After the last, it has only a start: where more are to be cut. */
static const struct chunk *next_chunk(const struct chunk_cache *cache)
{
	return &cache->chunks.items[cache->next_chunk];
}

static bool has_chunks(const struct chunk_cache *cache)
{
	return cache->next_chunk < cache->chunks.count;
}

struct chunk_miss follow_chunks(struct follower *follower, struct source_buffer *buffer,
				uint32_t end, const struct chunk_parser *parser)
{
	struct chunk_cache *cache = &follower->thread->chunks;
	struct segment_state state;

	if (follower_makes_ranges(follower) || follower->thread->flow_sink ||
	    follower->thread->edge_map || follower->attribution_until != UINT64_MAX)
		return (struct chunk_miss){ end, false };
	while (next_chunk(cache)->start <= buffer->at && buffer->at < end) {
		if (!has_chunks(cache)) {
			cut(follower->thread, buffer, end);
			continue;
		}

		bool can_start = get_state(follower, parser->history, parser->syntax, &state);

		if (can_start)
			take_known(follower, buffer, parser, &state);
		if (!has_chunks(cache) || next_chunk(cache)->start > buffer->at)
			continue;
		if (can_start && is_at_start_of(next_chunk(cache), buffer->at) &&
		    chunk_cache_is_due(cache, next_chunk(cache)->hash)) {
			/* If it gives no entry, it is not tried again at once. */
			*chunk_cache_sighting(cache, next_chunk(cache)->hash) = 0;
			return (struct chunk_miss){ cache->chunks.items[cache->next_chunk++].end,
						    true };
		}
		pass_unknown(cache);
	}
	return (struct chunk_miss){ MIN(next_chunk(cache)->start, end), false };
}

static void note_effect(struct chunk_entry *entry, const struct stack_reach *reach,
			const struct return_stack *before, const struct return_stack *after)
{
	uint64_t *word = entry->words;

	entry->pops = (uint8_t)-reach->lowest;
	entry->pushes = (uint8_t)(reach->height - reach->lowest);
	entry->max_depth = (uint8_t)stack_reach_max_depth(reach);
	for (size_t below = entry->pops; below--;)
		*word++ = return_stack_peek(before, below);
	for (size_t below = entry->pushes; below--;)
		*word++ = return_stack_peek(after, below);
}

void follow_new_chunk(struct follower *follower, struct segment_batch *batch,
		      const struct chunk_parser *parser, const struct new_chunk *chunk)
{
	struct thread_context *thread = follower->thread;
	const struct return_stack stack = follower->stack;
	const uint32_t first = chunk->start;
	struct segment_state before, after;
	struct chunk_notes notes;

	notes.count = notes.instructions = 0;
	notes.reach = (struct stack_reach){ 0 };
	get_state(follower, chunk->history_before, parser->syntax, &before);
	if (!follow_segments_noting(follower, batch, &notes) ||
	    stack_reach_is_too_great(&notes.reach) ||
	    batch->buffer->at - first > MAX_CHUNK_ENTRY_BYTES ||
	    !get_state(follower, parser->history, parser->syntax, &after))
		return;
	if (chunk_cache_is_full(&thread->chunks))
		thread_context_clear_chunks(thread);

	struct chunk_entry *entry =
		chunk_cache_blank(&thread->chunks, next_chunk(&thread->chunks)[-1].hash);

	entry->count = thread->sink == SINK_TOTALS ? notes.instructions : 0;
	entry->size = (uint8_t)(batch->buffer->at - first);
	entry->history_used = chunk->history_used;
	entry->segment_count = (uint8_t)notes.count;
	entry->before = before;
	entry->after = after;
	note_effect(entry, &notes.reach, &stack, &follower->stack);
	memcpy(entry->words + entry->pops + entry->pushes, batch->buffer->bytes + first,
	       entry->size);
	chunk_cache_keep(&thread->chunks, notes.entries);
}
