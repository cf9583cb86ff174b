/*
 * A batch of segments on its way through the segment cache. follower_slots.c works out all its
 * slots first, so that they are fetched well before follower_hits.c needs them. The misses are
 * follower_segments.c's.
 */
#ifndef DECODER_CORE_FOLLOWER_LOOKUP_H
#define DECODER_CORE_FOLLOWER_LOOKUP_H

#include "decoder/core/follower_parts.h"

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

static ALWAYS_INLINE uint64_t *shift_of(const struct lookup *lookup,
					const struct flow_segment *segment)
{
	return &lookup->shifts[segment + 1 - lookup->batch->items];
}

static ALWAYS_INLINE uint64_t target_shift(const struct lookup *lookup,
					   const struct flow_segment *segment)
{
	return lookup->shifts ? *shift_of(lookup, segment) : 0;
}

static ALWAYS_INLINE uint64_t true_target(const struct lookup *lookup,
					  const struct flow_segment *segment)
{
	return segment->target - target_shift(lookup, segment);
}

static ALWAYS_INLINE void note_entry(struct chunk_notes *notes, uint32_t number,
				     uint32_t instructions)
{
	notes->entries[notes->count++] = number;
	notes->instructions += instructions;
}

/* In follower_slots.c. */

/* Gives the segments from follower_at on their slots, and the form that entries have. */
void lookup_find_slots(const struct lookup *lookup, const struct segment_state *state);
/* The follower is at a position after a segment. Returns it in the form that entries have. */
uint64_t lookup_key_after(const struct lookup *lookup, const struct flow_segment *segment,
			  uint64_t position);
/* Gives an open segment its true end, in place of any guess, and the next segments their slots. */
void lookup_end_open(const struct lookup *lookup, struct flow_segment *open, uint64_t end,
		     bool ends_after_branch);

/* In follower_hits.c. */

/* Takes segments up to one that is in neither of its two nearest slots, and returns that. */
struct flow_segment *lookup_take_hits(const struct lookup *lookup, struct flow_segment *from);
/* Takes an entry that was found elsewhere, whose effect is already on the return stack. */
void lookup_take_entry(const struct lookup *lookup, const struct flow_segment *segment,
		       struct segment_entry *entry);

#endif
