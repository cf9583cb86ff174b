/* Sorts the counts of a table, and adds their repeats up. */
#include "analysis/counts/count_table.h"
#include "base/sort.h"

int compare_binaries(const struct tw_binary *a, const struct tw_binary *b)
{
	int order;

	if (a == b || !a || !b)
		return COMPARE(a != NULL, b != NULL);
	order = strcmp(tw_binary_path(a), tw_binary_path(b));
	if (!order)
		order = strcmp(tw_binary_build_id(a), tw_binary_build_id(b));
	return order ? order : binary_compare_checksums(a, b);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct tw_range_count *a = left;
	const struct tw_range_count *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->end != b->end)
		return COMPARE(a->end, b->end);
	if (a->last != b->last)
		return COMPARE(a->last, b->last);
	return a->isa != b->isa ? COMPARE(a->isa, b->isa)
				: COMPARE(a->instructions, b->instructions);
}

static int compare_branches(const void *left, const void *right)
{
	const struct tw_branch_count *a = left;
	const struct tw_branch_count *b = right;

	if (a->from != b->from)
		return COMPARE(a->from, b->from);
	return a->to != b->to ? COMPARE(a->to, b->to)
			      : compare_binaries(a->to_binary, b->to_binary);
}

/* Adds sorted repeats up, and drops what comes to nothing. Returns how many are left. */
static size_t fold_ranges(struct tw_range_count *ranges, size_t count, bool wraps)
{
	size_t kept = 0;

	for (size_t i = 0; i < count;) {
		struct tw_range_count sum = ranges[i++];

		for (; i < count && !compare_ranges(&sum, &ranges[i]); i++)
			range_count_add(&sum, &ranges[i], wraps);
		if (sum.count || sum.not_taken)
			ranges[kept++] = sum;
	}
	return kept;
}

static size_t fold_branches(struct tw_branch_count *branches, size_t count, bool wraps)
{
	size_t kept = 0;

	for (size_t i = 0; i < count;) {
		struct tw_branch_count sum = branches[i++];

		for (; i < count && !compare_branches(&sum, &branches[i]); i++)
			branch_count_add(&sum, &branches[i], wraps);
		if (sum.count || sum.mispredicted)
			branches[kept++] = sum;
	}
	return kept;
}

enum tw_status count_part_sort(struct count_part *part, bool wraps)
{
	if (!sort_by_first_word(part->ranges.items, part->ranges.count, sizeof(*part->ranges.items),
				compare_ranges) ||
	    !sort_by_first_word(part->branches.items, part->branches.count,
				sizeof(*part->branches.items), compare_branches))
		return TW_ENOMEM;
	part->ranges.count = fold_ranges(part->ranges.items, part->ranges.count, wraps);
	part->branches.count = fold_branches(part->branches.items, part->branches.count, wraps);
	return TW_OK;
}

enum tw_status count_table_sort(struct count_table *table)
{
	if (table->is_sorted)
		return TW_OK;
	/* What these point to is about to move. */
	table_free(&table->range_index);
	table_free(&table->branch_index);
	ARRAY_FOR(part, &table->binaries)
		TRY(count_part_sort(part, table->wraps));
	table->is_sorted = true;
	return TW_OK;
}

/* Merges two sorted arrays that have no repeats into one that has room, and adds equals up. */
#define MERGE(to, a, b, compare, add, wraps)                                          \
	for (size_t i = 0, j = 0; i < (a).count || j < (b).count; (to).count++) {     \
		int order = i == (a).count || j == (b).count                          \
				    ? COMPARE((b).count - j, (a).count - i)           \
				    : compare(&(a).items[i], &(b).items[j]);          \
                                                                                      \
		(to).items[(to).count] = order > 0 ? (b).items[j++] : (a).items[i++]; \
		if (!order)                                                           \
			add(&(to).items[(to).count], &(b).items[j++], wraps);         \
	}

static enum tw_status merge_part(struct count_part *to, struct count_part *from, bool wraps)
{
	struct count_part sum = { .binary = to->binary };

	if (!to->ranges.count && !to->branches.count)
		return count_part_move(to, from);
	if (!ARRAY_RESERVE(&sum.ranges, to->ranges.count + from->ranges.count + 1) ||
	    !ARRAY_RESERVE(&sum.branches, to->branches.count + from->branches.count + 1)) {
		count_part_free(&sum);
		return TW_ENOMEM;
	}
	MERGE(sum.ranges, to->ranges, from->ranges, compare_ranges, range_count_add, wraps);
	MERGE(sum.branches, to->branches, from->branches, compare_branches, branch_count_add,
	      wraps);
	count_part_free(to);
	count_part_free(from);
	*to = sum;
	return TW_OK;
}

enum tw_status count_table_merge(struct count_table *to, struct count_table *from)
{
	TRY(count_table_sort(to));
	TRY(count_table_sort(from));
	ARRAY_FOR(part, &from->binaries) {
		struct count_part *sum = count_table_part(to, part->binary);

		if (!sum)
			return TW_ENOMEM;
		TRY(merge_part(sum, part, to->wraps));
	}
	to->is_sorted = true;
	return TW_OK;
}
