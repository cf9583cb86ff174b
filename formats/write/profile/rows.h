/* What the compilers' formats are made of: counted pairs of addresses, sorted and without repeats.
 */
#ifndef FORMATS_WRITE_PROFILE_ROWS_H
#define FORMATS_WRITE_PROFILE_ROWS_H

#include "formats/write/profile/writers.h"

enum {
	MAX_ROW_SIZE = 5 * PUT_NUMBER_SIZE
};

struct profile_row {
	uint64_t first;
	uint64_t second;
	uint64_t count;
	uint64_t mispredicted;
};

/* All zeros is an empty one. When memory runs out, failed is set and stays set. */
struct profile_rows {
	ARRAY(struct profile_row) list;
	bool unsorted;
	bool failed;
};

static inline int compare_rows(const void *left, const void *right)
{
	const struct profile_row *a = left;
	const struct profile_row *b = right;

	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

/* Appends a row, or adds it to an equal one just before. One that counts nothing is dropped. */
static ALWAYS_INLINE void rows_add(struct profile_rows *rows, struct profile_row row)
{
	if (!row.count && !row.mispredicted)
		return;
	if (rows->list.count) {
		struct profile_row *last = ARRAY_LAST(&rows->list);
		int order = compare_rows(last, &row);

		if (!order) {
			last->count = add_saturating(last->count, row.count);
			last->mispredicted = add_saturating(last->mispredicted, row.mispredicted);
			return;
		}
		rows->unsorted |= order > 0;
	}
	rows->failed |= !ARRAY_PUSH(&rows->list, row);
}

void rows_sort(struct profile_rows *rows);

/* Adds a binary's ranges, from their first instruction to their last. */
void rows_add_ranges(struct profile_rows *rows, const struct tw_binary_counts *counts);

/* Are the counts samples from a CPU that does not name the previous branch target? */
bool lacks_ranges(const struct profile *profile, const struct tw_binary_counts *counts);

/*
 * Adds each sampled branch as a range of one instruction. Without ranges a compiler learns nothing;
 * from these it learns the weight of every block that ends in a branch.
 */
void rows_add_lone_branches(struct profile_rows *rows, const struct tw_binary_counts *counts);

/* Adds the taken edges that leave or enter a binary. An end in another binary is 0. */
void rows_add_edges(struct profile_rows *rows, const struct profile *profile,
		    const struct tw_binary_counts *counts);

/* Writes the number of rows and then "first<separator>second:count" for each, and empties them. */
static ALWAYS_INLINE void rows_write_counted(struct out *out, struct profile_rows *rows,
					     const char *separator)
{
	rows_sort(rows);
	out_decimal(out, rows->list.count);
	out_char(out, '\n');
	ARRAY_FOR(row, &rows->list) {
		char *at = put_hex(out_reserve(out, MAX_ROW_SIZE), row->first);

		at = put_hex(put_text(at, separator), row->second);
		at = put_decimal(put_text(at, ":"), row->count);
		out_commit(out, put_text(at, "\n"));
	}
	rows->list.count = 0;
}

/* Frees them. Returns TW_OK or, if memory ever ran out, TW_ENOMEM. */
MUST_CHECK enum tw_status rows_finish(struct profile_rows *rows, struct tw_error *error);

#endif
