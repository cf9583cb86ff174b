/*
 * A batch: the steps of one window of trace, parsed before any is looked up. A step's key needs
 * nothing of the code or of the memo, so its cache line is on its way long before it is wanted.
 */
#ifndef DECODER_COUNTS_BATCH_H
#define DECODER_COUNTS_BATCH_H

#include "decoder/counts/memo.h"
#include "decoder/counts/plan.h"

/* All but the return stack that decides what the next steps mean. */
struct stance {
	uint64_t position;
	uint64_t history[ETM_ADDRESS_HISTORY]; /* as the parser's */
	uint32_t mode;
	uint32_t after_branch; /* 1 or 0, as STEP_AFTER_BRANCH */
};

/* So many slots past the last step are valid, if of no use, for prefetching. */
enum {
	BATCH_LOOK_AHEAD = 6
};

/* All in one struct, so that the loops need one register for it. */
struct batch {
	struct plan plan;
	struct address_forms forms;
	uint64_t atom_masks[MAX_STEP_ATOM_PACKETS + 1];
	const uint8_t *bytes; /* the window; NULL if there is no plan */
	size_t size;	      /* no step begins here or later */
	bool use_avx2;	      /* and BMI2 */

	const struct memo *memo;
	struct memo_hash hash;
	uint32_t mode; /* of all its steps */
	size_t count;

	/* By the number of a step. The one past the last has a start, flags and an index. */
	uint64_t starts[PLAN_SIZE + 2]; /* each ends where the next starts */
	uint64_t atoms[PLAN_SIZE + 1];
	uint16_t indexes[PLAN_SIZE + 1];	      /* in the window */
	uint32_t slots[PLAN_SIZE + BATCH_LOOK_AHEAD]; /* in the memo */

	uint16_t open[PLAN_SIZE]; /* the numbers of the open steps, whose ends are guesses */
	size_t open_count;
	uint64_t
		history[ETM_ADDRESS_HISTORY + PLAN_SIZE]; /* oldest first; then the addresses met */
};

void batch_init(struct batch *batch, bool portable);

/* Makes a plan of the window that begins at bytes, of up to PLAN_SIZE. */
void batch_plan(struct batch *batch, const uint8_t *bytes, size_t size);

/* Parses steps from an index to the end of the window, or to a packet that is no part of one. */
void batch_parse(struct batch *batch, const struct memo *memo, const struct stance *stance,
		 size_t at);

/* Gives an open step the end that another has, and the next step the slot that follows from it. */
static ALWAYS_INLINE void batch_link(struct batch *batch, size_t number, const struct step *like)
{
	uint64_t *atoms = batch->atoms + number;
	uint64_t flag = like->atoms & STEP_ENDS_AFTER_BRANCH;
	uint64_t end = like->end;

	atoms[0] = (atoms[0] & ~STEP_ENDS_AFTER_BRANCH) | flag;
	atoms[1] = (atoms[1] & ~STEP_AFTER_BRANCH) | FIELD_PREP(STEP_AFTER_BRANCH, flag != 0);
	batch->starts[number + 1] = end;
	batch->slots[number + 1] =
		(uint32_t)memo_slot_of_any(batch->hash, end, atoms[1], batch->starts[number + 2]);
}

/* The stance before a step, once those before it have been counted. */
void batch_stance(const struct batch *batch, size_t number, struct stance *stance);

#endif
