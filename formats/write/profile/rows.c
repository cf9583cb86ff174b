#include "formats/write/profile/rows.h"

#include "base/sort.h"

void rows_sort(struct profile_rows *rows)
{
	size_t count = rows->list.count;

	if (!rows->unsorted)
		return;
	rows->failed |= !sort_by_first_word(rows->list.items, count, sizeof(struct profile_row),
					    compare_rows);
	rows->list.count = 0;
	for (size_t i = 0; i < count; i++)
		rows_add(rows, rows->list.items[i]);
	rows->unsorted = false;
}

void rows_add_ranges(struct profile_rows *rows, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		rows_add(rows, (struct profile_row){ range->start, range->last, range->count, 0 });
	}
}

bool lacks_ranges(const struct profile *profile, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; profile->sampled && i < counts->range_count; i++)
		if (counts->ranges[i].count)
			return false;
	return profile->sampled;
}

void rows_add_lone_branches(struct profile_rows *rows, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		rows_add(rows,
			 (struct profile_row){ range->last, range->last, range->not_taken, 0 });
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];

		rows_add(rows, (struct profile_row){ edge->from, edge->from, edge->count, 0 });
	}
}

void rows_add_edges(struct profile_rows *rows, const struct profile *profile,
		    const struct tw_binary_counts *counts)
{
	size_t count;
	const struct incoming_edge *incoming =
		incoming_edges_of(profile->incoming, counts->binary, &count);

	for (size_t i = 0; i < count; i++) {
		const struct tw_branch_count *edge = incoming[i].edge;

		rows_add(rows,
			 (struct profile_row){ 0, edge->to, edge->count, edge->mispredicted });
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];
		uint64_t to = edge->to_binary == counts->binary ? edge->to : 0;

		rows_add(rows,
			 (struct profile_row){ edge->from, to, edge->count, edge->mispredicted });
	}
}

enum tw_status rows_finish(struct profile_rows *rows, struct tw_error *error)
{
	ARRAY_FREE(&rows->list);
	return rows->failed ? FAIL(error, TW_ENOMEM, "out of memory") : TW_OK;
}
