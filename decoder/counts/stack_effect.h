/* What a step does to the return stack, leaving out the calls that return within it. */
#ifndef DECODER_COUNTS_STACK_EFFECT_H
#define DECODER_COUNTS_STACK_EFFECT_H

#include "decoder/etm/return_stack.h"

#include <stddef.h>

enum {
	MAX_STEP_POPS = 3,
	MAX_STEP_PUSHES = 4,
};

_Static_assert((int)MAX_STEP_POPS <= (int)RETURN_STACK_SLACK &&
		       (int)MAX_STEP_PUSHES <= (int)RETURN_STACK_SLACK,
	       "entries are read and written whether or not they count");

struct stack_effect {
	uint64_t pushed[MAX_STEP_PUSHES]; /* in their order */
	uint64_t popped[MAX_STEP_POPS];	  /* which the step's path depends on; the top first */
	uint8_t pops;
	uint8_t pushes;
	uint8_t max_depth; /* afterwards: the calls in between can push old entries out */
	bool fits;	   /* false if the step does more than this can hold */
};

_Static_assert(sizeof(struct stack_effect) == 64, "an effect is twice the size of a step");

/* A return stack as pointers, to work it in a loop. */
struct stack_cursor {
	uint64_t *top; /* where the next push goes */
	uint64_t *bottom;
	const uint64_t *ceiling; /* the top must be moved down once it is above this */
};

static ALWAYS_INLINE struct stack_cursor stack_cursor_of(struct return_stack *stack)
{
	uint64_t *entries = stack->entries + RETURN_STACK_SLACK;

	return (struct stack_cursor){ entries + stack->top, entries + stack->top - stack->depth,
				      entries + RETURN_STACK_ROOM };
}

static ALWAYS_INLINE void stack_cursor_store(const struct stack_cursor *cursor,
					     struct return_stack *stack)
{
	return_stack_settle(stack, (uint32_t)(cursor->top - stack->entries - RETURN_STACK_SLACK),
			    (uint32_t)(cursor->top - cursor->bottom));
}

/*
 * Applies an effect, with no branch that is hard to predict. False, with nothing changed, if the
 * stack lacks the entries that the step returned to, or the cursor must be stored first.
 */
static ALWAYS_INLINE bool stack_cursor_apply(struct stack_cursor *cursor,
					     const struct stack_effect *effect)
{
	static const uint64_t masks[MAX_STEP_POPS + 1][MAX_STEP_POPS + 1] = {
		{ 0 },
		{ UINT64_MAX },
		{ UINT64_MAX, UINT64_MAX },
		{ UINT64_MAX, UINT64_MAX, UINT64_MAX }
	};
	const uint64_t *counted = masks[effect->pops];
	uint64_t *base = cursor->top - effect->pops;
	uint64_t differences = 0;

	for (ptrdiff_t i = 0; i < MAX_STEP_POPS; i++)
		differences |= (effect->popped[i] ^ cursor->top[-1 - i]) & counted[i];
	if (differences || base < cursor->bottom || cursor->top > cursor->ceiling)
		return false;
	memcpy(base, effect->pushed, sizeof(effect->pushed));
	cursor->top = base + effect->pushes;
	cursor->bottom += MAX(cursor->top - cursor->bottom - effect->max_depth, 0);
	return true;
}

#endif
