/*
 * A batch: the steps of one window of trace, parsed before any is looked up. Unless it follows an
 * open one, a step's key comes from the trace alone, so its slot can be fetched well in advance.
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

/* Each starts at the end of the one before. */
struct parsed_step {
	uint64_t atoms;
	uint64_t end;  /* an open step's is a guess, until it has been counted */
	uint32_t slot; /* in the memo */
	uint32_t at;   /* in the window */
};

/* So many steps past the last can be read, for prefetching. Their slots are old ones. */
enum {
	BATCH_LOOK_AHEAD = 8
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

	/* The first has only an end. The one at end has only flags, and where parsing stopped. */
	struct parsed_step steps[1 + PLAN_SIZE + 1 + BATCH_LOOK_AHEAD];
	struct parsed_step *end;
	struct parsed_step *open[PLAN_SIZE];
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

static ALWAYS_INLINE struct parsed_step *batch_first(struct batch *batch)
{
	return batch->steps + 1;
}

/* Gives an open step with no end the one that a kept step has, and the next its flag and slot. */
static ALWAYS_INLINE void parsed_step_link(struct parsed_step *open, const struct step *kept,
					   struct memo_hash hash)
{
	struct parsed_step *next = open + 1;
	uint64_t flag = kept->atoms & STEP_ENDS_AFTER_BRANCH;
	uint64_t end = kept->end;

	next->slot = (uint32_t)memo_slot(hash, end, next->atoms & STEP_PACKETS, next->end);
	next->atoms |= flag / (STEP_ENDS_AFTER_BRANCH / STEP_AFTER_BRANCH);
	open->atoms |= flag;
	open->end = end;
}

/* The same, in place of a guess. */
void parsed_step_relink(struct parsed_step *open, const struct step *kept, struct memo_hash hash);

/* Moves a stance on to a step, once those before it have been counted. */
void batch_stance(const struct batch *batch, const struct parsed_step *step, struct stance *stance);

#endif
