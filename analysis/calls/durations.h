/* How long the calls of each function took, in memory that does not grow with their number. */
#ifndef ANALYSIS_CALLS_DURATIONS_H
#define ANALYSIS_CALLS_DURATIONS_H

#include "analysis/calls/functions.h"
#include "base/status.h"

struct function_durations {
	const struct function *function;
	uint64_t self;
	uint64_t total; /* with its callees; once, however deep the recursion */
	/* Of the calls that were measured from start to end: */
	uint64_t calls;
	uint64_t shortest;
	uint64_t median; /* the lower of two; exact below 1024, and otherwise to 0.1% */
	uint64_t longest;
	/* Private: */
	size_t frames;
	uint64_t entered; /* by the first of those */
};

struct open_call {
	size_t row;
	uint64_t start;
	bool start_is_exact;
};

/* All zeros is an empty one. */
struct durations {
	ARRAY(struct function_durations) rows;
	uint64_t now; /* the sum of the rows' self */
	/* Private: */
	struct table row_numbers;
	struct table histogram; /* a row and a rounded duration to the number of calls */
	ARRAY(struct open_call) stack;
	size_t cut_calls; /* so many, from the bottom of the stack, are not measured whole */
};

/* Time passes, in the innermost call. */
void durations_advance(struct durations *durations, uint64_t elapsed);

/* The calls that are open now will not count as calls. Their time still counts. */
static inline void durations_cut_calls(struct durations *durations)
{
	durations->cut_calls = durations->stack.count;
}

/* Each returns TW_OK or TW_ENOMEM. is_exact: the call really begins, or ends, now. */
MUST_CHECK enum tw_status durations_enter(struct durations *durations,
					  const struct function *function, bool is_exact);
MUST_CHECK enum tw_status durations_leave(struct durations *durations, bool is_exact);

/* Finds the medians, and sorts the rows: the greatest self first. Nothing can be added then. */
void durations_finish(struct durations *durations);

void durations_free(struct durations *durations);

#endif
