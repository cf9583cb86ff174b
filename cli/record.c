/* tracewalk record: from a program to a capture. */
#include "record/record.h"
#include "cli/command.h"
#include "cli/record_list.h"
#include "formats/write/text/escape.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_EVENT  "cs_etm//u"
#define DEFAULT_OUTPUT "perf.data"

enum {
	EXIT_SIGNAL_BASE = 128 /* as in a shell */
};

struct record_values {
	const char *spec;
	const char *output;
	const char *truth;
	size_t driver;
	size_t format;
	struct record_opts opts;
	bool list;
	bool quiet;
};

static const char *driver_name(size_t index)
{
	return driver_at(index) ? driver_at(index)->name : NULL;
}

static bool take_spec(void *field, const char *text, struct tw_error *error)
{
	const char **spec = field;

	if (*spec)
		return FAIL(error, false, SPEC_ONE_EVENT);
	*spec = text;
	return true;
}

static bool take_size(void *field, const char *text, struct tw_error *error)
{
	static const char units[] = "kmg";
	uint64_t *size = field;
	char *end;

	errno = 0;
	*size = strtoull(text, &end, 10);
	end += strspn(end, " ");

	const char *unit = *end ? strchr(units, tolower((uint8_t)*end)) : NULL;
	unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;

	end += unit != NULL;
	if (!isdigit((uint8_t)*text) || errno || !*size || *size > (uint64_t)INT64_MAX >> shift ||
	    (*end && strcasecmp(end, "b") != 0 && strcasecmp(end, "ib") != 0))
		return FAIL(error, false,
			    "give a whole number of bytes, such as 4096, 512K, 300M or 2G");
	*size <<= shift;
	return true;
}

#define FIELD(name) .field = offsetof(struct record_values, name)

/* clang-format off */
static const struct option options[] = {
	{ "event", .letter = 'e', .value = "SPEC", .type = OPTION_CUSTOM, FIELD(spec),
	  .take = take_spec, .help = "what to record, in perf's syntax (default " DEFAULT_EVENT ")" },
	{ "output", .letter = 'o', .value = "FILE", .type = OPTION_TEXT, FIELD(output),
	  .help = "the capture to write (default " DEFAULT_OUTPUT ")" },
	{ "driver", .value = "NAME", .type = OPTION_CHOICE, FIELD(driver), .choice = driver_name,
	  .help = "where the trace comes from" },
	{ "max-size", .value = "SIZE", .type = OPTION_CUSTOM, FIELD(opts.max_size),
	  .take = take_size, .help = "stop tracing after this much trace, such as 300M; the program "
				     "runs on" },
	{ "list", FIELD(list), .help = "show the drivers, their PMUs and terms, and record nothing" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format), .choice = text_format_name,
	  .help = "how --list prints" },
	{ "quiet", .letter = 'q', FIELD(quiet), .help = "leave out the closing summary" },
	{ "per-thread", FIELD(opts.per_thread),
	  .help = "perf: trace only the first thread" },
	{ "buffer-size", .value = "SIZE", .type = OPTION_CUSTOM, FIELD(opts.buffer_size),
	  .take = take_size, .help = "perf: the size of each trace buffer (default 4M for root, "
				     "otherwise 256K)" },
	{ "sysfs", .value = "DIR", .type = OPTION_TEXT, FIELD(opts.sysfs),
	  .help = "perf: where sysfs is mounted (default /sys)" },
	{ "sysroot", .value = "DIR", .type = OPTION_TEXT, FIELD(opts.sysroot),
	  .help = "emulate: the program's root folder, which holds its libraries" },
	{ "truth", .value = "FILE", .type = OPTION_TEXT, FIELD(truth),
	  .help = "emulate: also write the run's true counts, as profile --format jsonl does" },
	{ 0 },
};
/* clang-format on */

static size_t width_of_start(const char *text, size_t size)
{
	char *start = strndup(text, size);
	size_t width = start ? safe_width(start) : size;

	free(start);
	return width;
}

static void point_at(const char *spec, struct spec_token wrong)
{
	size_t column = width_of_start(spec, wrong.at);
	size_t end = width_of_start(spec, wrong.at + wrong.length);
	struct out out;

	out_to_fd(&out, STDERR_FILENO);
	out_text(&out, "  ");
	out_safe(&out, spec);
	out_format(&out, "\n  %*s^", (int)column, "");
	while (++column < end)
		out_char(&out, '~');
	out_char(&out, '\n');
	out_flush(&out);
}

static enum exit_status find_event(const struct record_values *values, struct pmus *pmus,
				   struct event *event)
{
	const struct driver *driver = driver_at(values->driver);
	struct tw_error absence, mistake;
	struct spec_token wrong;

	if (driver->list(&values->opts, pmus) != TW_OK) {
		say("out of memory");
		return EXIT_FAILED;
	}

	enum tw_status parsed = spec_parse(values->spec, pmus, event, &wrong, &mistake);

	if (parsed == TW_EUNSUPPORTED && driver->check(&values->opts, pmus, &absence) != TW_OK) {
		say("the %s driver is unavailable: %s", driver->name, absence.message);
		return EXIT_FAILED;
	}
	if (parsed == TW_OK)
		return EXIT_DONE;
	say("-e: %s", mistake.message);
	point_at(values->spec, wrong);
	return EXIT_USAGE;
}

