/*
 * Batches of segments, by way of the segment cache. All of a batch's slots are worked out first, so
 * that they can be fetched well before they are needed. The follower's own state is brought up to
 * date only where a segment must be walked, and at the end.
 */
#include "decoder/core/follower_parts.h"

enum {
	/* After a wrong guess, the ends of so many open segments are guessed again. */
	MAX_GUESSES_AGAIN = 32
};

/* One batch on its way through the cache. */
struct lookup {
	struct follower *follower;
	struct segment_batch *batch;
	struct segment_cache *cache;
	uint32_t mode;
	uint32_t weight;
	/* Under MODE_RELATIVE: each target less the true one, from the batch's item -1 on. */
	uint64_t *shifts;
	/* The first segment that the follower's own state has not passed. */
	struct flow_segment *follower_at;
	struct chunk_notes *notes; /* NULL unless a chunk entry is being made */
};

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
 * and so do a return stack and elements, which hold run-time addresses.
 */
static bool is_relative(const struct follower *follower)
{
	struct thread_context *thread = follower->thread;
	const struct known_context *context = &thread->blocks.contexts.items[follower->context];

	if (!thread->first_memory)
		thread->first_memory = context->memory;
	return context->memory != thread->first_memory && context->key.aarch64 &&
	       !follower->config.return_stack && !follower_makes_ranges(follower);
}

/* Addresses with one shift: what is added for their relative form, which is 0 without code. */
struct shifted_region {
	uint64_t start;
	uint64_t size;
	uint64_t shift;
};

static struct shifted_region shifted_region_at(const struct follower *follower, uint64_t address)
{
	const struct code_region *region =
		blocks_region(blocks_of(follower), follower->context, address);

	if (!region->section)
		return (struct shifted_region){ address, 1, -address };
	return (struct shifted_region){ region->start, region->last - region->start + 1,
					((uint64_t)region->section << 32) - region->start };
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

	uint64_t shift = shifted_region_at(lookup->follower, position).shift;

	/* Entries stay in their sections, so the open segments that follow have its shift. */
	if (*shift_of(lookup, segment) != shift)
		do
			*shift_of(lookup, segment++) = shift;
		while (segment < lookup->batch->end && segment->atoms & SEGMENT_OPEN);
	return position + shift;
}

/*
 * Makes the segments from one on relative, for as long as they lead to either of two regions, and
 * returns the next. Programs go to and fro between binaries, so that decides no branch.
 */
static NEVER_INLINE struct flow_segment *shift_targets(const struct lookup *lookup,
						       struct flow_segment *segment,
						       struct shifted_region one,
						       struct shifted_region other)
{
	const struct flow_segment *end = lookup->batch->end;
	uint64_t *shift = shift_of(lookup, segment);
	uint64_t address = segment[-1].target - shift[-1];

	for (; segment < end; segment++) {
		const uint64_t if_open = -FIELD_GET(SEGMENT_OPEN, segment->atoms);

		address = segment->target | (address & if_open);

		const uint64_t if_one = -(uint64_t)(address - one.start < one.size);

		if (UNLIKELY(((address - other.start) & ~if_one) >= other.size))
			break;
		*shift = other.shift ^ ((one.shift ^ other.shift) & if_one);
		segment->target = address + *shift++;
	}
	return segment;
}

static uint64_t make_relative(const struct lookup *lookup, uint64_t position)
{
	struct shifted_region newer = shifted_region_at(lookup->follower, position), older = newer;
	struct flow_segment *segment = lookup->follower_at;

	*shift_of(lookup, segment - 1) = newer.shift;
	segment[-1].target = position + newer.shift;
	while ((segment = shift_targets(lookup, segment, newer, older)) < lookup->batch->end) {
		older = newer;
		newer = shifted_region_at(lookup->follower, segment->target);
	}
	for (size_t i = 0; i < lookup->batch->open_count; i++)
		if (lookup->batch->items + lookup->batch->open[i] >= lookup->follower_at)
			lookup->batch->items[lookup->batch->open[i]].target = 0;
	return lookup->follower_at[-1].target;
}

