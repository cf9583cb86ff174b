/*
 * Batches of segments, by way of the segment cache. The follower's own state is brought up to date
 * only where a segment must be walked, and at the end.
 */
#include "decoder/core/follower_lookup.h"

bool follower_segment_state(const struct follower *follower, struct segment_state *state)
{
	const struct follower_state *own = &follower->state;
	bool is_after_branch = own->pc_state == PC_AFTER_BRANCH;

	if (!(is_after_branch ? follower->block : follower_has_position(follower)) ||
	    !follower_knows_context(follower) || own->after_sync || skips_open_branch(follower) ||
	    follower->context - 1 >= FIELD_GET(MODE_CONTEXT, UINT32_MAX))
		return false;
	state->position = is_after_branch ? block_position(follower) : own->position;
	state->position |= FIELD_PREP(CACHED_ATOMS_AHEAD, own->atoms_ahead);
	state->pc_state = own->pc_state;
	state->mode = (uint32_t)(FIELD_PREP(MODE_CONTEXT, follower->context) |
				 FIELD_PREP(MODE_PROTOCOL, follower->unit->info.protocol) |
				 FIELD_PREP(MODE_ELEMENTS, follower_makes_ranges(follower)) |
				 FIELD_PREP(MODE_M_PROFILE, follower->config.m_profile) |
				 FIELD_PREP(MODE_RETURN_STACK, follower->config.return_stack));
	return true;
}

/*
 * With address space layout randomisation every process has its binaries elsewhere. Their entries
 * are shared by making positions relative. That costs a little, so the first process does without;
 * and so does a return stack, which holds run-time addresses.
 */
static bool is_relative(const struct follower *follower)
{
	struct thread_context *thread = follower->thread;
	const struct known_context *context = &thread->blocks.contexts.items[follower->context];

	if (!thread->first_memory)
		thread->first_memory = context->memory;
	return context->memory != thread->first_memory && context->key.aarch64 &&
	       !follower->config.return_stack;
}

/* Brings the follower to the start of a segment, past those that the cache has taken. */
static void catch_up(struct lookup *lookup, struct flow_segment *segment)
{
	if (lookup->follower_at == segment)
		return;

	enum pc_state pc_state = segment[-1].atoms & SEGMENT_OPEN ? PC_WALKED : PC_AT_ADDRESS;

	follower_move(lookup->follower,
		      segment->atoms & SEGMENT_AFTER_BRANCH ? PC_AFTER_BRANCH : pc_state,
		      true_target(lookup, segment - 1));
	lookup->follower_at = segment;
}

/* Writes references to a segment's elements, from number first on, as its path, if it can. */
static bool make_references(const struct lookup *lookup, const struct flow_segment *segment,
			    size_t first)
{
	struct thread_context *thread = lookup->follower->thread;
	const struct walked_elements walked = { thread->elements.items + first,
						thread->elements.count - first,
						target_shift(lookup, segment - 1),
						target_shift(lookup, segment) };

	/* All addresses without code have one relative form, and an entry would be for any. */
	if ((lookup->shifts && !(segment->atoms & SEGMENT_OPEN) && !segment->target) ||
	    !element_cache_add(&thread->element_cache, &walked, thread->path))
		return false;
	lookup->follower->path_end += walked.count;
	return true;
}

/* Makes an entry of the segment that has just been walked, or else counts its path. */
static void keep(struct lookup *lookup, size_t slot, struct segment_entry *walked,
		 struct stack_effect *effect)
{
	struct follower *follower = lookup->follower;
	struct thread_context *thread = follower->thread;
	size_t length = thread->sink == SINK_COUNTS || lookup->mode & MODE_ELEMENTS
				? (size_t)(follower->path_end - thread->path)
				: 0;
	uint32_t number;

