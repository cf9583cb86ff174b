/* The memo: a cache of steps, each with its path and how often it has occurred. */
#ifndef DECODER_COUNTS_MEMO_H
#define DECODER_COUNTS_MEMO_H

#include "decoder/counts/step.h"

/* A step lies in one of two places, which share a cache line. The more frequent has the first. */
enum {
	MEMO_WAYS = 2
};

/* When memory runs out, that is noted in the blocks. */
struct memo {
	size_t size;
	struct step *steps;
	uint32_t *paths;	      /* beside the steps: indexes into words */
	struct stack_effect *effects; /* likewise; NULL until a return stack is met */
	ARRAY(uint32_t) words;	      /* the paths */
	size_t kept_count;	      /* of steps, evicted ones included */
	size_t evicted_count;	      /* whose paths are still in the words */
	struct block_counts counts;
	struct step unkept; /* the latest step that could be followed but not kept */
};

/* size is a power of two. False if memory ran out; free it either way. */
MUST_CHECK bool memo_init(struct memo *memo, struct blocks *blocks, size_t size);
MUST_CHECK bool memo_allow_return_stack(struct memo *memo);
void memo_free(struct memo *memo);

/* So the memo's size follows the code that ran. Every place changes if it grows. */
void memo_grow_if_crowded(struct memo *memo);

/* The hash function for the steps of one mode. */
struct memo_hash {
	struct step *steps;
	uint64_t factor;
	unsigned shift;
};

static ALWAYS_INLINE struct memo_hash memo_hash_of(const struct memo *memo, uint32_t mode)
{
	/* The steps of one scope share a factor, so that it can be worked out once for a batch. */
	uint64_t mixed = (mode >> FIELD_SHIFT(STEP_RETURN_STACK)) * UINT64_C(0xc2b2ae3d27d4eb4f);

	return (struct memo_hash){ memo->steps, (UINT64_C(0x9e3779b97f4a7c15) ^ mixed >> 8) | 1,
				   (unsigned)__builtin_clzll(memo->size / MEMO_WAYS) + 1 };
}

/* The first place of a step. For an open one, end is 0. */
static ALWAYS_INLINE struct step *memo_place(struct memo_hash hash, uint64_t start, uint64_t atoms,
					     uint64_t end)
{
	uint64_t ends = start + end * 8;

	return hash.steps +
	       MEMO_WAYS * (((ends << 30 | ends >> 34) + atoms) * hash.factor >> hash.shift);
}

/*
 * Counts a step, given its first place, and works the stack. Returns the step as it was
 * followed, or NULL, having changed nothing, if the general path must take it.
 */
const struct step *memo_miss(struct memo *memo, struct step *first, const struct step *step,
			     struct return_stack *stack);

/* Hands the counts of all steps out to their counters. */
void memo_flush(struct memo *memo);

/* The same, and gives its memory back for the results. False if memory ran out. */
MUST_CHECK bool memo_empty(struct memo *memo);

#endif
