#include "analysis/counts/count_table.h"

struct count_part *count_table_part(struct count_table *table, const struct tw_binary *binary)
{
	const size_t number =
		TABLE_NUMBER(&table->binary_index, (uintptr_t)binary, 0, &table->binaries,
			     (struct count_part){ .binary = binary });

	table->is_sorted = false;
	return number ? &table->binaries.items[number - 1] : NULL;
}

/* Its key leaves these out, or may cut them short. */
static bool is_same_range(const struct tw_range_count *a, const struct tw_range_count *b)
{
	return a->end == b->end && a->last == b->last && a->instructions == b->instructions;
}

enum tw_status count_table_add_range(struct count_table *table, const struct tw_binary *binary,
				     const struct tw_range_count *range)
{
	struct count_part *part = count_table_part(table, binary);

	if (!part)
		return TW_ENOMEM;

	uint64_t part_index = (uint64_t)(part - table->binaries.items);
	uint64_t *number =
		table_put(&table->range_index, range->start,
			  (range->end - range->start) << 32 | part_index << 2 | range->isa);

	if (number && *number - 1 < part->ranges.count &&
	    is_same_range(&part->ranges.items[*number - 1], range)) {
		range_count_add(&part->ranges.items[*number - 1], range, table->wraps);
		return TW_OK;
	}
	if (!number || !ARRAY_PUSH(&part->ranges, *range))
		return TW_ENOMEM;
	*number = part->ranges.count;
	return TW_OK;
}

/* A number for an address in a binary, so that a branch's key has two words. 0: out of memory. */
static uint64_t place_number(struct count_table *table, const struct tw_binary *binary,
			     uint64_t address)
{
	uint64_t *number = table_put(&table->place_index, (uintptr_t)binary, address);

	if (number && !*number && (!binary || count_table_part(table, binary)))
		*number = table->place_index.entries.count;
	return number ? *number : 0;
}

enum tw_status count_table_add_branch(struct count_table *table, const struct tw_binary *binary,
				      const struct tw_branch_count *branch)
{
	uint64_t target = place_number(table, branch->to_binary, branch->to);
	struct count_part *part = target ? count_table_part(table, binary) : NULL;

	if (!part)
		return TW_ENOMEM;

	uint64_t part_index = (uint64_t)(part - table->binaries.items);
	uint64_t *number = table_put(&table->branch_index, branch->from, target << 32 | part_index);

	if (number && *number - 1 < part->branches.count) {
		branch_count_add(&part->branches.items[*number - 1], branch, table->wraps);
		return TW_OK;
	}
	if (!number || !ARRAY_PUSH(&part->branches, *branch))
		return TW_ENOMEM;
	*number = part->branches.count;
	return TW_OK;
}

enum tw_status count_part_append(struct count_part *to, const struct count_part *from)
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

enum tw_status count_part_move(struct count_part *to, struct count_part *from)
{
	if (!to->ranges.count && !to->branches.count) {
		count_part_free(to);
		to->ranges = from->ranges;
		to->branches = from->branches;
		*from = (struct count_part){ .binary = from->binary };
		return TW_OK;
	}
	TRY(count_part_append(to, from));
	count_part_free(from);
	return TW_OK;
}

void count_part_free(struct count_part *part)
{
	ARRAY_FREE(&part->ranges);
	ARRAY_FREE(&part->branches);
}

void count_table_free(struct count_table *table)
{
	ARRAY_FOR(part, &table->binaries)
		count_part_free(part);
	ARRAY_FREE(&table->binaries);
	table_free(&table->binary_index);
	table_free(&table->range_index);
	table_free(&table->place_index);
	table_free(&table->branch_index);
}
