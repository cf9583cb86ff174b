/* From the counts of blocks to ranges and branches. */
#include "base/sort.h"
#include "decoder/counts/step.h"

/* A block that has run, or an edge that leaves one, keyed for sorting by section and offset. */
struct entry {
	uint64_t place;
	uint32_t block;
	uint32_t jump; /* 1 + an index into the jumps; 0 for the block itself */
};

struct entries {
	ARRAY(struct entry) all;
};

static int compare_entries(const void *left, const void *right)
{
	return COMPARE(((const struct entry *)left)->place, ((const struct entry *)right)->place);
}

static bool add_entry(struct entries *entries, const struct blocks *blocks, size_t number,
		      size_t jump)
{
	const struct block *block = &blocks->all.items[number];

	return ARRAY_PUSH(&entries->all,
			  (struct entry){ (uint64_t)block->section << 32 | block->offset,
					  (uint32_t)number, (uint32_t)jump });
}

/* Sorting these small entries first leaves the large results in order, or very nearly. */
static bool list_entries(const struct block_counts *counts, const struct blocks *blocks,
			 struct entries *entries)
{
	for (size_t i = 0; i < counts->outcomes.count; i++) {
		const uint64_t *outcomes = counts->outcomes.items[i].counts;

		if ((outcomes[false] || outcomes[true]) && !add_entry(entries, blocks, i, 0))
			return false;
	}
	for (size_t i = 0; i < counts->jumps.entries.count; i++)
		if (!add_entry(entries, blocks, counts->jumps.entries.items[i].key[0], i + 1))
			return false;
	return sort_by_first_word(entries->all.items, entries->all.count, sizeof(struct entry),
				  compare_entries);
}

static bool put_block(struct binary_tally *part, const struct blocks *blocks,
		      const struct block *block, const struct outcomes *outcomes)
{
	uint64_t start = block_address(blocks, block);
	struct tw_range_count range = {
		.start = start,
		.last = start + block->size - block->last_size,
		.end = start + block->size,
		.count = outcomes->counts[false] + outcomes->counts[true],
		.not_taken = is_branch(block->waypoint) ? outcomes->counts[false] : 0,
		.instructions = block->instructions,
		.isa = block->isa,
	};

	if (!ARRAY_PUSH(&part->ranges, range))
		return false;
	if (block->waypoint != TW_WAYPOINT_DIRECT || block->next[true] < FIRST_BLOCK ||
	    !outcomes->counts[true])
		return true;
	return ARRAY_PUSH(&part->branches,
			  (struct tw_branch_count){
				  .from = range.last,
				  .to = range.last + (uint64_t)(int64_t)block->displacement,
				  .to_binary = part->binary,
				  .count = outcomes->counts[true],
			  });
}

static bool put_jump(struct binary_tally *part, const struct blocks *blocks,
		     const struct block *block, const struct table_entry *jump)
{
	/* Section 0 has no binary and no address, just as a target without code is reported. */
	const struct section *section = &blocks->sections.items[jump->key[1] >> 32];

	return ARRAY_PUSH(&part->branches, (struct tw_branch_count){
						   .from = block_address(blocks, block) +
							   block->size - block->last_size,
						   .to = section->address + (uint32_t)jump->key[1],
						   .to_binary = section->binary,
						   .count = jump->value,
					   });
}

static bool put_entries(const struct entries *entries, const struct block_counts *counts,
			const struct blocks *blocks, struct tally *tally)
{
	struct binary_tally *part = NULL;

	for (size_t i = 1; i < blocks->sections.count; i++)
		if (!tally_of(tally, blocks->sections.items[i].binary))
			return false;
	ARRAY_FOR(entry, &entries->all) {
		const struct block *block = &blocks->all.items[entry->block];
		const struct tw_binary *binary = blocks->sections.items[block->section].binary;

		if (!part || part->binary != binary)
			part = tally_of(tally, binary);
		if (entry->jump ? !put_jump(part, blocks, block,
					    &counts->jumps.entries.items[entry->jump - 1])
				: !put_block(part, blocks, block,
					     &counts->outcomes.items[entry->block]))
			return false;
	}
	return true;
}

enum tw_status block_counts_move(struct block_counts *counts, const struct blocks *blocks,
				 struct tally *tally)
{
	struct entries entries = { 0 };
	bool done = list_entries(counts, blocks, &entries) &&
		    put_entries(&entries, counts, blocks, tally);

	ARRAY_FREE(&entries.all);
	block_counts_free(counts);
	return done ? TW_OK : TW_ENOMEM;
}

void block_counts_free(struct block_counts *counts)
{
	ARRAY_FREE(&counts->outcomes);
	table_free(&counts->jumps);
}
