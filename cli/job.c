#include "cli/job.h"

#include "cli/input_files.h"
#include "cli/live.h"
#include "cli/losses.h"
#include "cli/mapped_code.h"
#include "decoder/core/capture.h"
#include "decoder/stream/protocols.h"
#include "decoder/stream/run_input.h"
#include "formats/write/html/page.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

bool is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0;
}

const char *input_name(const char *path)
{
	return is_standard_input(path) ? "standard input" : path;
}

static bool is_elf_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SELFMAG];
	bool is_elf = fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG &&
		      memcmp(magic, ELFMAG, SELFMAG) == 0;

	if (fd >= 0)
		close(fd);
	return is_elf;
}

/*
 * Spares the work of a job that outputs_commit() would refuse. Binaries are opened only when they
 * run, and some debug files by libdw, so every ELF file is taken for input.
 */
static bool spares_inputs(const struct job *job)
{
	const struct output_file *output = &job->output;

	return !output->replaces ||
	       (input_files_spare(&output->replaced, output->name) &&
		(!is_elf_file(output->name) ||
		 REFUSE("%s is an ELF file, and may be part of the input; give -o another name",
			output->name)));
}

static bool close_output(struct job *job)
{
	bool was_open = job->output_is_open;

	job->output_is_open = false;
	return !was_open || output_close(&job->output);
}

bool job_open_output(struct job *job)
{
	job->output_is_open = output_open(&job->output, job->output_path);
	return job->output_is_open && spares_inputs(job);
}

bool job_open_output_in(struct job *job, struct output_folder *folder, const char *name,
			const char *extension)
{
	if (!close_output(job))
		return false;
	job->output_is_open = output_open_in_folder(&job->output, folder, name, extension);
	return job->output_is_open && spares_inputs(job);
}

static bool check_sysroot(const char *path)
{
	struct stat folder;

	if (!path)
		return true;
	if (stat(path, &folder) != 0)
		return REFUSE("--sysroot %s: %s", path, strerror(errno));
	return S_ISDIR(folder.st_mode) ||
	       REFUSE("--sysroot %s: not a folder; give a single binary with --elf", path);
}

static void warn_of_unused_options(const struct job *job, const char *path,
				   const struct tw_capture *capture)
{
	static const struct tw_registers unset;
	const struct tw_open_opts *opts = &job->open;

	if (!job->quiet && strcmp(capture->format, "raw") != 0 &&
	    (opts->framing || opts->given & ~(uint64_t)TW_SETTING_PROTOCOL ||
	     memcmp(&opts->registers, &unset, sizeof(unset)) != 0))
		say("%s: has its own framing and registers; --framing and --reg are for raw trace",
		    input_name(path));
	if (!job->quiet && opts->kallsyms &&
	    (capture->saved || !strstr(capture->format, "perf.data")))
		say("%s: --kallsyms is only for the trace in perf.data; give --elf vmlinux",
		    input_name(path));
}

/*
 * A name that leads to nothing is a mistake in the call, as a lack of memory is no input's fault.
 */
static bool may_leave_out(const struct job *job, const char *path, enum tw_status status)
{
	return job->adds_inputs && job->operands.count > 1 && status != TW_ENOMEM &&
	       (is_standard_input(path) || !access(path, F_OK));
}

/* Even -q does not hide it, because all of an input is lost. */
static bool leave_out(struct job *job, const char *cause)
{
	struct tw_loss loss = { TW_LOSS_MALFORMED_FILE, .count = 1, .detail = cause };
	struct tw_losses losses = { 0 };
	bool is_kept = losses_add(&losses, &loss) == TW_OK &&
		       losses_inherit(&job->losses, &losses) == TW_OK;

	losses_free(&losses);
	job->lost = true;
	say("left out: %s", cause);
	if (++job->inputs_left_out == job->operands.count)
		return REFUSE("none of the inputs can be read");
	return is_kept || REFUSE("out of memory");
}

/* A window may well hold all of one input, and none of another. */
static bool check_window(struct job *job)
{
	return ++job->inputs_opened < job->operands.count || job->window.is_interpolated ||
	       window_check(&job->window);
}

static void close_pipe(struct job *job)
{
	if (job->pipe.name)
		pipe_close(&job->pipe);
	job->pipe.name = NULL;
}

/* Reads all of it into job->pipe, unless *capture can be opened before that. */
static bool read_pipe(struct job *job, const char *path, struct tw_capture **capture)
{
	return pipe_open(&job->pipe, path, job->open.temp_dir) &&
	       (!job->may_be_live || live_open(job, capture)) &&
	       (*capture || pipe_read(&job->pipe, UINT64_MAX, UINT64_MAX));
}

static enum tw_status open_whole(struct job *job, const char *path, struct tw_capture **capture,
				 struct tw_error *error)
{
	if (!job->pipe.name && !is_standard_input(path))
		return tw_capture_open(path, &job->open, capture, error);

