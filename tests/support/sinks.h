/* What must hold between the sinks of the follower, for any capture. */
#ifndef TESTS_SUPPORT_SINKS_H
#define TESTS_SUPPORT_SINKS_H

#include "tests/support/decoded.h"

/* How many comparisons of each kind could be made. */
struct sink_checks {
	unsigned reference;
	unsigned branch_lists;
	unsigned thread_filters;
	unsigned time_filters;
};

/*
 * Holds the elements against the reference follower, and then counts, histories and branch lists
 * against the elements: with the caches, with tiny ones and without, and under filters. Prints the
 * differences, and adds to made.
 */
bool sinks_agree(struct tw_capture *capture, struct sink_checks *made);

#endif
