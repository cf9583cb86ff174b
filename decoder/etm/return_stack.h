/* The decoder's copy of the trace unit's stack of return addresses. All zeros is an empty one. */
#ifndef DECODER_ETM_RETURN_STACK_H
#define DECODER_ETM_RETURN_STACK_H

#include "decoder/etm/fields.h"

/* Larger than the stack, so that entries can be written above its top without a test. */
enum {
	RETURN_STACK_RING = 2 * ETM_RETURN_STACK_DEPTH
};

struct return_stack {
	uint64_t ring[RETURN_STACK_RING];
	uint32_t top; /* where the next push goes, before it is wrapped */
	uint32_t depth;
};

static inline void return_stack_push(struct return_stack *stack, uint64_t position)
{
	stack->ring[stack->top++ % RETURN_STACK_RING] = position;
	stack->depth = MIN(stack->depth + 1, ETM_RETURN_STACK_DEPTH);
}

/* The stack is not empty. */
static inline uint64_t return_stack_pop(struct return_stack *stack)
{
	stack->depth--;
	return stack->ring[--stack->top % RETURN_STACK_RING];
}

/* The entry so many below the top. Beyond the stack's depth it means nothing. */
static inline uint64_t return_stack_peek(const struct return_stack *stack, uint32_t below)
{
	return stack->ring[(stack->top - 1 - below) % RETURN_STACK_RING];
}

/* The same stack, in the one form that equal stacks share. */
static inline struct return_stack return_stack_canonical(const struct return_stack *stack)
{
	struct return_stack canonical = { 0 };

	for (uint32_t below = stack->depth; below--;)
		return_stack_push(&canonical, return_stack_peek(stack, below));
	return canonical;
}

#endif
