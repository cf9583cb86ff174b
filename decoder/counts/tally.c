#include "decoder/counts/tally.h"

struct binary_tally *tally_of(struct tally *tally, const struct tw_binary *binary)
{
	uint64_t *number = table_put(&tally->binary_index, (uintptr_t)binary, 0);

	tally->settled = false;
	if (!number)
		return NULL;
	if (!*number) {
		if (!ARRAY_PUSH(&tally->binaries, (struct binary_tally){ .binary = binary }))
			return NULL;
		*number = tally->binaries.count;
	}
	return &tally->binaries.items[*number - 1];
}

/* Its key leaves these out, or may cut them short. */
static bool is_same_range(const struct tw_range_count *a, const struct tw_range_count *b)
{
	return a->end == b->end && a->last == b->last && a->instructions == b->instructions;
}

enum tw_status tally_add_range(struct tally *tally, const struct tw_binary *binary,
			       const struct tw_range_count *range)
{
	struct binary_tally *part = tally_of(tally, binary);

	if (!part)
		return TW_ENOMEM;

	uint64_t part_index = (uint64_t)(part - tally->binaries.items);
	uint64_t *number =
		table_put(&tally->range_index, range->start,
			  (range->end - range->start) << 32 | part_index << 2 | range->isa);

	if (number && *number - 1 < part->ranges.count &&
	    is_same_range(&part->ranges.items[*number - 1], range)) {
		range_count_add(&part->ranges.items[*number - 1], range, tally->wraps);
		return TW_OK;
	}
	if (!number || !ARRAY_PUSH(&part->ranges, *range))
		return TW_ENOMEM;
	*number = part->ranges.count;
	return TW_OK;
}

/* A number for an address in a binary, so that a branch's key has two words. 0: out of memory. */
static uint64_t place_number(struct tally *tally, const struct tw_binary *binary, uint64_t address)
{
	uint64_t *number = table_put(&tally->place_index, (uintptr_t)binary, address);

	if (number && !*number && (!binary || tally_of(tally, binary)))
		*number = tally->place_index.entries.count;
	return number ? *number : 0;
}

enum tw_status tally_add_branch(struct tally *tally, const struct tw_binary *binary,
				const struct tw_branch_count *branch)
{
	uint64_t target = place_number(tally, branch->to_binary, branch->to);
	struct binary_tally *part = target ? tally_of(tally, binary) : NULL;

	if (!part)
		return TW_ENOMEM;

	uint64_t part_index = (uint64_t)(part - tally->binaries.items);
	uint64_t *number = table_put(&tally->branch_index, branch->from, target << 32 | part_index);

	if (number && *number - 1 < part->branches.count) {
		branch_count_add(&part->branches.items[*number - 1], branch, tally->wraps);
		return TW_OK;
	}
	if (!number || !ARRAY_PUSH(&part->branches, *branch))
		return TW_ENOMEM;
	*number = part->branches.count;
	return TW_OK;
}

enum tw_status binary_tally_append(struct binary_tally *to, const struct binary_tally *from)
{
	if (!ARRAY_RESERVE(&to->ranges, from->ranges.count) ||
	    !ARRAY_RESERVE(&to->branches, from->branches.count))
		return TW_ENOMEM;
	ARRAY_FOR(range, &from->ranges)
		to->ranges.items[to->ranges.count++] = *range;
	ARRAY_FOR(branch, &from->branches)
		to->branches.items[to->branches.count++] = *branch;
	return TW_OK;
}

enum tw_status binary_tally_move(struct binary_tally *to, struct binary_tally *from)
{
	if (!to->ranges.count && !to->branches.count) {
		struct binary_tally empty = *to;

		*to = *from;
		to->binary = empty.binary;
		empty.binary = from->binary;
		*from = empty;
		return TW_OK;
	}
	TRY(binary_tally_append(to, from));
	binary_tally_free(from);
	return TW_OK;
}

void binary_tally_free(struct binary_tally *part)
{
	ARRAY_FREE(&part->ranges);
	ARRAY_FREE(&part->branches);
}

void tally_free(struct tally *tally)
{
	ARRAY_FOR(part, &tally->binaries)
		binary_tally_free(part);
	ARRAY_FREE(&tally->binaries);
	table_free(&tally->binary_index);
	table_free(&tally->range_index);
	table_free(&tally->place_index);
	table_free(&tally->branch_index);
}