	if (effect && !stack_effect_complete(effect, &follower->reach, &follower->stack))
		slot = NO_SLOT;
	if (lookup->shifts && (follower->has_left_section || !walked->start))
		slot = NO_SLOT;
	if (slot == NO_SLOT && !lookup->notes) {
		count_path(follower);
		return;
	}
	if (segment_cache_is_full(lookup->cache)) {
		thread_context_clear_segments(thread);
		lookup->notes = NULL;
	}
	if (thread->edge_map)
		length = edge_map_add_path(thread->edge_map, &thread->blocks, thread->path, length);
	if (thread->edge_map || lookup->mode & MODE_ELEMENTS)
		walked->count = (uint32_t)lookup->cache->paths.count;
	number = segment_cache_add(lookup->cache, slot, *walked, effect, thread->path, length);
	follower->path_end = thread->path;
	if (!number || !lookup->notes)
		return;
	note_entry(lookup->notes, number, walked->count);
	stack_reach_add(&lookup->notes->reach, follower->reach);
}

/* Walks a segment that has no entry. False if it leaves the follower where no entry can start. */
static NEVER_INLINE bool learn(struct lookup *lookup, struct flow_segment *segment, size_t slot,
			       struct segment_entry *entry)
{
	struct follower *follower = lookup->follower;
	const uint64_t instructions = follower->instructions;
	const size_t elements = follower->thread->elements.count;
	struct stack_effect effect;
	struct segment_state after;

	/* In code that is new, the next segment is likely to be walked too. */
	blocks_prefetch(blocks_of(follower), true_target(lookup, segment));
	catch_up(lookup, segment);
	for (size_t i = 0; i < MAX_EFFECT_POPS; i++)
		effect.popped[i] = return_stack_peek(&follower->stack, i);
	follower->reach = (struct stack_reach){ 0 };
	follower->is_irregular = follower->has_left_section = false;
	walk_segment(follower, lookup->batch, segment, true_target(lookup, segment));
	lookup->follower_at = segment + 1;

	bool goes_on = follower_segment_state(follower, &after);

	if (goes_on && segment->atoms & SEGMENT_OPEN) {
		entry->end = lookup_key_after(lookup, segment, after.position);
		entry->atoms |=
			FIELD_PREP(SEGMENT_ENDS_AFTER_BRANCH, after.pc_state == PC_AFTER_BRANCH);
	}
	entry->count = follower->thread->sink == SINK_TOTALS
			       ? (uint32_t)(follower->instructions - instructions)
			       : lookup->weight;
	if (goes_on && !follower->is_irregular &&
	    (!(lookup->mode & MODE_ELEMENTS) || make_references(lookup, segment, elements)))
		keep(lookup, slot, entry, lookup->mode & MODE_RETURN_STACK ? &effect : NULL);
	else
		count_path(follower);
	return goes_on;
}

/* Takes a segment wherever the cache has it, or if it lacks it. Returns as learn() does. */
static ALWAYS_INLINE bool take_slowly(struct lookup *lookup, struct flow_segment *segment)
{
	struct segment_entry key = { .start = segment[-1].target,
				     .atoms = segment->atoms & ~SEGMENT_ENDS_AFTER_BRANCH,
				     .end = segment->target };
	size_t slot;
	struct segment_entry *entry =
		segment_cache_find(lookup->cache, &key, &lookup->follower->stack, &slot);

	if (entry)
		lookup_take_entry(lookup, segment, entry);
	else if (learn(lookup, segment, slot, &key))
		entry = &key;
	if (entry && segment->atoms & SEGMENT_OPEN)
		lookup_end_open(lookup, segment, entry->end,
				entry->atoms & SEGMENT_ENDS_AFTER_BRANCH);
	return entry;
}

/* Walks segments until the follower is where entries can start. Returns the next. */
static struct flow_segment *walk_until_cacheable(struct lookup *lookup,
						 struct flow_segment *segment,
						 struct segment_state *state)
{
	struct follower *follower = lookup->follower;

	for (; segment < lookup->batch->end && !follower_segment_state(follower, state);
	     segment++) {
		walk_segment(follower, lookup->batch, segment, true_target(lookup, segment));
		count_path(follower);
	}
	return lookup->follower_at = segment;
}

/* After a segment that lost the position, the slots from the next address on are still right. */
static struct flow_segment *recover(struct lookup *lookup, struct flow_segment *segment)
{
	struct segment_state state = { 0 };

	segment = walk_until_cacheable(lookup, segment, &state);
	if (segment < lookup->batch->end && segment[-1].atoms & SEGMENT_OPEN)
		lookup_end_open(lookup, segment - 1,
				lookup_key_after(lookup, segment - 1, state.position),
				state.pc_state == PC_AFTER_BRANCH);
	return segment;
}

