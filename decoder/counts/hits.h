/* Counts the steps of a batch for as long as the memo has each in its first place. */
#ifndef DECODER_COUNTS_HITS_H
#define DECODER_COUNTS_HITS_H

#include "decoder/counts/batch.h"

/* How far counting has got. */
struct footing {
	uint64_t position;
	uint32_t mode;		      /* of the next step */
	size_t closed;		      /* the number of the next closed step */
	const struct open_step *open; /* the next open one */
};

/* Is the next step an open one? If it is the one that marks the end, the batch is done. */
static inline bool is_at_open_step(const struct footing *footing)
{
	return footing->closed == footing->open->before;
}

/* Moves on past a step, which is as the memo has it. */
static ALWAYS_INLINE void pass_open_step(struct footing *footing, const struct step *step)
{
	footing->position = step->end;
	footing->mode = (uint32_t)((footing->mode & ~STEP_AFTER_BRANCH) |
				   FIELD_GET(STEP_ENDS_AFTER_BRANCH, step->mode));
	footing->open++;
}

static ALWAYS_INLINE void pass_closed_step(struct footing *footing, uint64_t address)
{
	footing->position = address;
	footing->mode &= (uint32_t)~STEP_AFTER_BRANCH;
	footing->closed++;
}

/*
 * Adds weight for each step, and works the stack. Returns the first place of the step that it
 * stopped at, or NULL at the end of the batch.
 */
struct step *count_hits(struct batch *batch, const struct memo *memo, struct footing *footing,
			struct return_stack *stack, uint32_t weight);

#endif
