/* A profile that was read back from a file. */
#ifndef ANALYSIS_COUNTS_SAVED_PROFILE_H
#define ANALYSIS_COUNTS_SAVED_PROFILE_H

#include "analysis/counts/count_table.h"
#include "decoder/core/capture.h"

struct saved_profile {
	struct saved_input base;
	struct count_table table;
	ARRAY(const struct tw_binary *) binaries; /* a reference to each that the table names */
};

/* Gives a capture an empty one, which it owns. NULL if memory ran out. */
struct saved_profile *saved_profile_new(struct tw_capture *capture);

#endif
