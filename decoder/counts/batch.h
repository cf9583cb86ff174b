/*
 * A batch: the steps of one window of trace, parsed before any is looked up. A step's key needs
 * nothing of the code or of the memo, so its cache line is on its way long before it is wanted.
 */
#ifndef DECODER_COUNTS_BATCH_H
#define DECODER_COUNTS_BATCH_H

#include "decoder/counts/memo.h"
#include "decoder/counts/plan.h"
#include "decoder/etm/parser.h"

struct open_step {
	uint64_t atoms;
	uint32_t before; /* the number of the closed step that comes next */
	uint16_t at;
	uint16_t size;
};

/* So many places past the last step are valid, if of no use, for prefetching. */
enum {
	BATCH_LOOK_AHEAD = 6
};

/* All in one struct, so that the loops need one register for it. */
struct batch {
	struct plan plan;
	struct address_forms forms;
	uint64_t atom_masks[MAX_STEP_ATOM_PACKETS + 1];
	const uint8_t *bytes; /* the window; NULL if there is no plan */
	bool use_avx2;	      /* and BMI2 */

	/* Closed steps, which end in an address, by number. */
	uint64_t history[ETM_ADDRESS_HISTORY + PLAN_SIZE]; /* oldest first; then their addresses */
	uint64_t atoms[PLAN_SIZE];
	struct step *places[PLAN_SIZE + BATCH_LOOK_AHEAD]; /* in the memo, if each begins at the
							      address before it */

	struct open_step open[PLAN_SIZE + 1]; /* one more marks the end */
	size_t open_count;
	size_t first; /* where in the window the steps begin */
};

void batch_init(struct batch *batch, bool portable);

/* Makes a plan of the window that begins at bytes. */
void batch_plan(struct batch *batch, const uint8_t *bytes);

/* What a batch is parsed under. */
struct batch_request {
	const struct memo *memo;
	const struct etm_config *config;
	const struct parser *parser;
	uint32_t mode;
	size_t at;
	size_t end; /* no step begins here or later */
};

/* Parses steps up to the end, or to a packet that is no part of one, and returns where that is. */
size_t batch_parse(struct batch *batch, const struct batch_request *request);

static ALWAYS_INLINE uint64_t *batch_addresses(struct batch *batch)
{
	return batch->history + ETM_ADDRESS_HISTORY;
}

/* Where in the window a closed step begins. */
size_t batch_locate(const struct batch *batch, size_t number);

#endif
