/* Counts by block: two counters for each, and one for each edge that no link stands for. */
#ifndef DECODER_CORE_BLOCK_COUNTS_H
#define DECODER_CORE_BLOCK_COUNTS_H

#include "decoder/core/flow_op.h"

/*
 * A path is a list of words. One for an atom is twice its block's number, plus 1 for E. A jump has
 * three: this flag and the block, then the section and the offset that it leads to.
 */
#define PATH_JUMP UINT32_C(0x80000000)

enum {
	PATH_JUMP_LENGTH = 3,
	/* A segment whose every atom has a jump, after a jump that was due. */
	MAX_PATH_LENGTH =
		MAX_SEGMENT_PACKETS * MAX_PACKET_ATOMS * (1 + PATH_JUMP_LENGTH) + PATH_JUMP_LENGTH,
};

/* All zeros but for blocks is none. When memory runs out, that is noted in the blocks. */
struct block_counts {
	struct blocks *blocks;
	ARRAY(uint64_t) outcomes;
	struct table jumps; /* a block, and the section and offset that it left for, to a count */
	bool saturates;	    /* otherwise sums wrap, so that a negative count takes one back */
};

static inline uint32_t counter_of_outcome(uint32_t block, bool taken)
{
	return 2 * block + taken;
}

/* Gives counters to the blocks that lack them. False if memory ran out. */
MUST_CHECK bool block_counts_cover(struct block_counts *counts);

/* Counts everything on a path. */
void block_counts_add(struct block_counts *counts, const uint32_t *path, size_t length,
		      uint64_t count);

void block_counts_free(struct block_counts *counts);

#endif
