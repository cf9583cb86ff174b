/* The decoder's copy of the trace unit's stack of return addresses. All zeros is an empty one. */
#ifndef DECODER_ETM_RETURN_STACK_H
#define DECODER_ETM_RETURN_STACK_H

#include "decoder/etm/fields.h"

enum {
	/* Old entries drop out at the bottom, so the stack creeps up. Past here it is moved down.
	 */
	RETURN_STACK_ROOM = 2 * ETM_RETURN_STACK_DEPTH,
	/* Places below the first entry and above the last, for code that works without branches. */
	RETURN_STACK_SLACK = 4,
};

struct return_stack {
	uint64_t entries[RETURN_STACK_SLACK + RETURN_STACK_ROOM + RETURN_STACK_SLACK];
	uint32_t top; /* where the next push goes, counted from after the slack */
	uint32_t depth;
};

/* The entry so many below the top. Beyond the stack's depth it means nothing. */
static inline uint64_t return_stack_peek(const struct return_stack *stack, size_t below)
{
	return stack->entries[RETURN_STACK_SLACK - 1 + (size_t)stack->top - below];
}

/* Sets the top and the depth, once entries have been written. */
static inline void return_stack_settle(struct return_stack *stack, uint32_t top, uint32_t depth)
{
	uint64_t *entries = stack->entries + RETURN_STACK_SLACK;

	if (UNLIKELY(top > RETURN_STACK_ROOM)) {
		memcpy(entries, entries + top - ETM_RETURN_STACK_DEPTH,
		       ETM_RETURN_STACK_DEPTH * sizeof(*entries));
		top = ETM_RETURN_STACK_DEPTH;
	}
	stack->top = top;
	stack->depth = depth;
}

static inline void return_stack_push(struct return_stack *stack, uint64_t position)
{
	stack->entries[RETURN_STACK_SLACK + stack->top] = position;
	return_stack_settle(stack, stack->top + 1, MIN(stack->depth + 1, ETM_RETURN_STACK_DEPTH));
}

/* The stack is not empty. */
static inline uint64_t return_stack_pop(struct return_stack *stack)
{
	stack->depth--;
	return stack->entries[RETURN_STACK_SLACK + --stack->top];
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
