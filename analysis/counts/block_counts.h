/* From counts by block to counts by binary and ELF address. */
#ifndef ANALYSIS_COUNTS_BLOCK_COUNTS_H
#define ANALYSIS_COUNTS_BLOCK_COUNTS_H

#include "analysis/counts/count_table.h"
#include "decoder/core/block_counts.h"

/* Moves the counts into a table. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status block_counts_move(struct block_counts *counts, struct count_table *table);

#endif
