/*
 * Batches of segments, by way of the segment cache. All of a batch's slots are worked out first, so
 * that they can be fetched well before they are needed. The follower's own state is brought up to
 * date only where a segment must be walked, and at the end.
 */
#include "decoder/core/follower_parts.h"

/* One batch on its way through the cache. */
struct lookup {
	struct follower *follower;
	struct segment_batch *batch;
	struct segment_cache *cache;
	struct segment_hash hash;
	uint32_t mode;
	uint32_t weight;
	/* Under MODE_RELATIVE, by segment from the one before the first: its target less the true
	 * one. */
	uint64_t *shifts;
	struct flow_segment
		*follower_at;	   /* the first that the follower's own state has not passed */
	struct chunk_notes *notes; /* NULL unless a chunk entry is being made */
};

bool follower_segment_state(const struct follower *follower, struct segment_state *state)
{
	const struct follower_state *own = &follower->state;
	bool is_after_branch = own->pc_state == PC_AFTER_BRANCH;

	if (!(is_after_branch ? follower->block : follower_has_position(follower)) ||
	    !follower_knows_context(follower) || own->after_sync ||
	    follower->context - 1 >= FIELD_GET(MODE_CONTEXT, UINT32_MAX))
		return false;
	state->position = is_after_branch ? block_position(follower) : own->position;
	state->pc_state = own->pc_state;
	state->mode = (uint32_t)(FIELD_PREP(MODE_CONTEXT, follower->context) |
				 FIELD_PREP(MODE_PROTOCOL, follower->unit->info.protocol) |
				 FIELD_PREP(MODE_M_PROFILE, follower->config.m_profile) |
				 FIELD_PREP(MODE_RETURN_STACK, follower->config.return_stack));
	return true;
}

/*
 * With address space layout randomisation every process has its binaries elsewhere. Their entries
 * are shared by making positions relative. That costs a little, so the first process does without;
 * and so does a return stack, whose entries are run-time addresses.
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

/* What to add to an address for its relative form, which is 0 where there is no code. */
static ALWAYS_INLINE uint64_t shift_in(const struct code_region *region, uint64_t address)
{
	return region->section ? ((uint64_t)region->section << 32) - region->start : -address;
}

static uint64_t shift_at(const struct lookup *lookup, uint64_t address)
{
	const struct follower *follower = lookup->follower;

	return shift_in(blocks_region(blocks_of(follower), follower->context, address), address);
}

static ALWAYS_INLINE uint64_t *shift_of(const struct lookup *lookup,
					const struct flow_segment *segment)
{
	return &lookup->shifts[segment + 1 - lookup->batch->items];
}

static ALWAYS_INLINE uint64_t true_target(const struct lookup *lookup,
					  const struct flow_segment *segment)
{
	return segment->target - (lookup->shifts ? *shift_of(lookup, segment) : 0);
}

/* The follower is at a position after a segment. Returns it in the form that entries have. */
static uint64_t key_after(const struct lookup *lookup, const struct flow_segment *segment,
			  uint64_t position)
{
	if (!lookup->shifts)
		return position;

	uint64_t shift = shift_at(lookup, position);

	/* Entries stay in their sections, so the open segments that follow have its shift. */
	if (*shift_of(lookup, segment) != shift)
		do
			*shift_of(lookup, segment++) = shift;
		while (segment < lookup->batch->end && segment->atoms & SEGMENT_OPEN);
	return position + shift;
}

static NEVER_INLINE uint64_t make_relative(const struct lookup *lookup, uint64_t position)
{
	const struct follower *follower = lookup->follower;
	const struct flow_segment *end = lookup->batch->end;
	uint64_t *shifts = shift_of(lookup, lookup->follower_at - 1);
	const uint64_t first = *shifts++ = shift_at(lookup, position);
	uint64_t shift = first, start = 0, size = 0;

	for (struct flow_segment *segment = lookup->follower_at; segment < end; segment++) {
		uint64_t target = segment->target;
		bool is_closed = !(segment->atoms & SEGMENT_OPEN);

		if (UNLIKELY(target - start >= size && is_closed)) {
			const struct code_region *region =
				blocks_region(blocks_of(follower), follower->context, target);

			shift = shift_in(region, target);
			start = region->start;
			size = region->section ? region->last - region->start + 1 : 0;
		}
		segment->target = is_closed ? target + shift : 0;
		*shifts++ = shift;
	}
	return position + first;
}

