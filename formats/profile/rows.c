#include "formats/profile/rows.h"

#include "base/sort.h"

void rows_sort(struct rows *rows)
{
	size_t count = rows->list.count;

	if (!rows->unsorted)
		return;
	rows->failed |=
		!sort_by_first_word(rows->list.items, count, sizeof(struct row), compare_rows);
	rows->list.count = 0;
	for (size_t i = 0; i < count; i++)
		rows_add(rows, rows->list.items[i]);
	rows->unsorted = false;
}

void rows_add_ranges(struct rows *rows, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		rows_add(rows, (struct row){ range->start, range->last, range->count, 0 });
	}
}

bool lacks_ranges(const struct profile *profile, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; profile->sampled && i < counts->range_count; i++)
		if (counts->ranges[i].count)
			return false;
	return profile->sampled;
}

void rows_add_lone_branches(struct rows *rows, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		rows_add(rows, (struct row){ range->last, range->last, range->not_taken, 0 });
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];

		rows_add(rows, (struct row){ edge->from, edge->from, edge->count, 0 });
	}
}

void rows_add_edges(struct rows *rows, const struct profile *profile,
		    const struct tw_binary_counts *counts)
{
	size_t count;
	const struct arrival *arrivals = arrivals_in(profile->arrivals, counts->binary, &count);

	for (size_t i = 0; i < count; i++) {
		const struct tw_branch_count *edge = arrivals[i].edge;

		rows_add(rows, (struct row){ 0, edge->to, edge->count, edge->mispredicted });
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];
		uint64_t to = edge->to_binary == counts->binary ? edge->to : 0;

		rows_add(rows, (struct row){ edge->from, to, edge->count, edge->mispredicted });
	}
}

enum tw_status rows_finish(struct rows *rows, struct tw_error *error)
{
	ARRAY_FREE(&rows->list);
	return rows->failed ? FAIL(error, TW_ENOMEM, "out of memory") : TW_OK;
}
