#include "decoder/history/skim.h"

#include "decoder/etm/atoms.h"

static bool atoms_go_straight_to_code(const struct flow *flow)
{
	const struct follower *follower = &flow->follower;
	const struct blocks *blocks = &follower->workspace->blocks;

	return follower->state.whereabouts == AT_POSITION && follower->block >= FIRST_BLOCK &&
	       follower_knows_context(follower) && flow_is_plain(flow) && !flow->queue.depth &&
	       flow->state.parser.sync == PARSER_ALIGNED &&
	       blocks_links_hold(blocks, &blocks->all.items[follower->block],
				 follower->state.position);
}

/* The block after a packet's atoms, or NO_BLOCK if one of them needs the follower. */
static uint32_t follow_links(const struct block *blocks, uint32_t number, uint32_t atoms,
			     uint8_t unwanted_flags, uint64_t *instructions)
{
	for (; atoms != ATOMS_NONE; atoms >>= 1) {
		const struct block *block = &blocks[number];

		number = block->next[atoms & 1];
		if (UNLIKELY(number < FIRST_BLOCK || block->branch_flags & unwanted_flags))
			return NO_BLOCK;
		*instructions += block->instructions;
	}
	return number;
}

uint64_t skim_atoms(struct flow *flow, struct lane *lane)
{
	struct follower *follower = &flow->follower;
	const struct block *blocks = follower->workspace->blocks.all.items;
	uint8_t unwanted_flags =
		TW_BRANCH_EXCHANGE | (follower->config.return_stack ? TW_BRANCH_CALL : 0);
	uint32_t block = follower->block;
	uint64_t total = 0;
	uint32_t at = lane->at;

	if (!atoms_go_straight_to_code(flow))
		return 0;
	for (; at < lane->size && lane->bytes[at] >= ETM_ATOM; at++) {
		uint64_t instructions = 0;
		uint32_t next = follow_links(blocks, block, atoms_of_header(lane->bytes[at]),
					     unwanted_flags, &instructions);

		if (next == NO_BLOCK)
			break;
		block = next;
		total += instructions;
	}
	/* Links stay inside one section. */
	follower->state.position += (uint64_t)blocks[block].offset - blocks[follower->block].offset;
	follower->block = block;
	lane->at = at;
	return total;
}
