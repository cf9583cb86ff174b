/* From counts by block to counts by binary and ELF address. */
#ifndef DECODER_COUNTS_BLOCK_COUNTS_H
#define DECODER_COUNTS_BLOCK_COUNTS_H

#include "decoder/core/block_counts.h"
#include "decoder/counts/tally.h"

/* Moves the counts into a tally. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status block_counts_move(struct block_counts *counts, struct tally *tally);

#endif
