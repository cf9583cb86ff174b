/* Which binary of one profile stands for which of another. */
#ifndef ANALYSIS_DIFF_PAIRING_H
#define ANALYSIS_DIFF_PAIRING_H

#include "base/array.h"
#include "base/status.h"

#include <tracewalk/counts.h>

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT,
};

struct side_counts {
	const struct tw_binary_counts *binaries;
	size_t count;
};

struct binary_pair {
	const struct tw_binary_counts *sides[SIDE_COUNT]; /* one may be NULL */
	bool is_one_build;				  /* so addresses mean the same on both */
};

struct binary_pairs {
	ARRAY(struct binary_pair) list;
};

/* Every binary is in one pair. Returns TW_OK or TW_ENOMEM. Free the list either way. */
MUST_CHECK enum tw_status binary_pairs_make(struct binary_pairs *pairs,
					    const struct side_counts sides[SIDE_COUNT]);

#endif
