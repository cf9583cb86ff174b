/*
 * The memo: steps, each with its path and how often it has occurred. They lie in the order in which
 * they first came, so those that recur together share cache lines and pages.
 */
#ifndef DECODER_COUNTS_MEMO_H
#define DECODER_COUNTS_MEMO_H

#include "decoder/counts/step.h"

/* When memory runs out, that is noted in the blocks. */
struct memo {
	/*
	 * Offsets of steps, by their hashes. A step is in its own slot, in that one's partner, or
	 * in the pair beside them; one that returns to many callers hashes the caller too. A step
	 * that loses its slot keeps its count, and is learned again if it comes again.
	 */
	uint32_t *slots;
	size_t slot_count;
	size_t capacity;
	size_t count;
	struct step *steps;	      /* number 0 equals none */
	struct stack_effect *effects; /* beside them; NULL until a return stack is met */
	ARRAY(uint32_t) words; /* for each step in turn, its path's length and then its path */
	struct block_counts counts;
	struct step latest; /* that was followed, whether or not it was kept */
	struct stack_effect latest_effect;
};

/* It holds up to capacity steps, a power of two. It takes no memory until memo_prepare(). */
void memo_init(struct memo *memo, struct blocks *blocks, size_t capacity);
void memo_free(struct memo *memo);

/* Makes it ready for steps of a mode. False if memory ran out. */
MUST_CHECK bool memo_prepare(struct memo *memo, uint32_t mode);

/* Makes more slots if there are too few for the steps. Every hash then changes. */
void memo_grow_if_crowded(struct memo *memo);

/* The hash function for the steps of one mode. */
struct memo_hash {
	uint64_t factor;
	unsigned shift;
};

static ALWAYS_INLINE struct memo_hash memo_hash_of(const struct memo *memo, uint32_t mode)
{
	/* The steps of one scope share a factor, so that it can be worked out once for a batch. */
	uint64_t mixed = mode * UINT64_C(0xc2b2ae3d27d4eb4f);

	return (struct memo_hash){ (UINT64_C(0x9e3779b97f4a7c15) ^ mixed >> 8) | 1,
				   (unsigned)__builtin_clzll(memo->slot_count) + 1 };
}

/* The slot of a closed step whose atoms have no flags. */
static ALWAYS_INLINE size_t memo_slot(struct memo_hash hash, uint64_t start, uint64_t atoms,
				      uint64_t end)
{
	uint64_t ends = start + end * 8;

	return ((ends << 30 | ends >> 34) + atoms) * hash.factor >> hash.shift;
}

/* The slot of any step. An open one's does not depend on where it leads. */
static ALWAYS_INLINE size_t memo_slot_of_any(struct memo_hash hash, uint64_t start, uint64_t atoms,
					     uint64_t end)
{
	return memo_slot(hash, start, atoms & STEP_PACKETS,
			 end & (FIELD_GET(STEP_OPEN, atoms) - 1));
}

static ALWAYS_INLINE size_t memo_partner(size_t slot)
{
	return slot ^ 1;
}

static ALWAYS_INLINE struct step *memo_step_in(const struct memo *memo, size_t slot)
{
	return (struct step *)((uint8_t *)memo->steps + memo->slots[slot]);
}

/*
 * Counts a step, and works the stack. Returns the step as it was followed, or NULL, having changed
 * nothing, if the general path must take it.
 */
const struct step *memo_count(struct memo *memo, const struct step *step,
			      struct return_stack *stack);

/* The effect of a step that memo_count() has just returned under STEP_RETURN_STACK. */
const struct stack_effect *memo_effect(const struct memo *memo, const struct step *step);

/* Hands the counts of all steps out to their counters. */
void memo_flush(struct memo *memo);

/* The same, and gives its memory back for the results. */
void memo_empty(struct memo *memo);

#endif
