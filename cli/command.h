/* A subcommand: a file that defines one of these, and a row in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/job.h"

struct command {
	const char *name;
	const char *summary;  /* a line of the overview */
	const char *operands; /* as the usage line shows them */
	const char *details;  /* whole lines, for --help */
	const char *examples; /* likewise */
	size_t least_operands;
	size_t most_operands;
	const struct option *options; /* its own; they fill a struct that starts as zeros */
	size_t values_size;	      /* of that struct */
	unsigned shared_options;      /* enum shared_options: the groups that it takes as well */
	enum exit_status (*run)(struct job *job, const void *values);
};

extern const struct command info_command;
extern const struct command dump_command;
extern const struct command profile_command;
extern const struct command report_command;
extern const struct command diff_command;
extern const struct command history_command;
extern const struct command replay_command;
extern const struct command record_command;

#endif
