#include "analysis/counts/block_counts.h"

/* The part has room. */
static void put_block(struct count_part *part, struct block_counts *counts, uint32_t number)
{
	const struct block *block = &counts->blocks->all.items[number];
	uint64_t *outcomes = &counts->outcomes.items[counter_of_outcome(number, false)];
	uint64_t start = block_address(counts->blocks, block);
	uint64_t last = start + block->size - block->last_size;

	if (!(outcomes[false] | outcomes[true]))
		return;
	part->ranges.items[part->ranges.count++] = (struct tw_range_count){
		.start = start,
		.last = last,
		.end = start + block->size,
		.count = count_sum(!counts->saturates, outcomes[false], outcomes[true]),
		.not_taken = is_branch(block->waypoint) ? outcomes[false] : 0,
		.instructions = block->instructions,
		.isa = block->isa,
	};
	part->branches.items[part->branches.count] = (struct tw_branch_count){
		.from = last,
		.to = last + (uint64_t)(int64_t)block->displacement,
		.to_binary = part->binary,
		.count = outcomes[true],
	};
	part->branches.count += (size_t)(block->waypoint == TW_WAYPOINT_DIRECT) &
				(block->next[true] >= FIRST_BLOCK) & (outcomes[true] != 0);
	outcomes[false] = outcomes[true] = 0;
}

/* The jumps of each block, as lists. Both arrays hold 1 + an index into the table's entries. */
struct jump_lists {
	uint32_t *first; /* by block */
	uint32_t *next;
};

static void list_jumps(const struct jump_lists *lists, const struct table *jumps)
{
	for (uint32_t i = 0; i < jumps->entries.count; i++) {
		uint32_t *first = &lists->first[jumps->entries.items[i].key[0]];

		lists->next[i] = *first;
		*first = i + 1;
	}
}

/* The part has room. */
static void put_jump(struct count_part *part, const struct blocks *blocks, struct table_entry *jump)
{
	const struct block *block = &blocks->all.items[jump->key[0]];
	/* Section 0 has no binary and no address, just as a target without code is reported. */
	const struct code_section *target = &blocks->sections.items[jump->key[1] >> 32];

	part->branches.items[part->branches.count] = (struct tw_branch_count){
		.from = block_address(blocks, block) + block->size - block->last_size,
		.to = target->address + (uint32_t)jump->key[1],
		.to_binary = target->binary,
		.count = jump->value,
	};
	part->branches.count += jump->value != 0;
	jump->value = 0;
}

/* Its blocks go in order, so that the large results need next to no sorting. */
static bool put_section(struct block_counts *counts, uint32_t number, uint32_t *firsts,
			const struct jump_lists *jumps, struct count_table *table)
{
	enum {
		AHEAD = 12
	};
	const struct blocks *blocks = counts->blocks;
	const struct code_section *section = &blocks->sections.items[number];
	struct count_part *part = count_table_part(table, section->binary);
	size_t count = blocks_list_buckets(blocks, number, firsts);

	if (!part || !ARRAY_RESERVE(&part->ranges, section->block_count) ||
	    !ARRAY_RESERVE(&part->branches, section->block_count))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint32_t later = firsts[MIN(i + AHEAD, count - 1)];
		uint32_t jump = jumps->first[firsts[MIN(i + AHEAD / 2, count - 1)]];

		__builtin_prefetch(&blocks->all.items[later]);
		__builtin_prefetch(&counts->outcomes.items[counter_of_outcome(later, false)]);
		__builtin_prefetch(&jumps->first[later]);
		if (jump)
			__builtin_prefetch(&counts->jumps.entries.items[jump - 1]);
		for (uint32_t block = firsts[i]; block;
		     block = blocks->all.items[block].neighbour) {
			if (!ARRAY_RESERVE(&part->branches, 1))
				return false;
			put_block(part, counts, block);
			for (jump = jumps->first[block]; jump; jump = jumps->next[jump - 1]) {
				if (!ARRAY_RESERVE(&part->branches, 1))
					return false;
				put_jump(part, blocks, &counts->jumps.entries.items[jump - 1]);
			}
		}
	}
	return true;
}

enum tw_status block_counts_move(struct block_counts *counts, struct count_table *table)
{
	const struct blocks *blocks = counts->blocks;
	uint32_t *firsts =
		calloc(2 * blocks->all.count + counts->jumps.entries.count, sizeof(*firsts));
	bool done = firsts && block_counts_cover(counts);

	if (done) {
		const struct jump_lists jumps = { firsts + blocks->all.count,
						  firsts + 2 * blocks->all.count };

		list_jumps(&jumps, &counts->jumps);
		for (uint32_t section = 1; done && section < blocks->sections.count; section++)
			done = put_section(counts, section, firsts, &jumps, table);
	}
	free(firsts);
	return done ? TW_OK : TW_ENOMEM;
}