/* Gives an open segment an entry's end, in place of any guess, and the next its flag and slot. */
static void link_open(struct flow_segment *open, uint64_t end, uint64_t entry_atoms,
		      struct segment_hash hash)
{
	struct flow_segment *next = open + 1;
	uint64_t is_after_branch = FIELD_GET(SEGMENT_ENDS_AFTER_BRANCH, entry_atoms);

	open->atoms = (open->atoms & ~SEGMENT_ENDS_AFTER_BRANCH) |
		      FIELD_PREP(SEGMENT_ENDS_AFTER_BRANCH, is_after_branch);
	open->target = end;
	next->atoms = (next->atoms & ~SEGMENT_AFTER_BRANCH) |
		      FIELD_PREP(SEGMENT_AFTER_BRANCH, is_after_branch);
	next->slot = segment_slot_of_any(hash, end, next->atoms, next->target);
}

/*
 * Only the cache knows where an open segment ends, and so in which slot the next one is. False if
 * it has no likely entry: then nothing is fetched for the next.
 */
static ALWAYS_INLINE bool guess_end(struct segment_entry *slots, struct segment_hash hash,
				    struct flow_segment *open)
{
	const struct segment_entry *entry = segment_at(slots, open->slot, 0);

	if (UNLIKELY(entry->start != open[-1].target))
		entry = segment_at(slots, open->slot, 1);
	if (UNLIKELY(entry->start != open[-1].target)) {
		open[1].slot = open->slot;
		return false;
	}
	open->target = entry->end;
	open[1].slot =
		segment_slot(hash, entry->end, open[1].atoms & SEGMENT_PACKETS, open[1].target);
	if (UNLIKELY(entry->atoms & SEGMENT_ENDS_AFTER_BRANCH)) {
		open->atoms |= SEGMENT_ENDS_AFTER_BRANCH;
		open[1].atoms |= SEGMENT_AFTER_BRANCH;
	}
	return true;
}

static NEVER_INLINE void guess_ends(const struct lookup *lookup)
{
	struct segment_entry *slots = lookup->cache->slots;
	const struct segment_hash hash = lookup->cache->hash;
	struct flow_segment *items = lookup->batch->items;
	const uint16_t *number = lookup->batch->open;
	const uint16_t *end = number + lookup->batch->open_count;

	while (number < end && items + *number < lookup->follower_at)
		number++;
	for (; number < end; number++)
		guess_end(slots, hash, items + *number);
}

static NEVER_INLINE void guess_again(const struct lookup *lookup, struct flow_segment *open)
{
	struct segment_entry *slots = lookup->cache->slots;
	const struct segment_hash hash = lookup->cache->hash;

	for (int left = MAX_GUESSES_AGAIN; left-- && open->atoms & SEGMENT_OPEN; open++) {
		open->atoms &= ~SEGMENT_ENDS_AFTER_BRANCH;
		open[1].atoms &= ~SEGMENT_AFTER_BRANCH;
		if (open[1].atoms & SEGMENT_OPEN)
			open[1].target = 0;
		if (!guess_end(slots, hash, open))
			break;
	}
}

static void find_slots(const struct lookup *lookup, const struct segment_state *state)
{
	const struct segment_hash hash = lookup->cache->hash;
	const struct segment_batch *batch = lookup->batch;
	struct flow_segment *first = lookup->follower_at, *end = batch->end;
	bool has_slots = batch->hash.factor == hash.factor && batch->hash.mask == hash.mask &&
			 !lookup->shifts;

	first[-1].target =
		lookup->shifts ? make_relative(lookup, state->position) : state->position;
	for (struct flow_segment *segment = first; segment < (has_slots ? first + 1 : end);
	     segment++)
		segment->slot = segment_slot(hash, segment[-1].target,
					     segment->atoms & SEGMENT_PACKETS, segment->target);
	end->atoms = end->target = 0;
	for (size_t i = 0;
	     lookup->mode & (MODE_RETURN_STACK | MODE_ELEMENTS) && i < BATCH_LOOK_AHEAD; i++)
		end[i].slot = 0;
	first->atoms |= FIELD_PREP(SEGMENT_AFTER_BRANCH, state->pc_state == PC_AFTER_BRANCH);
	if (batch->open_count)
		guess_ends(lookup);
}

