/* Counts as they are gathered: in no order, and maybe with repeats. All zeros is an empty tally. */
#ifndef DECODER_COUNTS_TALLY_H
#define DECODER_COUNTS_TALLY_H

#include "base/table.h"
#include "disasm/binary.h"

#include <tracewalk/counts.h>

struct binary_tally {
	const struct tw_binary *binary;
	ARRAY(struct tw_range_count) ranges;
	ARRAY(struct tw_branch_count) branches;
};

/* It holds no references: its binaries must live until it has been merged into counts. */
struct tally {
	ARRAY(struct binary_tally) binaries; /* every binary named, the targets of branches too */
	struct table binary_index;	     /* each index here holds 1 + an index into an array */
	struct table range_index;
	struct table place_index;
	struct table branch_index;
	/* Sums wrap instead of sticking at 2^64 - 1, so that a negative count takes one back. */
	bool wraps;
	bool settled; /* and not changed since */
};

static inline uint64_t tally_sum(bool wraps, uint64_t a, uint64_t b)
{
	return wraps ? a + b : add_saturating(a, b);
}

static inline void range_count_add(struct tw_range_count *sum, const struct tw_range_count *more,
				   bool wraps)
{
	sum->count = tally_sum(wraps, sum->count, more->count);
	sum->not_taken = tally_sum(wraps, sum->not_taken, more->not_taken);
	sum->mispredicted = tally_sum(wraps, sum->mispredicted, more->mispredicted);
}

static inline void branch_count_add(struct tw_branch_count *sum, const struct tw_branch_count *more,
				    bool wraps)
{
	sum->count = tally_sum(wraps, sum->count, more->count);
	sum->mispredicted = tally_sum(wraps, sum->mispredicted, more->mispredicted);
}

/* A binary's part, to append to. It lasts until another's is made. NULL if memory ran out. */
struct binary_tally *tally_of(struct tally *tally, const struct tw_binary *binary);

/*
 * These add to what they were given before for the same addresses, so memory does not grow with
 * repeats. Each returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status tally_add_range(struct tally *tally, const struct tw_binary *binary,
					  const struct tw_range_count *range);
MUST_CHECK enum tw_status tally_add_branch(struct tally *tally, const struct tw_binary *binary,
					   const struct tw_branch_count *branch);

/* Appends one part's counts to another's. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status binary_tally_append(struct binary_tally *to,
					      const struct binary_tally *from);

/* The same, and empties from. */
MUST_CHECK enum tw_status binary_tally_move(struct binary_tally *to, struct binary_tally *from);

void binary_tally_free(struct binary_tally *part);

/* Sorts counts and adds repeats up. More can be added afterwards. Each returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status tally_settle(struct tally *tally);
MUST_CHECK enum tw_status binary_tally_settle(struct binary_tally *part, bool wraps);

/*
 * Adds one tally to another, which is then settled; from can only be freed. Neither may take back
 * what the other counted. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status tally_merge(struct tally *to, struct tally *from);

/* By path, then build ID; NULL comes first. */
int compare_binaries(const struct tw_binary *a, const struct tw_binary *b);

void tally_free(struct tally *tally);

#endif
