/* These loops call nothing, so that all they need stays in registers. */
#include "decoder/counts/hits.h"

/* What one call works with. */
struct hitter {
	struct batch *batch;
	const struct memo *memo;
	struct footing footing;
	struct stack_cursor stack;
	uintptr_t effect_base;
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

/* Counts the step in a place if it is the next one. */
static ALWAYS_INLINE bool counts(struct hitter *hitter, struct step *step, bool has_rest_of_key,
				 uint64_t atoms)
{
	if (UNLIKELY(step->start != hitter->footing.position || step->atoms != atoms ||
		     !has_rest_of_key))
		return false;
	if (hitter->uses_stack &&
	    UNLIKELY(!stack_cursor_apply(&hitter->stack, effect_of(hitter, step))))
		return false;
	step->count += hitter->weight;
	return true;
}

static ALWAYS_INLINE bool counts_closed_step(struct hitter *hitter, struct step *step)
{
	struct footing *footing = &hitter->footing;
	uint64_t address = batch_addresses(hitter->batch)[footing->closed];

	if (UNLIKELY(step->end != address) || !counts(hitter, step, step->mode == footing->mode,
						      hitter->batch->atoms[footing->closed]))
		return false;
	pass_closed_step(footing, address);
	return true;
}

/* Returns the place at which one was not found, or NULL. */
static ALWAYS_INLINE struct step *count_closed_steps(struct hitter *hitter, struct step *first)
{
	struct footing *footing = &hitter->footing;
	struct batch *batch = hitter->batch;
	const size_t limit = footing->open->before;

	if (!counts_closed_step(hitter, first))
		return first;
#pragma GCC unroll 2
	while (footing->closed < limit) {
		struct step *step = batch->places[footing->closed];

		if (hitter->uses_stack)
			__builtin_prefetch(effect_of(
				hitter, batch->places[footing->closed + BATCH_LOOK_AHEAD]));
		if (!counts_closed_step(hitter, step))
			return step;
	}
	return NULL;
}

static ALWAYS_INLINE struct step *count_steps(struct hitter *hitter)
{
	struct footing *footing = &hitter->footing;
	struct batch *batch = hitter->batch;
	const struct memo_hash hash = memo_hash_of(hitter->memo, footing->mode);
	struct step *step;

	for (;;) {
		/* The batch placed the first of these by a guess at its start. */
		if (!is_at_open_step(footing)) {
			step = count_closed_steps(
				hitter,
				memo_place(hash, footing->position, batch->atoms[footing->closed],
					   batch_addresses(batch)[footing->closed]));
			if (step)
				return step;
		}
		if (footing->open == batch->open + batch->open_count)
			return NULL;
		/* The next step begins where this one ends, which only the memo knows. */
		step = memo_place(hash, footing->position, footing->open->atoms, 0);
		if (!counts(hitter, step,
			    (step->mode & ~STEP_ENDS_AFTER_BRANCH) == (footing->mode | STEP_OPEN),
			    footing->open->atoms))
			return step;
		pass_open_step(footing, step);
	}
}

static ALWAYS_INLINE struct step *count(struct batch *batch, const struct memo *memo,
					struct footing *footing, struct return_stack *stack,
					uint32_t weight, bool uses_stack)
{
	struct hitter hitter = { batch,
				 memo,
				 *footing,
				 stack_cursor_of(stack),
				 (uintptr_t)memo->effects - 2 * (uintptr_t)memo->steps,
				 weight,
				 uses_stack };
	struct step *missed = count_steps(&hitter);

	*footing = hitter.footing;
	if (uses_stack)
		stack_cursor_store(&hitter.stack, stack);
	return missed;
}

struct step *count_hits(struct batch *batch, const struct memo *memo, struct footing *footing,
			struct return_stack *stack, uint32_t weight)
{
	/* The constants make a loop of its own for each case. */
	if (footing->mode & STEP_RETURN_STACK)
		return count(batch, memo, footing, stack, weight, true);
	return count(batch, memo, footing, stack, weight, false);
}
