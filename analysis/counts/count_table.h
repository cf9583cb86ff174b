/* Counts as they are gathered: in no order, and maybe with repeats. All zeros is an empty table. */
#ifndef ANALYSIS_COUNTS_COUNT_TABLE_H
#define ANALYSIS_COUNTS_COUNT_TABLE_H

#include "base/table.h"
#include "image/binary.h"

#include <tracewalk/counts.h>

struct count_part {
	const struct tw_binary *binary;
	ARRAY(struct tw_range_count) ranges;
	ARRAY(struct tw_branch_count) branches;
};

/* It holds no references: its binaries must live until it has been merged into counts. */
struct count_table {
	ARRAY(struct count_part) binaries; /* every binary named, the targets of branches too */
	struct table binary_index;	   /* each index here holds 1 + an index into an array */
	struct table range_index;
	struct table place_index;
	struct table branch_index;
	/* Sums wrap instead of sticking at 2^64 - 1, so that a negative count takes one back. */
	bool wraps;
	bool is_sorted; /* and not changed since */
};

static inline void range_count_add(struct tw_range_count *sum, const struct tw_range_count *more,
				   bool wraps)
{
	sum->count = count_sum(wraps, sum->count, more->count);
	sum->not_taken = count_sum(wraps, sum->not_taken, more->not_taken);
	sum->mispredicted = count_sum(wraps, sum->mispredicted, more->mispredicted);
}

static inline void branch_count_add(struct tw_branch_count *sum, const struct tw_branch_count *more,
				    bool wraps)
{
	sum->count = count_sum(wraps, sum->count, more->count);
	sum->mispredicted = count_sum(wraps, sum->mispredicted, more->mispredicted);
}

/* A binary's part, to append to. It lasts until another's is made. NULL if memory ran out. */
struct count_part *count_table_part(struct count_table *table, const struct tw_binary *binary);

/*
 * These add to what they were given before for the same addresses, so memory does not grow with
 * repeats. Each returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status count_table_add_range(struct count_table *table,
						const struct tw_binary *binary,
						const struct tw_range_count *range);
MUST_CHECK enum tw_status count_table_add_branch(struct count_table *table,
						 const struct tw_binary *binary,
						 const struct tw_branch_count *branch);

/* Appends one part's counts to another's. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status count_part_append(struct count_part *to, const struct count_part *from);

/* The same, and empties from. */
MUST_CHECK enum tw_status count_part_move(struct count_part *to, struct count_part *from);

void count_part_free(struct count_part *part);

/*
 * Sorts counts and adds repeats up. More can be added afterwards. Each returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status count_table_sort(struct count_table *table);
MUST_CHECK enum tw_status count_part_sort(struct count_part *part, bool wraps);

/*
 * Adds one table to another, which is then sorted; from can only be freed. Neither may take back
 * what the other counted. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status count_table_merge(struct count_table *to, struct count_table *from);

/* By path, then build ID; NULL comes first. */
int compare_binaries(const struct tw_binary *a, const struct tw_binary *b);

void count_table_free(struct count_table *table);

#endif
