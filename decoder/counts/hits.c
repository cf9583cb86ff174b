/* This loop calls nothing, so that all it needs stays in registers. */
#include "decoder/counts/hits.h"

/* What one call works with. */
struct hitter {
	const struct batch *batch;
	struct stack_cursor stack;
	uintptr_t effect_base;
	uint32_t mode;
	uint32_t weight;
	bool uses_stack;
};

/* An effect is twice the size of a step, so this is one instruction. */
static ALWAYS_INLINE const struct stack_effect *effect_of(const struct hitter *hitter,
							  const struct step *step)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the base alone points to no object. */
	return (const struct stack_effect *)(hitter->effect_base + 2 * (uintptr_t)step);
}

/* Counts the step in a place if it is the batch's. */
static ALWAYS_INLINE bool counts(struct hitter *hitter, size_t number, struct step *step)
{
	const struct batch *batch = hitter->batch;

	if (UNLIKELY(step->end != batch->starts[number + 1] ||
		     step->start != batch->starts[number] || step->atoms != batch->atoms[number] ||
		     step->mode != hitter->mode))
		return false;
	if (hitter->uses_stack &&
	    UNLIKELY(!stack_cursor_apply(&hitter->stack, effect_of(hitter, step))))
		return false;
	step->count += hitter->weight;
	return true;
}

static ALWAYS_INLINE size_t count(struct hitter *hitter, size_t number)
{
	const struct memo memo = *hitter->batch->memo;
	const uint32_t *slots = hitter->batch->slots;
	const size_t end = hitter->batch->count;

	for (; number < end; number++) {
		struct step *first = memo_step_in(&memo, slots[number]);
		struct step *second;

		if (hitter->uses_stack)
			__builtin_prefetch(effect_of(
				hitter, memo_step_in(&memo, slots[number + BATCH_LOOK_AHEAD])));
		if (LIKELY(counts(hitter, number, first)))
			continue;
		second = memo_step_in(&memo, memo_partner(slots[number]));
		/* One that has overtaken the first is left for memo_count() to move. */
		if (second->count > first->count || !counts(hitter, number, second))
			break;
	}
	return number;
}

size_t count_hits(const struct batch *batch, const struct memo *memo, size_t number,
		  struct return_stack *stack, uint32_t weight)
{
	struct hitter hitter = { .batch = batch, .mode = batch->mode, .weight = weight };

	/* The constant makes a loop of its own for each case. */
	if (!(batch->mode & STEP_RETURN_STACK))
		return count(&hitter, number);
	hitter.uses_stack = true;
	hitter.stack = stack_cursor_of(stack);
	hitter.effect_base = (uintptr_t)memo->effects - 2 * (uintptr_t)memo->steps;
	number = count(&hitter, number);
	stack_cursor_store(&hitter.stack, stack);
	return number;
}
