/* Counts the steps of a batch for as long as the memo has each at hand. */
#ifndef DECODER_COUNTS_HITS_H
#define DECODER_COUNTS_HITS_H

#include "decoder/counts/batch.h"

/* From a step's number on, adds weight for each and works the stack. Returns where it stopped. */
size_t count_hits(const struct batch *batch, const struct memo *memo, size_t number,
		  struct return_stack *stack, uint32_t weight);

#endif
