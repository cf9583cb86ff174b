/* The decoder's copy of the trace unit's stack of return addresses. All zeros is an empty one. */
#ifndef DECODER_CORE_RETURN_STACK_H
#define DECODER_CORE_RETURN_STACK_H

#include "base/bits.h"

enum {
	RETURN_STACK_DEPTH = 16,
	/* Old entries drop out at the bottom, so it creeps up. Past here it is moved down. */
	RETURN_STACK_ROOM = 2 * RETURN_STACK_DEPTH,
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
static inline void return_stack_set_top(struct return_stack *stack, uint32_t top, uint32_t depth)
{
	uint64_t *entries = stack->entries + RETURN_STACK_SLACK;

	if (UNLIKELY(top > RETURN_STACK_ROOM)) {
		memcpy(entries, entries + top - RETURN_STACK_DEPTH,
		       RETURN_STACK_DEPTH * sizeof(*entries));
		top = RETURN_STACK_DEPTH;
	}
	stack->top = top;
	stack->depth = depth;
}

static inline void return_stack_push(struct return_stack *stack, uint64_t position)
{
	stack->entries[RETURN_STACK_SLACK + stack->top] = position;
	return_stack_set_top(stack, stack->top + 1, MIN(stack->depth + 1, RETURN_STACK_DEPTH));
}

/* The stack is not empty. */
static inline uint64_t return_stack_pop(struct return_stack *stack)
{
	stack->depth--;
	return stack->entries[RETURN_STACK_SLACK + --stack->top];
}

#endif
