/* The edges that cross from one binary into another. They tell how often a library is called. */
#ifndef ANALYSIS_COUNTS_INCOMING_EDGES_H
#define ANALYSIS_COUNTS_INCOMING_EDGES_H

#include "base/array.h"
#include "base/status.h"

#include <tracewalk/counts.h>

/* All zeros is an empty one. It points into the counts that it was made from. */
struct incoming_edges {
	ARRAY(const struct tw_branch_count *) list; /* by the binary that they reach */
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status incoming_edges_collect(struct incoming_edges *incoming,
						 const struct tw_counts *counts);

/* Those that reach one binary, and their number. incoming may be NULL. */
const struct tw_branch_count *const *incoming_edges_of(const struct incoming_edges *incoming,
						       const struct tw_binary *binary,
						       size_t *count);

#endif