/* Gives an open segment that has no end yet that of an entry, and the next its flag and slot. */
static ALWAYS_INLINE void link_open(struct flow_segment *open, uint64_t end, uint64_t entry_atoms,
				    struct segment_hash hash)
{
	struct flow_segment *next = open + 1;
	uint64_t flag = entry_atoms & SEGMENT_ENDS_AFTER_BRANCH;

	next->slot = segment_slot(hash, end, next->atoms & SEGMENT_PACKETS, next->target);
	next->atoms |= flag / (SEGMENT_ENDS_AFTER_BRANCH / SEGMENT_AFTER_BRANCH);
	open->atoms |= flag;
	open->target = end;
}

/* The same, in place of a guess. */
static void relink_open(struct flow_segment *open, uint64_t end, uint64_t entry_atoms,
			struct segment_hash hash)
{
	struct flow_segment *next = open + 1;

	open->atoms &= ~SEGMENT_ENDS_AFTER_BRANCH;
	next->atoms &= ~SEGMENT_AFTER_BRANCH;
	link_open(open, end, entry_atoms, hash);
	/* The next may have a guess for an end by now. */
	next->slot = segment_slot_of_any(hash, end, next->atoms, next->target);
}

static ALWAYS_INLINE void guess_end(const struct segment_cache *cache, struct segment_hash hash,
				    struct flow_segment *open)
{
	const struct segment_entry *entry = segment_cache_at(cache, open->slot);

	if (UNLIKELY(entry->start != open[-1].target))
		entry = segment_cache_at(cache, partner_of_slot(open->slot));
	link_open(open, entry->end, entry->atoms, hash);
}

/*
 * Only the cache knows where an open segment ends, so the next one's slot must wait for it. Two
 * runs of them are taken side by side, so that their waits overlap.
 */
static ALWAYS_INLINE void guess_ends(const struct lookup *lookup)
{
	const struct segment_cache cache = *lookup->cache;
	const struct segment_hash hash = lookup->hash;
	struct flow_segment *items = lookup->batch->items;
	const uint16_t *open = lookup->batch->open;
	const size_t count = lookup->batch->open_count;
	size_t first = 0;

	while (first < count && items + open[first] < lookup->follower_at)
		first++;

	size_t half = (first + count + 1) / 2;

	while (half < count && open[half] == open[half - 1] + 1)
		half++;
	for (size_t i = first, j = half; i < half; i++, j++) {
		guess_end(&cache, hash, items + open[i]);
		if (j < count)
			guess_end(&cache, hash, items + open[j]);
	}
}

static void find_slots(const struct lookup *lookup, const struct segment_state *state)
{
	const struct segment_hash hash = lookup->hash;
	const uint32_t *slots = lookup->cache->slots;
	struct flow_segment *first = lookup->follower_at;
	struct flow_segment *end = lookup->batch->end;
	uint64_t start = first[-1].target =
		lookup->shifts ? make_relative(lookup, state->position) : state->position;

	for (struct flow_segment *segment = first; segment < end; segment++) {
		segment->slot = segment_slot(hash, start, segment->atoms & SEGMENT_PACKETS,
					     segment->target);
		__builtin_prefetch(slots + segment->slot);
		start = segment->target;
	}
	end->atoms = end->target = 0;
	for (size_t i = 0; i < BATCH_LOOK_AHEAD; i++)
		end[i].slot = 0;
	first->atoms |= FIELD_PREP(SEGMENT_AFTER_BRANCH, state->pc_state == PC_AFTER_BRANCH);
	guess_ends(lookup);
}

