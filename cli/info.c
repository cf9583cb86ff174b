#include "formats/write/dump/info.h"
#include "analysis/times.h"
#include "cli/command.h"

struct info_values {
	size_t format;
	bool times;
};

static const struct option options[] = {
	{ "times", .type = OPTION_FLAG, .field = offsetof(struct info_values, times),
	  .help = "also read the trace, and show the first and last timestamp" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, .choice = text_format_name,
	  .field = offsetof(struct info_values, format), .help = "how to print" },
	{ 0 },
};

static bool describe(struct job *job, const void *own, const char *path,
		     const struct tw_capture *capture)
{
	const struct info_values *values = own;
	struct inventory inventory;
	bool done =
		job_end_decoding(job, path, inventory_take(&inventory, capture, &job->selection));

	if (done && values->format == FORMAT_JSONL)
		inventory_print_json(&job->output.out, &inventory);
	else if (done)
		inventory_print_text(&job->output.out, &inventory);
	inventory_free(&inventory);
	if (done && values->times)
		done = job_end_decoding(job, path,
					print_time_span(&job->output.out, capture, &job->decode,
							values->format == FORMAT_JSONL));
	return done && job_report(job, path, capture, NULL);
}

static enum exit_status run(struct job *job, const void *values)
{
	return job_run_on_capture(job, values, describe);
}

const struct command info_command = {
	.name = "info",
	.summary = "list the trace units, buffers, threads and binaries of a capture",
	.operands = "INPUT",
	.details = "Shows what a capture holds, and which of its binaries can be found.\n"
		   "It decodes no trace, except a sample of raw trace to work out its settings.\n",
	.examples = "  tracewalk info perf.data --sysroot rootfs\n",
	.least_operands = 1,
	.most_operands = 1,
	.options = options,
	.values_size = sizeof(struct info_values),
	.shared_options = CAPTURE_OPTIONS,
	.run = run,
};