	enum tw_status status =
		tw_capture_open_fd(job->pipe.name ? job->pipe.spool.fd : STDIN_FILENO,
				   input_name(path), &job->open, capture, error);

	close_pipe(job);
	return status;
}

bool job_open_input(struct job *job, const char *path, struct tw_capture **capture)
{
	struct tw_error error = { "" };
	enum tw_status status;

	*capture = job->first;
	job->first = NULL;
	if (*capture)
		return true;
	/* A temporary file that grows past ulimit -f is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	if (!check_sysroot(job->open.sysroot))
		return false;
	if (is_standard_input(path) && isatty(STDIN_FILENO))
		return REFUSE("standard input is a terminal; pipe a capture in, or name a file");
	if (is_pipe(path) && !read_pipe(job, path, capture))
		return false;
	status = *capture ? TW_OK : open_whole(job, path, capture, &error);
	if (status != TW_OK && !*error.message)
		error_set(&error, "%s: %s", input_name(path), tw_status_text(status));
	if (status != TW_OK && may_leave_out(job, path, status))
		return leave_out(job, error.message) && check_window(job);
	if (status != TW_OK)
		return REFUSE("%s", error.message);
	if ((*capture)->saved &&
	    (window_is_given(&job->window) || !capture_takes_filters(*capture, &job->decode)))
		return REFUSE(
			"%s: holds counts and no trace, so --buffer, --trace-id, --cpu, --tid "
			"and --time cannot apply; give them when it is made",
			input_name(path));
	warn_of_unused_options(job, path, *capture);
	return spares_inputs(job) &&
	       window_apply(&job->window, input_name(path), *capture, &job->decode) &&
	       check_window(job);
}

bool job_open_first(struct job *job)
{
	struct tw_capture *capture;

	while (job_open_input(job, job->operands.items[0], &capture)) {
		job->first = capture;
		if (capture)
			return true;
		job->operands.items++;
		job->operands.count--;
		job->inputs_opened = job->inputs_left_out = 0;
	}
	tw_capture_free(capture);
	return false;
}

/* Is a value new to the set? Without memory it seems so, and is merely listed twice. */
static bool is_new(struct table *seen, uint64_t value)
{
	uint64_t *times = table_put(seen, value, 0);

	return !times || !(*times)++;
}

static bool check_buffer(const char *name, const struct tw_capture *capture, const char *buffer)
{
	struct phrase names = { 0 };
	struct table seen = { 0 };
	const struct tw_run *run;

	for (size_t i = 0; (run = tw_capture_run(capture, i)); i++) {
		if (strcmp(run->buffer, buffer) == 0)
			break;
		if (is_new(&seen, (uintptr_t)run->buffer))
			phrase_add_item(&names, "%s", run->buffer);
	}
	table_free(&seen);
	return run || REFUSE("%s: --buffer %s matches nothing; the buffers are: %s", name, buffer,
			     phrase_end_list(&names));
}

static bool check_units(const struct job *job, const char *name, const struct tw_capture *capture)
{
	struct phrase filter = { 0 };
	struct phrase units = { 0 };
	const struct tw_unit *unit;

	for (size_t i = 0; (unit = tw_capture_unit(capture, i)); i++) {
		if (selects_unit(&job->selection, unit))
			return true;
		if (unit_gives_samples(unit))
			phrase_add_item(&units, "SPE of CPU %d", unit->cpu);
		else if (unit->cpu >= 0)
			phrase_add_item(&units, "ID 0x%x on CPU %d", unit->trace_id, unit->cpu);
		else
			phrase_add_item(&units, "ID 0x%x on an unknown CPU", unit->trace_id);
	}
	if (job->cpu.given)
		phrase_add(&filter, "--cpu %d ", job->decode.cpu);
	if (job->trace_id.given)
		phrase_add(&filter, "--trace-id 0x%x ", job->decode.trace_id);
	return REFUSE("%s: %smatches nothing; the trace units are: %s", name, filter.text,
		      phrase_end_list(&units));
}

bool job_check_filters(const struct job *job, const char *path, const struct tw_capture *capture)
{
	const struct spe_filter *spe = &job->selection.spe;

	if ((spe->ops || spe->events || spe->least_latency) &&
	    !capture_has_trace(capture, TRACE_SAMPLES))
		return REFUSE("%s: holds no SPE, so --op, --event and --min-latency match nothing; "
			      "leave them out",
			      input_name(path));
	if (job->decode.buffer && !check_buffer(input_name(path), capture, job->decode.buffer))
		return false;
	return !(job->cpu.given || job->trace_id.given) ||
	       check_units(job, input_name(path), capture);
}

bool job_end_decoding(struct job *job, const char *path, enum tw_status status)
{
	progress_clear(&job->progress);
	if (status == TW_EIO)
		return REFUSE("%s: reading failed; did it or a binary change, or a disk fail?",
			      input_name(path));
	return status == TW_OK || REFUSE("%s: %s", input_name(path), tw_status_text(status));
}

static enum tw_status say_with_shares(const struct job *job, const char *path,
				      const struct tw_capture *capture, struct tw_losses *losses)
{
	struct loss_shares shares = { 0 };
	enum tw_status status =
		lacks_code(losses) ? loss_shares_measure(&shares, capture, &job->decode) : TW_OK;

	if (status == TW_OK)
		say_losses(input_name(path), losses, &shares);
	loss_shares_free(&shares);
	return status;
}

static enum tw_status add_to_page(struct job *job, const char *path,
				  const struct tw_capture *capture)
{
	/* The walk has no measure of its progress, and from this size on it takes seconds. */
	const uint64_t long_trace = 8 << 20;

	if (job->decode.progress &&
	    selected_trace_size(capture, &job->decode, TRACE_FLOW) > long_trace)
		say("%s: following every call for the page, which takes far longer than counting",
		    input_name(path));
	return html_page_add_input(job->page, input_name(path), capture, &job->decode);
}

bool job_report(struct job *job, const char *path, const struct tw_capture *capture,
		const struct tw_losses *decoded)
{
	/* Flushing puts the summary after the output where both go to one place. */
	bool cut_short = job->output_is_open && !out_flush(&job->output.out);
	struct tw_losses losses = { 0 };
	enum tw_status status = losses_add_all(&losses, tw_capture_losses(capture));

	if (status == TW_OK && decoded)
		status = losses_add_all(&losses, decoded);
	if (status == TW_OK)
		status = losses_inherit(&job->losses, &losses);
	job->lost |= losses.entries.count > 0;
	/* Under --strict the summary is the reason for failing. */
	if (status == TW_OK && (job->strict || !(job->quiet || cut_short)))
		status = say_with_shares(job, path, capture, &losses);
	losses_free(&losses);
	if (status == TW_OK && job->page && !(job->strict && job->lost))
		status = add_to_page(job, path, capture);
	return job_end_decoding(job, path, status);
}

bool job_check_strict(const struct job *job)
{
	return !(job->strict && job->lost) || REFUSE("trace was lost, and --strict forbids that");
}

enum exit_status job_finish(struct job *job, bool succeeded)
{
	succeeded = close_output(job) && succeeded && job_check_strict(job) && outputs_commit();
	return succeeded ? EXIT_DONE : EXIT_FAILED;
}

static bool holds_trace(const char *path, const struct tw_capture *capture)
{
	return !capture->saved ||
	       REFUSE("%s: holds %s and no trace; give it to 'tracewalk profile' or 'tracewalk "
		      "report'",
		      input_name(path), capture->saved->what);
}

bool check_complete(const struct tw_binary *binary)
{
	if (binary_is_stale(binary))
		return REFUSE(
			"%s: it or its debug file changed while it was being read; let the build finish, and supply the files that ran",
			binary_load(binary)->file);
	return !binary_is_incomplete(binary) || REFUSE("%s: out of memory", tw_binary_path(binary));
}

bool check_mapped(const struct tw_capture *capture)
{
	const struct mapping *mapping;
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (mapping->binary && !check_complete(mapping->binary))
			return false;
	return !mapped_code_was_lost() ||
	       REFUSE("a binary was cut short while it was read, or its disk failed; try again");
}

enum exit_status job_run_on_capture(struct job *job, const void *values, capture_printer *print)
{
	const char *path = job->operands.items[0];
	struct tw_capture *capture = NULL;
	bool done = job_open_output(job) && job_open_input(job, path, &capture) &&
		    holds_trace(path, capture) && job_check_filters(job, path, capture) &&
		    print(job, values, path, capture);

	done = (!capture || check_mapped(capture)) && done;
	tw_capture_free(capture);
	return job_finish(job, done);
}

bool job_visit_input(struct job *job, const char *path, capture_visitor *visit, void *context)
{
	struct tw_capture *capture;
	bool done = job_open_input(job, path, &capture) &&
		    (!capture || visit(job, context, path, capture));

	tw_capture_free(capture);
	return done;
}

bool job_visit_inputs(struct job *job, capture_visitor *visit, void *context)
{
	for (size_t i = 0; i < job->operands.count; i++)
		if (!job_visit_input(job, job->operands.items[i], visit, context))
			return false;
	return true;
}

void job_free(struct job *job)
{
	tw_capture_free(job->first);
	close_pipe(job);
	outputs_discard();
	input_files_free();
	losses_free(&job->losses);
	ARRAY_FOR(file, &job->code_files.list)
		free((char *)file->path);
	ARRAY_FREE(&job->code_files.list);
	if (job->binary.text)
		regfree(&job->binary.regex);
}