/* What the loop over hits works with. It calls nothing, so all this stays in registers. */
struct hits {
	struct stack_cursor stack;
	uintptr_t effect_base;
	uint64_t instructions;
	uint32_t mode;
	uint32_t weight;
	bool uses_stack;
	bool totals;
};

/* An effect is twice the size of an entry, so this is one instruction. */
static ALWAYS_INLINE const struct stack_effect *effect_of(const struct hits *hits,
							  const struct segment_entry *entry)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the base alone points to no object. */
	return (const struct stack_effect *)(hits->effect_base + 2 * (uintptr_t)entry);
}

/* Takes an entry if it is the segment's. */
static ALWAYS_INLINE bool take_if_same(struct hits *hits, const struct flow_segment *segment,
				       struct segment_entry *entry)
{
	if (UNLIKELY(entry->end != segment->target) ||
	    UNLIKELY(entry->start != segment[-1].target) ||
	    UNLIKELY(entry->atoms != segment->atoms) || UNLIKELY(entry->mode != hits->mode))
		return false;
	if (hits->uses_stack && UNLIKELY(!stack_cursor_apply(&hits->stack, effect_of(hits, entry))))
		return false;
	if (hits->totals)
		hits->instructions += entry->count;
	else
		entry->count += hits->weight;
	return true;
}

/* The hot loop. Returns the first segment that is in neither of its two nearest slots. */
static ALWAYS_INLINE struct flow_segment *take_hits_as(const struct lookup *lookup,
						       struct flow_segment *segment,
						       bool uses_stack, bool totals)
{
	const struct segment_cache cache = *lookup->cache;
	const struct flow_segment *end = lookup->batch->end;
	struct hits hits = { .stack = stack_cursor_of(&lookup->follower->stack),
			     .effect_base = (uintptr_t)cache.effects - 2 * (uintptr_t)cache.entries,
			     .mode = lookup->mode,
			     .weight = lookup->weight,
			     .uses_stack = uses_stack,
			     .totals = totals };

	for (; segment < end; segment++) {
		const struct segment_entry *later =
			segment_cache_at(&cache, segment[BATCH_LOOK_AHEAD].slot);
		struct segment_entry *first = segment_cache_at(&cache, segment->slot);

		__builtin_prefetch(later);
		if (uses_stack)
			__builtin_prefetch(effect_of(&hits, later));
		if (LIKELY(take_if_same(&hits, segment, first)))
			continue;

		struct segment_entry *second =
			segment_cache_at(&cache, partner_of_slot(segment->slot));

		/* One that has overtaken the first is left for segment_cache_find() to move. */
		if (second->count > first->count || !take_if_same(&hits, segment, second))
			break;
	}
	if (uses_stack)
		stack_cursor_store(&hits.stack, &lookup->follower->stack);
	lookup->follower->instructions += hits.instructions;
	return segment;
}

static NEVER_INLINE struct flow_segment *take_hits(const struct lookup *lookup,
						   struct flow_segment *from)
{
	bool totals = lookup->follower->thread->sink == SINK_TOTALS;

	if (lookup->mode & MODE_RETURN_STACK)
		return totals ? take_hits_as(lookup, from, true, true)
			      : take_hits_as(lookup, from, true, false);
	return totals ? take_hits_as(lookup, from, false, true)
		      : take_hits_as(lookup, from, false, false);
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

static void note_entry(const struct lookup *lookup, const struct segment_entry *entry,
		       struct stack_reach reach)
{
	struct chunk_notes *notes = lookup->notes;

