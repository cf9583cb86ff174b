#include "decoder/counts/block_counts.h"

#include "base/pages.h"
#include "base/sort.h"

uint32_t *path_put_jump(uint32_t *words, struct blocks *blocks, uint32_t block, uint32_t scope,
			uint64_t address)
{
	const struct region *region = blocks_region(blocks, scope, address);

	words[0] = PATH_JUMP | block;
	words[1] = region->section;
	words[2] = region->section ? (uint32_t)(address - region->start) : 0;
	return words + PATH_JUMP_LENGTH;
}

static void add_jump(struct block_counts *counts, const uint32_t *words, uint64_t count)
{
	uint64_t *sum = table_put(&counts->jumps, words[0] ^ PATH_JUMP,
				  (uint64_t)words[1] << 32 | words[2]);

	if (sum)
		*sum += count;
	else
		counts->blocks->out_of_memory = true;
}

void block_counts_add(struct block_counts *counts, const uint32_t *path, size_t length,
		      uint64_t count)
{
	size_t fresh = 2 * counts->blocks->all.count - counts->outcomes.count;

	if (fresh && !ARRAY_RESERVE(&counts->outcomes, fresh)) {
		counts->blocks->out_of_memory = true;
		return;
	}
	if (fresh)
		memset(counts->outcomes.items + counts->outcomes.count, 0,
		       fresh * sizeof(uint64_t));
	counts->outcomes.count += fresh;
	for (size_t at = 0; at < length;) {
		if (path[at] & PATH_JUMP) {
			add_jump(counts, path + at, count);
			at += PATH_JUMP_LENGTH;
		} else {
			counts->outcomes.items[path[at++]] += count;
		}
	}
}

/* A block that has run, or a jump from one, keyed for sorting by section and offset. */
struct entry {
	uint64_t place;
	uint32_t block;
	uint32_t jump; /* 1 + an index into the jumps; 0 for the block itself */
};

static struct entry entry_of(const struct blocks *blocks, size_t number, size_t jump)
{
	const struct block *block = &blocks->all.items[number];

	return (struct entry){ (uint64_t)block->section << 32 | block->offset, (uint32_t)number,
			       (uint32_t)jump };
}

/* Returns how many there are. */
static size_t list_entries(const struct block_counts *counts, struct entry *entries)
{
	size_t count = 0;

	for (size_t i = 0; i < counts->outcomes.count; i += 2)
		if (counts->outcomes.items[i] | counts->outcomes.items[i + 1])
			entries[count++] = entry_of(counts->blocks, i / 2, 0);
	for (size_t i = 0; i < counts->jumps.entries.count; i++)
		if (counts->jumps.entries.items[i].value)
			entries[count++] = entry_of(counts->blocks,
						    counts->jumps.entries.items[i].key[0], i + 1);
	return count;
}

/* These two find room in the part. */
static void put_block(struct binary_tally *part, struct block_counts *counts, uint32_t number)
{
	const struct block *block = &counts->blocks->all.items[number];
	uint64_t *outcomes = &counts->outcomes.items[counter_of_outcome(number, false)];
	uint64_t start = block_address(counts->blocks, block);
	uint64_t last = start + block->size - block->last_size;

	part->ranges.items[part->ranges.count++] = (struct tw_range_count){
		.start = start,
		.last = last,
		.end = start + block->size,
		.count = outcomes[false] + outcomes[true],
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

static void put_jump(struct binary_tally *part, const struct blocks *blocks,
		     struct table_entry *jump)
{
	const struct block *block = &blocks->all.items[jump->key[0]];
	/* Section 0 has no binary and no address, just as a target without code is reported. */
	const struct section *section = &blocks->sections.items[jump->key[1] >> 32];

	part->branches.items[part->branches.count++] = (struct tw_branch_count){
		.from = block_address(blocks, block) + block->size - block->last_size,
		.to = section->address + (uint32_t)jump->key[1],
		.to_binary = section->binary,
		.count = jump->value,
	};
	jump->value = 0;
}

/* Puts the entries of one section, and returns the first of the next. NULL if memory ran out. */
static const struct entry *put_section(struct block_counts *counts, const struct entry *entry,
				       const struct entry *end, struct tally *tally)
{
	enum {
		AHEAD = 16
	};
	uint64_t section = entry->place >> 32;
	struct binary_tally *part = tally_of(tally, counts->blocks->sections.items[section].binary);
	size_t count = 0;

	while (entry + count < end && entry[count].place >> 32 == section)
		count++;
	if (!part || !ARRAY_RESERVE(&part->ranges, count) || !ARRAY_RESERVE(&part->branches, count))
		return NULL;
	for (; count; count--, entry++) {
		uint32_t later = entry[MIN(AHEAD, count - 1)].block;

		__builtin_prefetch(&counts->blocks->all.items[later]);
		__builtin_prefetch(&counts->outcomes.items[counter_of_outcome(later, false)]);
		if (entry->jump)
			put_jump(part, counts->blocks,
				 &counts->jumps.entries.items[entry->jump - 1]);
		else
			put_block(part, counts, entry->block);
	}
	return entry;
}

/* Sorting these small entries first leaves the large results in order, or very nearly. */
static bool put_entries(struct block_counts *counts, struct entry *entries, struct tally *tally)
{
	size_t count = list_entries(counts, entries);
	const struct entry *next = entries;

	for (size_t i = 1; i < counts->blocks->sections.count; i++)
		if (!tally_of(tally, counts->blocks->sections.items[i].binary))
			return false;
	if (!sort_by_first_word(entries, count, sizeof(*entries), NULL))
		return false;
	while (next && next < entries + count)
		next = put_section(counts, next, entries + count, tally);
	return next;
}

enum tw_status block_counts_move(struct block_counts *counts, struct tally *tally)
{
	size_t most = counts->outcomes.count / 2 + counts->jumps.entries.count;
	struct entry *entries = pages_alloc((most + 1) * sizeof(*entries));
	bool done = entries && put_entries(counts, entries, tally);

	free(entries);
	return done ? TW_OK : TW_ENOMEM;
}

void block_counts_free(struct block_counts *counts)
{
	ARRAY_FREE(&counts->outcomes);
	table_free(&counts->jumps);
}
