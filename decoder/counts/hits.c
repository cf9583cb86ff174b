/* This loop calls nothing, so that all it needs stays in registers. */
#include "decoder/counts/hits.h"

/* What one call works with. */
struct hitter {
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

/* Counts a kept step if it is the parsed one. */
static ALWAYS_INLINE bool counts(struct hitter *hitter, const struct parsed_step *parsed,
				 struct step *step)
{
	if (UNLIKELY(step->end != parsed->end) || UNLIKELY(step->start != parsed[-1].end) ||
	    UNLIKELY(step->atoms != parsed->atoms) || UNLIKELY(step->mode != hitter->mode))
		return false;
	if (hitter->uses_stack &&
	    UNLIKELY(!stack_cursor_apply(&hitter->stack, effect_of(hitter, step))))
		return false;
	step->count += hitter->weight;
	return true;
}

static ALWAYS_INLINE bool hits(struct hitter *hitter, const struct memo *memo,
			       const struct parsed_step *parsed)
{
	struct step *first = memo_step_in(memo, parsed->slot);
	struct step *second;

	if (LIKELY(counts(hitter, parsed, first)))
		return true;
	second = memo_step_in(memo, memo_partner(parsed->slot));
	/* One that has overtaken the first is left for memo_count() to move. */
	return second->count <= first->count && counts(hitter, parsed, second);
}

static ALWAYS_INLINE struct parsed_step *count(struct hitter *hitter, const struct batch *batch,
					       struct parsed_step *parsed)
{
	const struct memo memo = *batch->memo;
	const struct parsed_step *end = batch->end;

	for (; parsed < end; parsed++) {
		const struct step *later = memo_step_in(&memo, parsed[BATCH_LOOK_AHEAD].slot);

		__builtin_prefetch(later);
		if (hitter->uses_stack)
			__builtin_prefetch(effect_of(hitter, later));
		if (!hits(hitter, &memo, parsed))
			break;
	}
	return parsed;
}

static NEVER_INLINE struct parsed_step *count_with_stack(const struct batch *batch,
							 struct parsed_step *from,
							 struct return_stack *stack,
							 uint32_t weight)
{
	const struct memo *memo = batch->memo;
	struct hitter hitter = {
		.stack = stack_cursor_of(stack),
		.effect_base = (uintptr_t)memo->effects - 2 * (uintptr_t)memo->steps,
		.mode = batch->mode,
		.weight = weight,
		.uses_stack = true,
	};
	struct parsed_step *stop = count(&hitter, batch, from);

	stack_cursor_store(&hitter.stack, stack);
	return stop;
}

struct parsed_step *count_hits(const struct batch *batch, struct parsed_step *from,
			       struct return_stack *stack, uint32_t weight)
{
	if (batch->mode & STEP_RETURN_STACK)
		return count_with_stack(batch, from, stack, weight);
	return count(&(struct hitter){ .mode = batch->mode, .weight = weight }, batch, from);
}
