/* Tells from what came through the rings what a recording lacks, and why. */
#ifndef RECORD_PERF_OUTCOME_H
#define RECORD_PERF_OUTCOME_H

#include "record/perf/events.h"

/*
 * Reports each loss. Returns TW_OK or, if there is no trace at all, TW_EIO with the likely cause.
 */
MUST_CHECK enum tw_status report_outcome(const struct record_job *recording,
					 const struct event_pair *pairs, size_t count,
					 const struct ring_totals *totals, struct tw_error *error);

#endif
