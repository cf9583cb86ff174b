#include "decoder/core/block_counts.h"

static void add_jump(struct block_counts *counts, const uint32_t *words, uint64_t count)
{
	uint64_t *sum = table_put(&counts->jumps, words[0] ^ PATH_JUMP,
				  (uint64_t)words[1] << 32 | words[2]);

	if (sum)
		*sum = count_sum(!counts->saturates, *sum, count);
	else
		counts->blocks->out_of_memory = true;
}

bool block_counts_cover(struct block_counts *counts)
{
	size_t fresh = 2 * counts->blocks->all.count - counts->outcomes.count;

	if (!fresh)
		return true;
	if (!ARRAY_RESERVE(&counts->outcomes, fresh))
		return false;
	memset(counts->outcomes.items + counts->outcomes.count, 0, fresh * sizeof(uint64_t));
	counts->outcomes.count += fresh;
	return true;
}

void block_counts_add(struct block_counts *counts, const uint32_t *path, size_t length,
		      uint64_t count)
{
	const bool wraps = !counts->saturates;

	if (!block_counts_cover(counts)) {
		counts->blocks->out_of_memory = true;
		return;
	}
	for (size_t at = 0; at < length;) {
		if (path[at] & PATH_JUMP) {
			add_jump(counts, path + at, count);
			at += PATH_JUMP_LENGTH;
		} else {
			uint64_t *sum = &counts->outcomes.items[path[at++]];

			*sum = count_sum(wraps, *sum, count);
		}
	}
}

void block_counts_free(struct block_counts *counts)
{
	ARRAY_FREE(&counts->outcomes);
	table_free(&counts->jumps);
}
