#include "formats/write/dump/dump.h"

#include "cli/command.h"
#include "decoder/core/capture.h"

struct dump_values {
	size_t format;
	bool raw;
	bool packets;
	bool elements;
};

#define FIELD(member) .field = offsetof(struct dump_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "raw", .type = OPTION_FLAG, FIELD(raw),
	  .help = "the bytes, and the trace IDs in each frame" },
	{ "packets", .type = OPTION_FLAG, FIELD(packets), .help = "the packets; no code is needed" },
	{ "elements", .type = OPTION_FLAG, FIELD(elements),
	  .help = "what was executed, or SPE's records (the default)" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format),
	  .choice = table_format_name, .help = "how to print (CSV is for SPE records)" },
	{ 0 },
};
/* clang-format on */

static bool dump(struct job *job, const void *own, const char *path,
		 const struct tw_capture *capture)
{
	const struct dump_values *values = own;
	unsigned layers = (values->raw ? DUMP_RAW : 0U) | (values->packets ? DUMP_PACKETS : 0U) |
			  (values->elements ? DUMP_ELEMENTS : 0U);
	struct dump_opts opts = { .selection = job->selection,
				  .layers = layers ? layers : DUMP_ELEMENTS,
				  .format = (enum table_format)values->format };
	struct tw_losses losses = { 0 };
	struct stat destination;

	if (opts.format == TABLE_CSV && !capture_has_trace(capture, TRACE_SAMPLES))
		return REFUSE(
			"%s: holds no SPE, and only that is dumped as CSV; use --format jsonl",
			input_name(path));
	/* Progress would garble lines that reach the terminal, directly or through a pager. */
	if (fstat(job->output.out.fd, &destination) != 0 || !S_ISREG(destination.st_mode))
		job->decode.progress = NULL;

	bool done = job_end_decoding(job, path,
				     dump_capture(&job->output.out, capture, &opts, &losses)) &&
		    job_report(job, path, capture, &losses);

	losses_free(&losses);
	return done;
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct dump_values *values = own;

	if (window_is_given(&job->window) && (values->raw || values->packets) &&
	    !values->elements) {
		say("--time selects elements, not bytes or packets; add --elements");
		return EXIT_USAGE;
	}
	if (values->format == TABLE_CSV && (values->raw || values->packets)) {
		say("--format csv is for SPE records; leave out --raw and --packets, or use jsonl");
		return EXIT_USAGE;
	}
	return job_run_on_capture(job, values, dump);
}

const struct command dump_command = {
	.name = "dump",
	.summary = "print the bytes, packets or elements of a capture",
	.operands = "INPUT",
	.details = "Prints the trace, an item a line. Several layers are interleaved by offset.\n",
	.examples = "  tracewalk dump perf.data --sysroot rootfs | less\n"
		    "  tracewalk dump --packets --elements trace.bin --elf firmware.elf\n",
	.least_operands = 1,
	.most_operands = 1,
	.options = options,
	.values_size = sizeof(struct dump_values),
	.shared_options = ALL_SHARED_OPTIONS | SPE_OPTIONS | TIME_OPTIONS,
	.run = run,
};
