/* Counts the steps of a batch for as long as the memo has each at hand. */
#ifndef DECODER_COUNTS_HITS_H
#define DECODER_COUNTS_HITS_H

#include "decoder/counts/batch.h"

/* From a step on, adds weight for each and works the stack. Returns the one that it stopped at. */
struct parsed_step *count_hits(const struct batch *batch, struct parsed_step *from,
			       struct return_stack *stack, uint32_t weight);

#endif
