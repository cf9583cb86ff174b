/* From a job's inputs to files of branch lists. */
#ifndef CLI_BRANCH_LISTS_H
#define CLI_BRANCH_LISTS_H

#include "cli/job.h"

/* Writes to the open output or, if there is none, into the folder. False after saying why. */
bool write_branch_lists(struct job *job, const char *extension);

#endif
