/* The counting path's counters: two for each block, and one for each edge that no link stands for.
 */
#ifndef DECODER_COUNTS_BLOCK_COUNTS_H
#define DECODER_COUNTS_BLOCK_COUNTS_H

#include "decoder/counts/tally.h"
#include "disasm/blocks.h"

/*
 * A path is a list of words. One for an atom is twice its block's number, plus 1 for E. A jump has
 * three: this flag and the block, then the section and the offset that it leads to.
 */
#define PATH_JUMP UINT32_C(0x80000000)

enum {
	PATH_JUMP_LENGTH = 3
};

/* All zeros but for blocks is none. When memory runs out, that is noted in the blocks. */
struct block_counts {
	struct blocks *blocks;
	ARRAY(uint64_t) outcomes;
	struct table jumps; /* a block, and the section and offset that it left for, to a count */
};

static inline uint32_t counter_of_outcome(uint32_t block, bool taken)
{
	return 2 * block + taken;
}

/* Writes the words for a jump from a block to an address, and returns their end. */
uint32_t *path_put_jump(uint32_t *words, struct blocks *blocks, uint32_t block, uint32_t scope,
			uint64_t address);

/* Counts everything on a path. */
void block_counts_add(struct block_counts *counts, const uint32_t *path, size_t length,
		      uint64_t count);

/* Moves the counts into a tally. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status block_counts_move(struct block_counts *counts, struct tally *tally);

void block_counts_free(struct block_counts *counts);

#endif
