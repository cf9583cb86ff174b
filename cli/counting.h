/* From a job's inputs to counts. */
#ifndef CLI_COUNTING_H
#define CLI_COUNTING_H

#include "analysis/kept_binaries.h"
#include "cli/job.h"

#include <tracewalk/counts.h>

/* All zeros is an empty one. */
struct counting {
	struct operands operands;	/* what to add up, if not all of the job's */
	ARRAY(struct tw_counts *) sums; /* each far outweighs the next; in the end there is one */
	struct tw_counts *counts;	/* the last of those */
	ARRAY(struct tw_binary_counts) selected; /* what ran, and --binary leaves */
	bool wants_code; /* set it to have binaries named that have counts, but were not found */
	const char *debug_flags; /* set it if lines need more than -g */
	/* What would explain an empty result: */
	bool has_trace; /* or what was saved of it */
	bool has_runs;
	bool passed_filters;
	bool lacks_code;
	bool has_only_records; /* some input has */
	bool has_spe;
	bool has_exact; /* an input that is not sampled */
};

/*
 * Adds up the operands, and reports their losses. False, after saying why, if none can be read, if
 * --strict forbids a loss, or if nothing is selected.
 */
bool count_inputs(struct job *job, struct counting *counting);

/* Drops the selected binaries whose files are other builds. False as count_inputs() is. */
bool drop_other_builds(struct job *job, struct counting *counting);

/*
 * Names the selected binaries that have no debug information. If lines are needed, it drops them,
 * and is false if none is left.
 */
bool check_source_lines(const struct job *job, struct counting *counting, bool are_needed);

/* As check_complete(), for every binary that has counts. */
bool check_counted(const struct counting *counting);

/* The same two for the binaries of samples. */
bool check_kept(const struct kept_binaries *binaries);
void warn_of_missing_lines(const struct job *job, const struct kept_binaries *binaries);

void counting_free(struct counting *counting);

#endif
