#include "formats/write/dump/dump.h"

#include "cli/command.h"
#include "cli/live.h"
#include "decoder/core/capture.h"

#include <stdio.h>

struct dump_values {
	size_t format;
	bool raw;
	bool packets;
	bool elements;
	struct port_option {
		struct stimulus_port value;
		bool given;
	} port;
};

static bool take_port(void *field, const char *text, struct tw_error *error)
{
	const char *colon = strchr(text, ':');
	char master_text[sizeof("0x00000000")] = "0";
	uint64_t master, channel;

	if ((colon && snprintf(master_text, sizeof(master_text), "%.*s", (int)(colon - text),
			       text) >= (int)sizeof(master_text)) ||
	    !parse_number(master_text, &master) || master > UINT8_MAX ||
	    !parse_number(colon ? colon + 1 : text, &channel) || channel > UINT16_MAX)
		return FAIL(
			error, false,
			"give a port from 0 to 65535, or for an STM also a master from 0 to 255, as in 65:3");
	*(struct port_option *)field =
		(struct port_option){ { (uint16_t)channel, (uint8_t)master, colon != NULL }, true };
	return true;
}

#define FIELD(member) .field = offsetof(struct dump_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "raw", .type = OPTION_FLAG, FIELD(raw),
	  .help = "the bytes, and the trace IDs in each frame" },
	{ "packets", .type = OPTION_FLAG, FIELD(packets), .help = "the packets; no code is needed" },
	{ "elements", .type = OPTION_FLAG, FIELD(elements),
	  .help = "what was executed, or the records of SPE, ITM and STM (the default)" },
	{ "port", .value = "[MASTER:]N", .type = OPTION_CUSTOM, FIELD(port), .take = take_port,
	  .help = "only the text that was written to this stimulus port of an ITM or STM" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format),
	  .choice = table_format_name, .help = "how to print (CSV is for SPE records)" },
	{ 0 },
};
/* clang-format on */

static bool refuse_port(const char *path, const struct port_filter *filter)
{
	struct phrase ports = { 0 };

	for (const struct stimulus_port *port = filter->others;
	     port < filter->others + filter->other_count; port++)
		if (port->has_master)
			phrase_add_item(&ports, "%u:%u", port->master, port->channel);
		else
			phrase_add_item(&ports, "%u", port->channel);
	if (!ports.items)
		return REFUSE(
			"%s: nothing was written to any stimulus port; enable the port (ITM_TER), and see what 'tracewalk dump' shows",
			input_name(path));
	return REFUSE("%s: nothing was written to that port; give --port one that was, such as %s",
		      input_name(path), phrase_end_list(&ports));
}

static bool dump_file(struct job *job, const char *path, const struct tw_capture *capture,
		      const struct dump_opts *opts)
{
	struct tw_losses losses = { 0 };
	bool done = job_end_decoding(job, path,
				     dump_capture(&job->output.out, capture, opts, &losses)) &&
		    job_report(job, path, capture, &losses);

	losses_free(&losses);
	return done;
}

static bool dump(struct job *job, const void *own, const char *path,
		 const struct tw_capture *capture)
{
	const struct dump_values *values = own;
	unsigned layers = (values->raw ? DUMP_RAW : 0U) | (values->packets ? DUMP_PACKETS : 0U) |
			  (values->elements ? DUMP_ELEMENTS : 0U) |
			  (values->port.given ? DUMP_PORT : 0U);
	struct port_filter port = { .port = values->port.value };
	struct dump_opts opts = { .selection = job->selection,
				  .layers = layers ? layers : DUMP_ELEMENTS,
				  .format = (enum table_format)values->format,
				  .port = &port };
	struct stat destination;

	if (opts.format == TABLE_CSV && !capture_has_trace(capture, TRACE_SAMPLES))
		return REFUSE(
			"%s: holds no SPE, and only that is dumped as CSV; use --format jsonl",
			input_name(path));
	if (values->port.given && !capture_has_trace(capture, TRACE_RECORDS))
		return REFUSE(
			"%s: holds no ITM or STM trace, and so no port; if it is raw trace of one, add --protocol itm or stm",
			input_name(path));
	/* Progress would garble lines that reach the terminal, directly or through a pager. */
	if (job->pipe.name || fstat(job->output.out.fd, &destination) != 0 ||
	    !S_ISREG(destination.st_mode))
		job->decode.progress = NULL;
	return (job->pipe.name ? live_dump(job, path, (struct tw_capture *)capture, opts)
			       : dump_file(job, path, capture, &opts)) &&
	       (!values->port.given || port.has_matched || refuse_port(path, &port));
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct dump_values *values = own;

	if (values->port.given && (values->raw || values->packets || values->elements ||
				   values->format == TABLE_CSV || window_is_given(&job->window))) {
		say("--port prints a port's whole text alone; leave out --raw, --packets, --elements, --time and --format csv");
		return EXIT_USAGE;
	}
	if (window_is_given(&job->window) && (values->raw || values->packets) &&
	    !values->elements) {
		say("--time selects elements, not bytes or packets; add --elements");
		return EXIT_USAGE;
	}
	if (values->format == TABLE_CSV && (values->raw || values->packets)) {
		say("--format csv is for SPE records; leave out --raw and --packets, or use jsonl");
		return EXIT_USAGE;
	}
	/* A window of time is measured against the whole. */
	job->may_be_live = !window_is_given(&job->window);
	return job_run_on_capture(job, values, dump);
}

const struct command dump_command = {
	.name = "dump",
	.summary = "print the bytes, packets or elements of a capture",
	.operands = "INPUT",
	.details = "Prints the trace, an item a line. Several layers are interleaved by offset.\n",
	.examples = "  tracewalk dump perf.data --sysroot rootfs | less\n"
		    "  tracewalk dump --packets --elements trace.bin --elf firmware.elf\n"
		    "  tracewalk dump swo.bin --port 0\n",
	.least_operands = 1,
	.most_operands = 1,
	.options = options,
	.values_size = sizeof(struct dump_values),
	.shared_options = CAPTURE_OPTIONS | SPE_OPTIONS | TIME_OPTIONS,
	.run = run,
};