	notes->entries[notes->count++] = (uint32_t)(entry - lookup->cache->entries);
	notes->instructions += entry->count;
	stack_reach_add(&notes->reach, reach);
}

static void count_entry(const struct lookup *lookup, struct segment_entry *entry)
{
	const struct segment_cache *cache = lookup->cache;
	struct stack_reach reach = { 0 };

	if (lookup->follower->thread->sink == SINK_TOTALS)
		lookup->follower->instructions += entry->count;
	else
		entry->count += lookup->weight;
	if (!lookup->notes)
		return;
	if (lookup->mode & MODE_RETURN_STACK)
		reach = stack_reach_of(&cache->effects[entry - cache->entries]);
	note_entry(lookup, entry, reach);
}

/* Makes an entry of the segment that has just been walked, or else counts its path. */
static void keep(struct lookup *lookup, size_t slot, const struct segment_entry *walked,
		 struct stack_effect *effect)
{
	struct follower *follower = lookup->follower;
	struct thread_context *thread = follower->thread;
	struct segment_entry *entry;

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
	entry = segment_cache_add(
		lookup->cache, slot, walked, effect, thread->path,
		thread->sink == SINK_COUNTS ? (size_t)(follower->path_end - thread->path) : 0);
	follower->path_end = thread->path;
	if (entry && lookup->notes)
		note_entry(lookup, entry, follower->reach);
}

/* Walks a segment that has no entry. False if it leaves the follower where no entry can start. */
static NEVER_INLINE bool learn(struct lookup *lookup, struct flow_segment *segment, size_t slot,
			       struct segment_entry *entry)
{
	struct follower *follower = lookup->follower;
	const uint64_t instructions = follower->instructions;
	struct stack_effect effect;
	struct segment_state after;

	catch_up(lookup, segment);
	for (size_t i = 0; i < MAX_EFFECT_POPS; i++)
		effect.popped[i] = return_stack_peek(&follower->stack, i);
	follower->reach = (struct stack_reach){ 0 };
	follower->is_irregular = follower->has_left_section = false;
	walk_segment(follower, lookup->batch, segment, true_target(lookup, segment));
	lookup->follower_at = segment + 1;

	bool goes_on = follower_segment_state(follower, &after);

	if (goes_on && segment->atoms & SEGMENT_OPEN) {
		entry->end = key_after(lookup, segment, after.position);
		entry->atoms |=
			FIELD_PREP(SEGMENT_ENDS_AFTER_BRANCH, after.pc_state == PC_AFTER_BRANCH);
	}
	entry->count = follower->thread->sink == SINK_TOTALS
			       ? (uint32_t)(follower->instructions - instructions)
			       : lookup->weight;
	if (goes_on && !follower->is_irregular)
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
				     .end = segment->target,
				     .mode = lookup->mode };
	size_t slot;
	struct segment_entry *entry =
		segment_cache_find(lookup->cache, &key, &lookup->follower->stack, &slot);

	if (entry)
		count_entry(lookup, entry);
	else if (learn(lookup, segment, slot, &key))
		entry = &key;
	if (entry && segment->atoms & SEGMENT_OPEN)
		relink_open(segment, entry->end, entry->atoms, lookup->hash);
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
		relink_open(
			segment - 1, key_after(lookup, segment - 1, state.position),
			FIELD_PREP(SEGMENT_ENDS_AFTER_BRANCH, state.pc_state == PC_AFTER_BRANCH),
			lookup->hash);
	return segment;
}

static void look_up(struct follower *follower, struct segment_batch *batch,
		    struct chunk_notes *notes)
{
	uint64_t shifts[1 + MAX_BATCH_SEGMENTS];
	struct segment_state state = { 0 };
	struct lookup lookup = { .follower = follower,
				 .batch = batch,
				 .cache = &follower->thread->segments,
				 .weight = weight_of(follower),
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
	if (!segment_cache_prepare(lookup.cache, lookup.mode)) {
		follower->thread->status = TW_ENOMEM;
		return;
	}
	lookup.hash = segment_hash_of(lookup.cache, lookup.mode);
	find_slots(&lookup, &state);
	while ((segment = notes ? segment : take_hits(&lookup, segment)) < batch->end)
		segment =
			take_slowly(&lookup, segment) ? segment + 1 : recover(&lookup, segment + 1);
	catch_up(&lookup, batch->end);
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
	} else if (follower_makes_ranges(follower)) {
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