static ALWAYS_INLINE void note_entry(struct chunk_notes *notes, uint32_t number,
				     uint32_t instructions)
{
	notes->entries[notes->count++] = number;
	notes->instructions += instructions;
}

/* What a loop over hits is compiled for, as bits. */
enum hit_work {
	WITH_STACK = 1 << 0,
	WITH_TOTALS = 1 << 1,
	WITH_NOTES = 1 << 2,
	WITH_EDGES = 1 << 3,
	WITH_ELEMENTS = 1 << 4,
};

/* What that loop works with. It calls nothing, so all this stays in registers. */
struct hits {
	struct stack_cursor stack;
	const struct stack_effect *effects;
	struct chunk_notes *notes;
	const uint32_t *paths;
	uint8_t *edge_counters;
	uint32_t *references;
	uint64_t instructions;
	uint32_t mode_tag;
	uint32_t weight;
	unsigned work; /* enum hit_work */
};

static ALWAYS_INLINE uint32_t *references_end(const struct follower *follower)
{
	const struct element_cache *cache = &follower->thread->replayed;

	return cache->references.items + cache->references.count;
}

static ALWAYS_INLINE struct hits hits_of(const struct lookup *lookup, unsigned work)
{
	return (struct hits){
		.stack = stack_cursor_of(&lookup->follower->stack),
		.effects = lookup->cache->effects,
		.notes = lookup->notes,
		.paths = lookup->cache->paths.items,
		.edge_counters =
			work & WITH_EDGES ? lookup->follower->thread->edge_map->counters : NULL,
		.references = work & WITH_ELEMENTS ? references_end(lookup->follower) : NULL,
		.mode_tag = lookup->cache->mode_tag,
		.weight = lookup->weight,
		.work = work
	};
}

/* Makes an element that stands for the references that have just been written. */
static void append_references(struct follower *follower, uint32_t count)
{
	struct element_cache *cache = &follower->thread->replayed;
	struct element *element = (struct element *)append(follower, ELEMENT_REFERENCES);

	element->info.offset = cache->batch_offsets;
	element->number = count;
	cache->references.count += count;
}

static ALWAYS_INLINE void hits_store(const struct hits *hits, struct follower *follower)
{
	follower->instructions += hits->instructions;
	if (hits->work & WITH_ELEMENTS && hits->references != references_end(follower))
		append_references(follower,
				  (uint32_t)(hits->references - references_end(follower)));
}

static ALWAYS_INLINE void count_entry(struct hits *hits, const struct flow_segment *segment,
				      struct segment_entry *entry)
{
	if (hits->work & WITH_TOTALS)
		hits->instructions += entry->count;
	else if (hits->work & WITH_ELEMENTS)
		hits->references = references_copy(hits->references, hits->paths + entry->count + 1,
						   hits->paths[entry->count], segment);
	else if (hits->work & WITH_EDGES)
		edges_count(hits->edge_counters, hits->paths + entry->count + 1,
			    hits->paths[entry->count]);
	else
		entry->count += hits->weight;
	if (hits->work & WITH_NOTES)
		note_entry(hits->notes, segment_number(entry), entry->count);
	if (hits->work & WITH_NOTES && hits->work & WITH_STACK)
		stack_reach_add(&hits->notes->reach,
				stack_reach_of(&hits->effects[segment_number(entry)]));
}

/* Takes an entry if it is the segment's. */
static ALWAYS_INLINE bool take_if_same(struct hits *hits, const struct flow_segment *segment,
				       struct segment_entry *entry)
{
	if (UNLIKELY(entry->end != segment->target) ||
	    UNLIKELY(entry->start != segment[-1].target) ||
	    UNLIKELY(entry->atoms != segment->atoms) ||
	    UNLIKELY(!has_mode_tag(entry, hits->mode_tag)))
		return false;
	if (hits->work & WITH_STACK &&
	    UNLIKELY(!stack_cursor_apply(&hits->stack, &hits->effects[segment_number(entry)])))
		return false;
	count_entry(hits, segment, entry);
	return true;
}

