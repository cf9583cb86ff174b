/* A profile that was read back from a file. */
#ifndef ANALYSIS_COUNTS_SAVED_PROFILE_H
#define ANALYSIS_COUNTS_SAVED_PROFILE_H

#include "analysis/counts/count_table.h"
#include "decoder/core/capture.h"

struct saved_binary {
	struct tw_binary *binary; /* holds a reference */
	bool is_identified;	  /* the file gives its build ID or its checksum */
};

struct saved_profile {
	struct saved_input base;
	struct count_table table;
	ARRAY(struct saved_binary) binaries; /* each that the table names */
};

/* Gives a capture an empty one, which it owns. NULL if memory ran out. */
struct saved_profile *saved_profile_new(struct tw_capture *capture);

/*
 * Once it is read: holds the counts of each binary that is not identified against its code, and
 * rejects a file that plainly contradicts them. The counts stay. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status saved_profile_verify(struct saved_profile *profile);

#endif
