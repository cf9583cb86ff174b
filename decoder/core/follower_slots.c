/* Where in the segment cache each segment of a batch would be. */
#include "decoder/core/follower_lookup.h"

enum {
	/* After a wrong guess, the ends of so many open segments are guessed again. */
	MAX_GUESSES_AGAIN = 32
};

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

uint64_t lookup_key_after(const struct lookup *lookup, const struct flow_segment *segment,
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

/* In the batch's list of open segments, the first that the follower has not passed. */
static const uint16_t *first_open(const struct lookup *lookup)
{
	const struct segment_batch *batch = lookup->batch;
	const uint16_t *number = batch->open;

	while (number < batch->open + batch->open_count &&
	       batch->items + *number < lookup->follower_at)
		number++;
	return number;
}

static uint64_t make_relative(const struct lookup *lookup, uint64_t position)
{
	struct shifted_region newer = shifted_region_at(lookup->follower, position), older = newer;
	const uint16_t *end = lookup->batch->open + lookup->batch->open_count;
	struct flow_segment *segment = lookup->follower_at;

	*shift_of(lookup, segment - 1) = newer.shift;
	segment[-1].target = position + newer.shift;
	while ((segment = shift_targets(lookup, segment, newer, older)) < lookup->batch->end) {
		older = newer;
		newer = shifted_region_at(lookup->follower, segment->target);
	}
	for (const uint16_t *number = first_open(lookup); number < end; number++)
		lookup->batch->items[*number].target = 0;
	return lookup->follower_at[-1].target;
}

/*
 * Only the cache knows where an open segment ends, and so in which slot the next one is. False if
 * it has no likely entry: then nothing is fetched for the next.
 */
static ALWAYS_INLINE bool guess_end(struct segment_entry *slots, const uint8_t *taken,
				    struct segment_hash hash, struct flow_segment *open)
{
	const struct segment_entry *entry = segment_at(slots, open->slot, 0);
	const bool is_taken = segment_slot_is_taken(taken, open->slot, 0);

	if (LIKELY(is_taken) && UNLIKELY(entry->start != open[-1].target))
		entry = segment_at(slots, open->slot, 1);
	if (UNLIKELY(!is_taken) || UNLIKELY(entry->start != open[-1].target)) {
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

static void guess_ends(const struct lookup *lookup)
{
	struct segment_entry *slots = lookup->cache->slots;
	const uint8_t *taken = lookup->cache->taken;
	const struct segment_hash hash = lookup->cache->hash;
	struct flow_segment *items = lookup->batch->items;
	const uint16_t *end = lookup->batch->open + lookup->batch->open_count;

	for (const uint16_t *number = first_open(lookup); number < end; number++)
		guess_end(slots, taken, hash, items + *number);
}

void lookup_find_slots(const struct lookup *lookup, const struct segment_state *state)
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

static void guess_again(const struct lookup *lookup, struct flow_segment *open)
{
	struct segment_entry *slots = lookup->cache->slots;
	const uint8_t *taken = lookup->cache->taken;
	const struct segment_hash hash = lookup->cache->hash;

	for (int left = MAX_GUESSES_AGAIN; left-- && open->atoms & SEGMENT_OPEN; open++) {
		open->atoms &= ~SEGMENT_ENDS_AFTER_BRANCH;
		open[1].atoms &= ~SEGMENT_AFTER_BRANCH;
		if (open[1].atoms & SEGMENT_OPEN)
			open[1].target = 0;
		if (!guess_end(slots, taken, hash, open))
			break;
	}
}

void lookup_end_open(const struct lookup *lookup, struct flow_segment *open, uint64_t end,
		     bool ends_after_branch)
{
	struct flow_segment *next = open + 1;
	const bool was_wrong = open->target != end;

	open->atoms = (open->atoms & ~SEGMENT_ENDS_AFTER_BRANCH) |
		      FIELD_PREP(SEGMENT_ENDS_AFTER_BRANCH, ends_after_branch);
	open->target = end;
	next->atoms = (next->atoms & ~SEGMENT_AFTER_BRANCH) |
		      FIELD_PREP(SEGMENT_AFTER_BRANCH, ends_after_branch);
	next->slot = segment_slot_of_any(lookup->cache->hash, end, next->atoms, next->target);
	if (was_wrong)
		guess_again(lookup, next);
}