/* The hot loop. Returns the first segment that is in neither of its two nearest slots. */
static ALWAYS_INLINE struct flow_segment *take_hits_as(const struct lookup *lookup,
						       struct flow_segment *segment, unsigned work)
{
	struct segment_entry *slots = lookup->cache->slots;
	const struct flow_segment *end = lookup->batch->end;
	struct hits hits = hits_of(lookup, work);

	for (; segment < end; segment++) {
		struct segment_entry *first = segment_at(slots, segment->slot, 0);

		if (work & WITH_STACK)
			__builtin_prefetch(&hits.effects[segment_number(
				segment_at(slots, segment[BATCH_LOOK_AHEAD].slot, 0))]);
		if (work & WITH_ELEMENTS)
			__builtin_prefetch(
				hits.paths +
				segment_at(slots, segment[BATCH_LOOK_AHEAD].slot, 0)->count);
		if (LIKELY(take_if_same(&hits, segment, first)))
			continue;

		struct segment_entry *second = segment_at(slots, segment->slot, 1);

		if (segment_has_overtaken(second, first) || !take_if_same(&hits, segment, second))
			break;
	}
	if (work & WITH_STACK)
		stack_cursor_store(&hits.stack, &lookup->follower->stack);
	hits_store(&hits, lookup->follower);
	return segment;
}

static unsigned work_of(const struct lookup *lookup)
{
	return (lookup->mode & MODE_RETURN_STACK ? WITH_STACK : 0U) |
	       (lookup->follower->thread->sink == SINK_TOTALS ? WITH_TOTALS : 0U) |
	       (lookup->notes ? WITH_NOTES : 0U) |
	       (lookup->mode & MODE_ELEMENTS ? WITH_ELEMENTS : 0U) |
	       (lookup->follower->thread->edge_map ? WITH_EDGES : 0U);
}

static NEVER_INLINE struct flow_segment *take_hits(const struct lookup *lookup,
						   struct flow_segment *from)
{
	const unsigned work = work_of(lookup);

	if (LIKELY(!work))
		return take_hits_as(lookup, from, 0);
	if (work == WITH_STACK)
		return take_hits_as(lookup, from, WITH_STACK);
	if (work == WITH_TOTALS)
		return take_hits_as(lookup, from, WITH_TOTALS);
	if (work == WITH_EDGES)
		return take_hits_as(lookup, from, WITH_EDGES);
	if (work == WITH_ELEMENTS)
		return take_hits_as(lookup, from, WITH_ELEMENTS);
	return take_hits_as(lookup, from, work);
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

/* Makes the elements from number first on the path of a segment. False if they cannot be. */
static bool make_references(const struct lookup *lookup, const struct flow_segment *segment,
			    size_t first)
{
	struct thread_context *thread = lookup->follower->thread;
	const struct segment_batch *batch = lookup->batch;
	const size_t count = thread->elements.count - first;

	if (!segment_is_in_step(batch, segment) ||
	    !element_cache_add(
		    &thread->replayed, thread->elements.items + first, count,
		    source_buffer_offset(batch->buffer, segment_packet_index(batch, segment, 0)),
		    thread->path))
		return false;
	lookup->follower->path_end += count;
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

	if (entry) {
		struct hits hits = hits_of(lookup, work_of(lookup));

		count_entry(&hits, segment, entry);
		hits_store(&hits, lookup->follower);
	} else if (learn(lookup, segment, slot, &key)) {
		entry = &key;
	}
	if (entry && segment->atoms & SEGMENT_OPEN) {
		const bool was_wrong = segment->target != entry->end;
		link_open(segment, entry->end, entry->atoms, lookup->cache->hash);
		if (was_wrong)
			guess_again(lookup, segment + 1);
	}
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
		link_open(segment - 1, key_after(lookup, segment - 1, state.position),
			  FIELD_PREP(SEGMENT_ENDS_AFTER_BRANCH, state.pc_state == PC_AFTER_BRANCH),
			  lookup->cache->hash);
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
	if (!segment_cache_prepare(lookup.cache, lookup.mode) ||
	    (lookup.mode & MODE_ELEMENTS &&
	     !element_cache_begin_batch(&follower->thread->replayed, batch))) {
		follower->thread->status = TW_ENOMEM;
		return;
	}
	find_slots(&lookup, &state);
	while ((segment = take_hits(&lookup, segment)) < batch->end)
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
