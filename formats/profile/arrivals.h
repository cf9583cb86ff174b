/* The edges that cross from one binary into another. They tell how often a library is called. */
#ifndef FORMATS_PROFILE_ARRIVALS_H
#define FORMATS_PROFILE_ARRIVALS_H

#include "base/array.h"
#include "base/status.h"

#include <tracewalk/counts.h>

struct arrival {
	const struct tw_branch_count *edge;
};

/* All zeros is an empty one. It points into the counts that it was made from. */
struct arrivals {
	ARRAY(struct arrival) list; /* by the binary that they reach */
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status arrivals_collect(struct arrivals *arrivals,
					   const struct tw_counts *counts);

/* Those that reach one binary, and their number. arrivals may be NULL. */
const struct arrival *arrivals_in(const struct arrivals *arrivals, const struct tw_binary *binary,
				  size_t *count);

#endif
