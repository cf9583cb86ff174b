/* What a step does to the return stack, leaving out the calls that return within it. */
#ifndef DECODER_COUNTS_STACK_EFFECT_H
#define DECODER_COUNTS_STACK_EFFECT_H

#include "decoder/etm/return_stack.h"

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

/* Does the stack have the entries that the step returned to? It has no branch to mispredict. */
static ALWAYS_INLINE bool effect_applies(const struct stack_effect *effect,
					 const struct return_stack *stack)
{
	static const uint64_t masks[2 * MAX_STEP_POPS] = { UINT64_MAX, UINT64_MAX, UINT64_MAX };
	const uint64_t *counted = masks + MAX_STEP_POPS - effect->pops;
	uint64_t differences = 0;

	for (size_t i = 0; i < MAX_STEP_POPS; i++)
		differences |= (effect->popped[i] ^ return_stack_peek(stack, i)) & counted[i];
	return !differences && effect->pops <= stack->depth;
}

static ALWAYS_INLINE void effect_apply(const struct stack_effect *effect,
				       struct return_stack *stack)
{
	uint32_t top = stack->top - effect->pops;
	uint32_t depth = stack->depth - effect->pops + effect->pushes;

	memcpy(stack->entries + RETURN_STACK_SLACK + top, effect->pushed, sizeof(effect->pushed));
	return_stack_settle(stack, top + effect->pushes, MIN(depth, (uint32_t)effect->max_depth));
}

#endif
