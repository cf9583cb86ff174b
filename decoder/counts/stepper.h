/* Takes a window of trace step by step: parses it into a batch, and counts that in the memo. */
#ifndef DECODER_COUNTS_STEPPER_H
#define DECODER_COUNTS_STEPPER_H

#include "decoder/counts/hits.h"

/* What steps change, and what each counts for. */
struct pace {
	struct stance stance;
	struct return_stack *stack;
	uint32_t weight;
};

struct stepper {
	struct batch batch;
	struct memo memo;
	struct parsed_step *next; /* to be counted */
};

/* Parses the steps of the batch's window from at on. */
void stepper_begin(struct stepper *stepper, const struct stance *stance, size_t at);

/* Counts them. False if it stops before one that needs the general path; it can then go on. */
bool stepper_count(struct stepper *stepper, const struct pace *pace);

/* The same, but slower, and it notes how far the return stack moves. */
bool stepper_count_with_reach(struct stepper *stepper, const struct pace *pace,
			      struct stack_reach *reach);

/* The next step, to be counted for weight. */
static ALWAYS_INLINE struct step stepper_peek(const struct stepper *stepper, uint32_t weight)
{
	const struct parsed_step *next = stepper->next;

	return (struct step){ next[-1].end, next->atoms & ~STEP_ENDS_AFTER_BRANCH, next->end,
			      stepper->batch.mode, weight };
}

/* Where in the window that step begins. */
static inline size_t stepper_locate(const struct stepper *stepper)
{
	return stepper->next->at;
}

/* Moves a stance on to there. */
static inline void stepper_end(const struct stepper *stepper, struct stance *stance)
{
	batch_stance(&stepper->batch, stepper->next, stance);
}

#endif
