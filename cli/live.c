/*
 * The settings of raw trace are inferred, and its first bytes may not show them all. So they are
 * inferred again as more comes. If they then differ, the dump starts over, and leaves out the lines
 * that it has printed.
 */
#include "cli/live.h"

#include "formats/read/raw/runs.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
	/* A pipe that ends as soon as this is read like a file. */
	FIRST_READ_MS = 300,
	READ_MS = 50,
	READ_SIZE = 1 << 20,
	/* Up to the first size, settings are inferred at each read; up to the second, at each
	 * doubling. */
	INFER_ALWAYS_SIZE = 256 << 10,
	INFER_SIZE = 16 << 20,
	HINT_MS = 2000,
};

struct live {
	struct dump_pipe base;
	struct job *job;
	struct tw_capture *capture;
	struct tw_capture *better; /* with the settings that the trace has since shown; or NULL */
	uint64_t inferred_size;
	bool has_failed;
};

static enum tw_status open_spool(const struct job *job, struct tw_capture **capture,
				 struct tw_error *error)
{
	return capture_open_growing(job->pipe.spool.fd, job->pipe.name, &job->open, capture, error);
}

static bool is_time_to_infer(uint64_t size, uint64_t last_size)
{
	return size <= INFER_ALWAYS_SIZE || size / 2 >= last_size;
}

bool live_open(struct job *job, struct tw_capture **capture)
{
	struct pipe_input *pipe = &job->pipe;
	uint64_t tried_size = 0, hint_time = 0;
	struct tw_error error;

	while (pipe_read(pipe, FIRST_READ_MS, UINT64_MAX)) {
		if (pipe->has_ended || !is_raw_trace(&pipe->spool))
			return true;
		if (!is_time_to_infer(pipe->spool.size, tried_size))
			continue;
		tried_size = pipe->spool.size;

		enum tw_status status = open_spool(job, capture, &error);

		if (status != TW_EFORMAT)
			return status == TW_OK || REFUSE("%s", error.message);
		if (hint_time && milliseconds_now() >= hint_time && !job->quiet) {
			say("%s (so far: it is still being read)", error.message);
			hint_time = UINT64_MAX;
		}
		hint_time = hint_time ? hint_time : milliseconds_now() + HINT_MS;
	}
	return false;
}

static bool have_same_settings(const struct tw_capture *a, const struct tw_capture *b)
{
	const struct tw_run *a_run = tw_capture_run(a, 0), *b_run = tw_capture_run(b, 0);

	if (a_run->framing != b_run->framing || a_run->offset != b_run->offset ||
	    a->units.count != b->units.count)
		return false;
	for (size_t i = 0; i < a->units.count; i++) {
		const struct tw_unit *x = tw_capture_unit(a, i), *y = tw_capture_unit(b, i);

		if (x->protocol != y->protocol || x->trace_id != y->trace_id ||
		    x->m_profile != y->m_profile || x->control != y->control ||
		    memcmp(&x->registers, &y->registers, sizeof(x->registers)) != 0)
			return false;
	}
	return true;
}

static void infer_again(struct live *live)
{
	const struct pipe_input *pipe = &live->job->pipe;

	if (pipe->spool.size > INFER_SIZE || pipe->spool.size == live->inferred_size ||
	    !(pipe->has_ended || is_time_to_infer(pipe->spool.size, live->inferred_size)))
		return;
	live->inferred_size = pipe->spool.size;
	if (open_spool(live->job, &live->better, NULL) == TW_OK &&
	    have_same_settings(live->capture, live->better)) {
		tw_capture_free(live->better);
		live->better = NULL;
	}
}

static enum tw_status read_more(struct dump_pipe *base, uint64_t needed_from)
{
	struct live *live = (struct live *)base;
	struct pipe_input *pipe = &live->job->pipe;
	const uint64_t before = pipe->spool.size;

	/* Where that fails, the spool merely takes more room. */
	if (before > INFER_SIZE && needed_from)
		fallocate(pipe->spool.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (off_t)needed_from);
	live->has_failed = !pipe_read(pipe, READ_MS, READ_SIZE);
	base->has_more = pipe->spool.size - before >= READ_SIZE;
	infer_again(live);
	if (live->has_failed || live->better)
		return TW_ECANCELED;
	return raw_grow(live->capture, pipe->spool.size, !pipe->has_ended);
}

bool live_dump(struct job *job, const char *path, struct tw_capture *capture, struct dump_opts opts)
{
	struct live live = {
		{ .read = read_more }, job, capture, .inferred_size = job->pipe.spool.size
	};
	struct tw_losses losses = { 0 };
	enum tw_status status;

	opts.pipe = &live.base;
	while ((status = dump_capture(&job->output.out, live.capture, &opts, &losses)) ==
		       TW_ECANCELED &&
	       !live.has_failed) {
		if (live.capture != capture)
			tw_capture_free(live.capture);
		live.capture = live.better;
		live.better = NULL;
	}
	if (live.base.wrong_until)
		say("%s: the lines up to offset 0x%" PRIx64
		    " were decoded before the trace had shown "
		    "its settings, and some are wrong; give those with --protocol, --framing and --reg",
		    job->pipe.name, live.base.wrong_until);

	bool done = !live.has_failed && job_end_decoding(job, path, status) &&
		    job_report(job, path, live.capture, &losses);

	losses_free(&losses);
	tw_capture_free(live.better);
	if (live.capture != capture)
		tw_capture_free(live.capture);
	return done;
}
