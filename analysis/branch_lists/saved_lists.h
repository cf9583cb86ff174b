/* Branch lists that were read back from a file. */
#ifndef ANALYSIS_BRANCH_LISTS_SAVED_LISTS_H
#define ANALYSIS_BRANCH_LISTS_SAVED_LISTS_H

#include "analysis/branch_lists/lists.h"
#include "decoder/core/capture.h"

/* Gives a capture empty ones, which it owns. NULL if memory ran out. */
struct tw_branch_lists *saved_lists_new(struct tw_capture *capture);

/* NULL if the capture holds something else. */
const struct tw_branch_lists *saved_lists_of(const struct tw_capture *capture);

#endif
