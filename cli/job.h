/*
 * What the subcommands share: the common options, and the steps from input to output, which
 * job_run_on_capture() shows in their order.
 *
 * Each function that returns false has said why.
 */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "analysis/selection.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/pipe.h"
#include "cli/progress.h"
#include "cli/window.h"
#include "decoder/core/losses.h"

enum shared_options {
	CAPTURE_OPTIONS = 1 << 0, /* code, raw trace, filters and output */
	TIME_OPTIONS = 1 << 1,
	SPE_OPTIONS = 1 << 2,
};

enum {
	SHARED_GROUP_COUNT = 6
};

/* The choices of --format, for commands that print for people or for programs. */
enum text_format {
	FORMAT_TEXT,
	FORMAT_JSONL,
};

const char *text_format_name(size_t format);

struct binary_pattern {
	const char *text; /* NULL: none was given */
	regex_t regex;
};

struct code_files {
	ARRAY(struct tw_code_file) list; /* it owns the paths */
};

struct job {
	struct operands operands;
	/* Ready for the library after job_prepare(): */
	struct tw_open_opts open;
	struct tw_decode_opts decode;
	struct selection selection;
	/* The options that are not fields of those: */
	struct code_files code_files;
	struct binary_pattern binary;
	struct number trace_id;
	struct number cpu;
	struct number tid;
	struct number threads;
	struct time_window window;
	size_t protocol;
	size_t framing;
	size_t walker;
	const char *output_path;
	bool strict;
	bool quiet;
	char default_cache[PATH_MAX];
	/* The state of the run: */
	struct output_file output;
	bool output_is_open;
	struct tw_capture *first; /* from job_open_first(), until job_open_input() hands it out */
	bool adds_inputs;	  /* set it to have one of several that cannot be read be a loss */
	size_t inputs_opened;	  /* or left out */
	size_t inputs_left_out;
	bool may_be_live;	/* the command can take a capture whose last run is open */
	struct pipe_input pipe; /* of such a capture; its name is NULL otherwise */
	struct progress progress;
	struct tw_losses losses; /* all that job_report() has seen, as a saved file keeps them */
	bool lost;		 /* there are some, or the output has left something out */
	struct html_page *page;	 /* if the output is one, job_report() adds each capture to it */
};

/* Lists the groups that shared (enum shared_options) names, and then the end of the list. */
void job_list_groups(struct job *job, unsigned shared, struct option_group *groups);

/* Turns the parsed options into the library's. False if they do not go together. */
bool job_prepare(struct job *job);

/* Opens what -o names, or standard output, as job->output. An input is never overwritten. */
bool job_open_output(struct job *job);

/* The same for one file of a folder. The file before it is closed. */
bool job_open_output_in(struct job *job, struct output_folder *folder, const char *name,
			const char *extension);

/* Opens the next operand, and sets the time filter for it. One that is left out stays NULL. */
bool job_open_input(struct job *job, const char *path, struct tw_capture **capture);

/* Opens the first operand that is not left out, and drops those before it. */
bool job_open_first(struct job *job);

/* False, after saying what the capture has, if --buffer, --cpu or --trace-id matches nothing. */
bool job_check_filters(const struct job *job, const char *path, const struct tw_capture *capture);

/* Ends the decoding of an input. False unless status is TW_OK. */
bool job_end_decoding(struct job *job, const char *path, enum tw_status status);

/* Prints the summary of what the capture and its decoding lost. decoded may be NULL. */
bool job_report(struct job *job, const char *path, const struct tw_capture *capture,
		const struct tw_losses *decoded);

/* False if --strict forbids what job_report() saw. */
bool job_check_strict(const struct job *job);

/* Closes the output and, if all went well, lets its files appear. */
enum exit_status job_finish(struct job *job, bool succeeded);

/* Prints for a capture, and calls job_report(). */
typedef bool capture_printer(struct job *job, const void *values, const char *path,
			     const struct tw_capture *capture);

/* All the steps of a command that prints for one input. */
enum exit_status job_run_on_capture(struct job *job, const void *values, capture_printer *print);

typedef bool capture_visitor(struct job *job, void *context, const char *path,
			     const struct tw_capture *capture);

/* Opens, visits and frees one input, or each in turn. */
bool job_visit_input(struct job *job, const char *path, capture_visitor *visit, void *context);
bool job_visit_inputs(struct job *job, capture_visitor *visit, void *context);

void job_free(struct job *job);

bool is_standard_input(const char *path);

/* An operand as messages call it. */
const char *input_name(const char *path);

/* Refuses a result for which a binary's symbols or lines could not be loaded. */
bool check_complete(const struct tw_binary *binary);

/* The same for every binary that a capture maps. */
bool check_mapped(const struct tw_capture *capture);

#endif
