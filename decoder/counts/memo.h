/* The memo: a cache of steps, each with how often it has occurred since it came in. */
#ifndef DECODER_COUNTS_MEMO_H
#define DECODER_COUNTS_MEMO_H

#include "decoder/counts/step.h"

/* A step lies in one of two places, which share a cache line. The more frequent has the first. */
enum {
	MEMO_WAYS = 2
};

struct memo {
	struct blocks *blocks;
	struct step *steps;
	struct stack_effect *effects; /* beside the steps; NULL until a return stack is met */
	size_t size;
	uint64_t mask; /* of a hash, giving the byte offset of a first place */
	struct block_counts counts;
	struct step unkept; /* the latest step that could be followed but not kept */
	bool out_of_memory;
};

/* size is a power of two. False if memory ran out; free it either way. */
MUST_CHECK bool memo_init(struct memo *memo, struct blocks *blocks, size_t size);
MUST_CHECK bool memo_allow_return_stack(struct memo *memo);
void memo_free(struct memo *memo);

/* The first place of a step. end is 0 for an open one. */
static ALWAYS_INLINE struct step *memo_place(const struct memo *memo, uint64_t start,
					     uint64_t atoms, uint64_t end, uint64_t mode)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t mixed = (atoms + mode) * odd + start + (end << 21 | end >> 43);

	return (struct step *)((uint8_t *)memo->steps + ((mixed * odd >> 39) & memo->mask));
}

static ALWAYS_INLINE struct stack_effect *memo_effect(const struct memo *memo,
						      const struct step *step)
{
	return &memo->effects[step - memo->steps];
}

/* Does the stack have the entries that the step returned to? It has no branch to mispredict. */
static ALWAYS_INLINE bool effect_applies(const struct stack_effect *effect,
					 const struct return_stack *stack)
{
	unsigned differing = 0;

	for (uint32_t i = 0; i < MAX_STEP_POPS; i++)
		differing |= (unsigned)(effect->popped[i] != return_stack_peek(stack, i)) << i;
	return (unsigned)__builtin_ctz(differing | 1U << MIN(stack->depth, MAX_STEP_POPS)) >=
	       effect->pops;
}

static ALWAYS_INLINE void effect_apply(const struct stack_effect *effect,
				       struct return_stack *stack)
{
	uint32_t base = stack->top - effect->pops;

	/* The ring has room above the deepest stack for the entries that are not pushed. */
	for (uint32_t i = 0; i < MAX_STEP_PUSHES; i++)
		stack->ring[(base + i) % RETURN_STACK_RING] = effect->pushed[i];
	stack->top = base + effect->pushes;
	stack->depth =
		MIN(stack->depth - effect->pops + effect->pushes, (uint32_t)effect->max_depth);
}

/*
 * Counts a step that is not in its first place, and works the stack. Returns the step as it was
 * followed, or NULL, having changed nothing, if the general path must take it.
 */
const struct step *memo_miss(struct memo *memo, const struct step *step,
			     struct return_stack *stack);

/* Hands the counts of all steps out to the blocks. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status memo_flush(struct memo *memo);

#endif