/* Takes a segment that was no hit, and those after it whose slots are free. Returns the next. */
static struct flow_segment *take_misses(struct lookup *lookup, struct flow_segment *segment)
{
	do
		segment = take_slowly(lookup, segment) ? segment + 1 : recover(lookup, segment + 1);
	while (segment < lookup->batch->end &&
	       !segment_slot_is_taken(lookup->cache->taken, segment->slot, 0));
	return segment;
}

/* Takes the segments from the follower's on, which start in a state. False if memory ran out. */
static bool take_all(struct lookup *lookup, const struct segment_state *state)
{
	struct element_cache *elements = &lookup->follower->thread->element_cache;
	const bool has_elements = lookup->mode & MODE_ELEMENTS;
	struct segment_batch *batch = lookup->batch;
	struct flow_segment *first = lookup->follower_at, *segment = first;

	if (!segment_cache_prepare(lookup->cache, lookup->mode) ||
	    (has_elements && !element_cache_begin_batch(elements, batch)))
		return false;
	lookup_find_slots(lookup, state);
	while ((segment = lookup_take_hits(lookup, segment)) < batch->end)
		segment = take_misses(lookup, segment);
	catch_up(lookup, batch->end);
	/* Walks can have corrected the shifts, so they are listed last. */
	return !has_elements || !lookup->shifts ||
	       element_cache_list_shifts(elements, batch, first, shift_of(lookup, first - 1));
}

static void look_up(struct follower *follower, struct segment_batch *batch,
		    struct chunk_notes *notes)
{
	uint64_t shifts[1 + MAX_BATCH_SEGMENTS];
	struct segment_state state = { 0 };
	struct lookup lookup = { .follower = follower,
				 .batch = batch,
				 .cache = &follower->thread->segments,
				 .weight = (uint32_t)weight_of(follower),
				 .notes = notes };
	struct flow_segment *segment = walk_until_cacheable(&lookup, batch->items, &state);

	if (segment == batch->end)
		return;
	lookup.mode = state.mode;
	if (is_relative(follower)) {
		lookup.mode = (uint32_t)((state.mode & ~MODE_CONTEXT) | MODE_RELATIVE);
		lookup.shifts = shifts;
		follower->thread->stats.segments_relative += (uint64_t)(batch->end - segment);
	}
	if (UNLIKELY(segment_cache_has_all_modes(lookup.cache))) {
		thread_context_release_caches(follower->thread);
		lookup.notes = NULL;
	}
	if (!take_all(&lookup, &state))
		follower->thread->status = TW_ENOMEM;
	if (notes && !lookup.notes)
		notes->count = 0;
}

/* False if it is empty. */
static bool begin_batch(struct follower *follower, struct segment_batch *batch)
{
	if (batch->end == batch->items)
		return false;
	follower->thread->stats.segments += (uint64_t)(batch->end - batch->items);
	/* Attribution changes only at packets that are in no batch, or just after one. */
	if (UNLIKELY(follower->attribution_until != UINT64_MAX)) {
		follower->offset = source_buffer_offset(
			batch->buffer, segment_packet_index(batch, batch->items, 0));
		if (follower->offset >= follower->attribution_until)
			follower_attribute(follower);
	}
	return true;
}

void follow_segments(struct follower *follower, struct segment_batch *batch)
{
	struct flow_sink *sink = follower->thread->flow_sink;

	if (!begin_batch(follower, batch))
		return;
	if (sink) {
		if (sink->take_segments)
			sink->take_segments(sink, follower, batch);
	} else if (follower_walks_ranges(follower)) {
		for (const struct flow_segment *segment = batch->items; segment < batch->end;
		     segment++)
			walk_segment(follower, batch, segment, segment->target);
	} else {
		look_up(follower, batch, NULL);
	}
}

bool follow_segments_noting(struct follower *follower, struct segment_batch *batch,
			    struct chunk_notes *notes)
{
	if (!begin_batch(follower, batch))
		return false;
	look_up(follower, batch, notes);
	return notes->count == batch->end - batch->items;
}