static bool check_call(const struct record_values *values, const struct operands *operands)
{
	const struct {
		const char *option;
		bool given;
		const struct driver *driver;
	} uses[] = {
		{ "--per-thread", values->opts.per_thread, &perf_driver },
		{ "--buffer-size", values->opts.buffer_size, &perf_driver },
		{ "--sysroot", values->opts.sysroot, &emulated_driver },
		{ "--truth", values->truth, &emulated_driver },
	};

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (uses[i].given && uses[i].driver != driver_at(values->driver))
			return REFUSE("%s needs --driver %s", uses[i].option, uses[i].driver->name);
	if (!operands->count)
		return REFUSE("record needs a program to run, as in: tracewalk record -- ./app");
	if (strcmp(values->output, "-") == 0)
		return REFUSE("-o -: standard output is the program's; name a file");
	if (values->truth && strcmp(values->truth, values->output) == 0)
		return REFUSE("--truth and -o both name %s; give two names", values->output);
	return true;
}

static void note(const char *message)
{
	say("%s", message);
}

static bool spares_command(const struct output_file *output, const struct operands *command)
{
	struct stat file;

	for (size_t i = 0; i < command->count; i++)
		if (stat(command->items[i], &file) == 0 && output_replaces(output, &file))
			return REFUSE("%s is part of the command; write to another file",
				      output->name);
	return true;
}

/* The writer goes back to complete the header, so a pipe will not do. */
static bool open_capture(struct job *job, struct record_opts *opts)
{
	job->output_path = opts->file_name;
	if (!job_open_output(job))
		return false;
	if (lseek(job->output.out.fd, 0, SEEK_CUR) != 0)
		return REFUSE("-o %s: a capture needs a file of its own", opts->file_name);

	int fd = fcntl(job->output.out.fd, F_DUPFD_CLOEXEC, 0);

	opts->file = fd < 0 ? NULL : fdopen(fd, "w");
	return opts->file || REFUSE("cannot write %s: %s", opts->file_name, strerror(errno));
}

static int pass_status(const struct record_values *values, const struct record_result *result)
{
	int status = result->wait_status;

	if (!values->quiet && WIFSIGNALED(status))
		say("%s was killed by signal %d (%s)", values->opts.command[0], WTERMSIG(status),
		    strsignal(WTERMSIG(status)));
	if (!values->quiet)
		say("wrote %s, with %" PRIu64 " bytes of %strace", values->output,
		    result->trace_size,
		    driver_at(values->driver) == &emulated_driver ? "emulated " : "");
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static enum exit_status record(struct job *job, struct record_values *values,
			       const struct event *event)
{
	struct record_opts *opts = &values->opts;
	struct record_result result = { 0 };
	struct tw_error error;
	struct output_file truth;
	enum tw_status status = TW_OK;
	bool done = open_capture(job, opts);

	if (done && values->truth) {
		opts->truth = output_open(&truth, values->truth) ? &truth.out : NULL;
		done = opts->truth && spares_command(&truth, &job->operands);
	}
	if (done)
		status = record_run(driver_at(values->driver), event, opts, &result, &error);
	if (status != TW_OK)
		say("%s", error.message);
	done = done && status >= TW_OK; /* what fitted on the disk is kept */
	if (opts->file)
		fclose(opts->file);
	if (opts->truth)
		done = output_close(&truth) && done;
	opts->truth = NULL;
	if (job_finish(job, done) != EXIT_DONE || status != TW_OK)
		return EXIT_FAILED;
	return (enum exit_status)pass_status(values, &result);
}

static enum exit_status run(struct job *job, const void *own)
{
	struct record_values values = *(const struct record_values *)own;
	struct pmus pmus = { 0 };
	struct event event;

	values.spec = values.spec ? values.spec : DEFAULT_EVENT;
	values.output = values.output ? values.output : DEFAULT_OUTPUT;
	values.opts.sysfs = values.opts.sysfs ? values.opts.sysfs : "/sys";
	values.opts.procfs = "/proc";
	values.opts.search_path = getenv("PATH");
	values.opts.command = (const char *const *)job->operands.items;
	values.opts.file_name = values.output;
	values.opts.note = note;
	if (values.list) {
		if (!job_open_output(job))
			return EXIT_FAILED;
		list_drivers(&job->output.out, &values.opts, values.format == FORMAT_JSONL);
		return job_finish(job, true);
	}
	if (!check_call(&values, &job->operands))
		return EXIT_USAGE;

	enum exit_status status = find_event(&values, &pmus, &event);

	if (status == EXIT_DONE)
		status = record(job, &values, &event);
	pmus_free(&pmus);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "run a program and make a capture of it, on Arm hardware or emulated",
	.operands = "-- COMMAND...",
	.details =
		"Runs COMMAND and writes its trace as a perf.data file. The program's input, output\n"
		"and exit status pass through.\n",
	.examples = "  tracewalk record -e cs_etm/@tmc_etr0/u -- ./app\n"
		    "  tracewalk record -e arm_spe/load_filter=1,min_latency=30/ -- ./app\n"
		    "  tracewalk record --driver emulate -e cs_etm/timestamp,retstack/u -- ./app\n",
	.most_operands = SIZE_MAX,
	.options = options,
	.values_size = sizeof(struct record_values),
	.run = run,
};
