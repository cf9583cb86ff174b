/* What a segment does to the return stack, leaving out the calls that return within it. */
#ifndef DECODER_CORE_STACK_EFFECT_H
#define DECODER_CORE_STACK_EFFECT_H

#include "decoder/core/return_stack.h"

#include <stddef.h>

enum {
	MAX_EFFECT_POPS = 3,
	MAX_EFFECT_PUSHES = 4,
};

_Static_assert((int)MAX_EFFECT_POPS <= (int)RETURN_STACK_SLACK &&
		       (int)MAX_EFFECT_PUSHES <= (int)RETURN_STACK_SLACK,
	       "entries are read and written whether or not they count");

struct stack_effect {
	uint64_t pushed[MAX_EFFECT_PUSHES]; /* in their order */
	uint64_t popped[MAX_EFFECT_POPS];   /* which the segment's path depends on; the top first */
	/* In bytes of entries, which spares the loop its shifts: */
	uint8_t popped_size;
	uint8_t pushed_size;
	uint8_t max_size; /* of the stack afterwards: calls in between can push old entries out */
};

_Static_assert(sizeof(struct stack_effect) == 64, "an effect is one cache line");

/* How far several segments have moved the stack, in entries. All zeros is not at all. */
struct stack_reach {
	int32_t height;
	int32_t lowest;
	int32_t highest;
};

/* Can the stack have dropped entries that the same segments went on to need? */
static inline bool stack_reach_is_too_great(const struct stack_reach *reach)
{
	return reach->highest - reach->lowest > RETURN_STACK_DEPTH;
}

/* The most entries that the stack can hold afterwards. */
static inline int32_t stack_reach_max_depth(const struct stack_reach *reach)
{
	return RETURN_STACK_DEPTH - (reach->highest - reach->height);
}

/* Adds the reach of what comes next. */
static inline void stack_reach_add(struct stack_reach *reach, struct stack_reach next)
{
	reach->lowest = MIN(reach->lowest, reach->height + next.lowest);
	reach->highest = MAX(reach->highest, reach->height + next.highest);
	reach->height += next.height;
}

static inline struct stack_reach stack_reach_of(const struct stack_effect *effect)
{
	const int32_t entry = sizeof(uint64_t);
	int32_t height = (effect->pushed_size - effect->popped_size) / entry;

	return (struct stack_reach){ height, -effect->popped_size / entry,
				     height + RETURN_STACK_DEPTH - effect->max_size / entry };
}

/* Completes an effect that has the old top in popped. False if it is too large for one. */
static inline bool stack_effect_complete(struct stack_effect *effect,
					 const struct stack_reach *reach,
					 const struct return_stack *after)
{
	const int32_t entry = sizeof(uint64_t);
	int32_t pushes = reach->height - reach->lowest;

	if (stack_reach_is_too_great(reach) || -reach->lowest > MAX_EFFECT_POPS ||
	    pushes > MAX_EFFECT_PUSHES)
		return false;
	effect->popped_size = (uint8_t)(-reach->lowest * entry);
	effect->pushed_size = (uint8_t)(pushes * entry);
	effect->max_size = (uint8_t)(stack_reach_max_depth(reach) * entry);
	for (int32_t i = 0; i < pushes; i++)
		effect->pushed[i] = return_stack_peek(after, (size_t)(pushes - 1 - i));
	return true;
}

/* A return stack as pointers to its bytes, to work it in a loop. */
struct stack_cursor {
	uint8_t *top; /* where the next push goes */
	uint8_t *bottom;
	const uint8_t *ceiling; /* the top must be moved down once it is above this */
};

static ALWAYS_INLINE struct stack_cursor stack_cursor_of(struct return_stack *stack)
{
	uint64_t *entries = stack->entries + RETURN_STACK_SLACK;

	return (struct stack_cursor){ (uint8_t *)(entries + stack->top),
				      (uint8_t *)(entries + stack->top - stack->depth),
				      (uint8_t *)(entries + RETURN_STACK_ROOM) };
}

static ALWAYS_INLINE void stack_cursor_store(const struct stack_cursor *cursor,
					     struct return_stack *stack)
{
	size_t top = (size_t)(cursor->top - (uint8_t *)(stack->entries + RETURN_STACK_SLACK));
	size_t size = (size_t)(cursor->top - cursor->bottom);

	return_stack_set_top(stack, (uint32_t)(top / sizeof(uint64_t)),
			     (uint32_t)(size / sizeof(uint64_t)));
}

static ALWAYS_INLINE uint64_t word_at(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/*
 * Applies an effect, with no branch that is hard to predict. False, with nothing changed, if the
 * stack lacks the entries that the segment returned to, or the cursor must be stored first.
 */
static ALWAYS_INLINE bool stack_cursor_apply(struct stack_cursor *cursor,
					     const struct stack_effect *effect)
{
	/* Read downwards from the number of pops, this masks the entries that are popped. */
	static const uint64_t masks[2 * MAX_EFFECT_POPS] = { [MAX_EFFECT_POPS] = UINT64_MAX,
							     UINT64_MAX,
							     UINT64_MAX };
	const uint8_t *counted = (const uint8_t *)(masks + MAX_EFFECT_POPS) + effect->popped_size;
	uint8_t *base = cursor->top - effect->popped_size;
	uint64_t differences = 0;

	for (size_t i = 0; i < MAX_EFFECT_POPS; i++) {
		size_t below = (i + 1) * sizeof(uint64_t);

		differences |= (effect->popped[i] ^ word_at(cursor->top - below)) &
			       word_at(counted - below);
	}
	if (UNLIKELY(differences) || UNLIKELY(base < cursor->bottom) ||
	    UNLIKELY(cursor->top > cursor->ceiling))
		return false;
	cursor->top = base + effect->pushed_size;
	cursor->bottom += MAX(cursor->top - cursor->bottom - effect->max_size, 0);
	memcpy(base, effect->pushed, sizeof(effect->pushed));
	return true;
}

#endif
