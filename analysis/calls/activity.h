/* What a thread did over time, in bounded memory: it gets coarser as the thread runs on. */
#ifndef ANALYSIS_CALLS_ACTIVITY_H
#define ANALYSIS_CALLS_ACTIVITY_H

#include "analysis/calls/calls.h"

struct long_call {
	const struct function *function;
	uint64_t time;
	uint64_t duration;
	uint64_t depth;
};

/* Set the limit; the rest starts as zeros. */
struct activity {
	size_t limit;	     /* about how many buckets are kept, and how many calls */
	uint64_t first_time; /* if there is a bucket */
	uint64_t last_time;
	/*
	 * (time >> shift, subject) to a count, in the order of time. The subject is the function of
	 * an exception or of gaps, or 0 for instructions.
	 */
	struct table buckets;
	unsigned shift;
	ARRAY(struct long_call) calls; /* in the order of their ends */
	uint64_t too_short;	       /* calls up to this duration are left out */
};

/* Each takes times in order, and returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status activity_count(struct activity *activity, uint64_t time,
					 const struct function *subject, uint64_t count);
MUST_CHECK enum tw_status activity_add_call(struct activity *activity, struct long_call call);

void activity_free(struct activity *activity);

#endif
