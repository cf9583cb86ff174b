#include "decoder/counts/stepper.h"

void stepper_begin(struct stepper *stepper, const struct stance *stance, size_t at)
{
	memo_grow_if_crowded(&stepper->memo);
	batch_parse(&stepper->batch, &stepper->memo, stance, at);
	stepper->next = batch_first(&stepper->batch);
}

/* Takes the next step, wherever the memo has it or if it lacks it. NULL if it cannot. */
static ALWAYS_INLINE const struct step *take_slowly(struct stepper *stepper,
						    const struct pace *pace)
{
	struct step step = stepper_peek(stepper, pace->weight);
	const struct step *followed = memo_count(&stepper->memo, &step, pace->stack);

	if (!followed)
		return NULL;
	if (step.atoms & STEP_OPEN)
		parsed_step_relink(stepper->next, followed, stepper->batch.hash);
	stepper->next++;
	return followed;
}

bool stepper_count(struct stepper *stepper, const struct pace *pace)
{
	do {
		stepper->next =
			count_hits(&stepper->batch, stepper->next, pace->stack, pace->weight);
		if (stepper->next == stepper->batch.end)
			return true;
	} while (take_slowly(stepper, pace));
	return false;
}

bool stepper_count_with_reach(struct stepper *stepper, const struct pace *pace,
			      struct stack_reach *reach)
{
	if (!(stepper->batch.mode & STEP_RETURN_STACK))
		return stepper_count(stepper, pace);
	while (stepper->next < stepper->batch.end) {
		const struct step *step = take_slowly(stepper, pace);

		if (!step)
			return false;
		stack_reach_add(reach, memo_effect(&stepper->memo, step));
	}
	return true;
}
