/* Cycles or time by function: a history's calls, measured by its cycle counts or its timestamps. */
#ifndef ANALYSIS_CALLS_TIMING_H
#define ANALYSIS_CALLS_TIMING_H

#include "analysis/calls/calls.h"
#include "analysis/calls/durations.h"

/* Set in_cycles; the rest starts as zeros. */
struct timing {
	bool in_cycles; /* or else in the history's time_unit */
	struct durations durations;
	struct functions functions;
	/*
	 * How coarse it is. A reading is a cycle count, or a timestamp that is later than the last.
	 */
	uint64_t readings;
	uint64_t measured;   /* instructions */
	uint64_t widest;     /* the most of those between two readings */
	uint64_t unmeasured; /* instructions that no reading follows or, for time, precedes */
};

/*
 * Adds an interval of a thread's history. For cycles, that has been told to keep them. Returns
 * TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status timing_add(struct timing *timing, struct tw_history *history,
				     struct history_interval interval);

/* Adds all that the options select of a history of all threads, and finishes the durations. */
MUST_CHECK enum tw_status timing_of_threads(struct timing *timing, struct tw_history *history,
					    const struct tw_decode_opts *opts, bool has_inlined);

void timing_free(struct timing *timing);

#endif
