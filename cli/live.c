/*
 * The settings of raw trace are inferred, and its first bytes may not show them all. So they are
 * inferred again as more comes. If they then differ, the dump starts over, and leaves out the lines
 * that it has printed, unless those turn out wrong.
 */
#include "cli/live.h"

#include "formats/read/raw/runs.h"

#include <fcntl.h>

enum {
	/* A pipe that ends as soon as this is read like a file. */
	FIRST_READ_MS = 300,
	READ_MS = 50,
	READ_SIZE = 1 << 20,
	/*
	 * Up to the first size, settings are inferred at each read; up to the second, at each
	 * doubling.
	 */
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

static bool have_same_protocols(const struct tw_capture *a, const struct tw_capture *b)
{
	if (a->runs.items->info.framing != b->runs.items->info.framing ||
	    a->runs.items->info.offset != b->runs.items->info.offset ||
	    a->units.count != b->units.count)
		return false;
	for (size_t i = 0; i < a->units.count; i++)
		if (!a->units.items[i].is_idle &&
		    a->units.items[i].info.protocol != b->units.items[i].info.protocol)
			return false;
	return true;
}

static bool have_same_settings(const struct tw_capture *a, const struct tw_capture *b)
{
	if (!have_same_protocols(a, b))
		return false;
	for (size_t i = 0; i < a->units.count; i++) {
		const struct unit *x = &a->units.items[i], *y = &b->units.items[i];

		if (x->is_idle != y->is_idle || x->info.protocol != y->info.protocol ||
		    x->info.m_profile != y->info.m_profile || x->info.control != y->info.control ||
		    memcmp(&x->info.registers, &y->info.registers, sizeof(x->info.registers)) != 0)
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

	base->has_dropped_bytes = before > INFER_SIZE;
	/* Where that fails, the spool merely takes more room. */
	if (base->has_dropped_bytes)
		fallocate(pipe->spool.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (off_t)needed_from);
	live->has_failed = !pipe_read(pipe, READ_MS, READ_SIZE);
	base->has_more = pipe->spool.size - before >= READ_SIZE;
	infer_again(live);
	if (live->has_failed || live->better)
		return TW_ECANCELED;
	return raw_grow(live->capture, pipe->spool.size, !pipe->has_ended);
}

/* The first capture stays the caller's. */
static void start_over(struct live *live, const struct tw_capture *first)
{
	struct dump_pipe *pipe = &live->base;

	if (live->better) {
		pipe->was_wrong = !have_same_protocols(live->capture, live->better);
		if (live->capture != first)
			tw_capture_free(live->capture);
		live->capture = live->better;
		live->better = NULL;
	}
	if (!pipe->was_wrong)
		return;
	out_flush(&live->job->output.out);
	if (pipe->has_heading)
		say("%s: the trace has now shown other settings, so the lines above are wrong, and it is "
		    "dumped again from its start; to avoid that, give --protocol, --framing and --reg",
		    live->job->pipe.name);
	memset(pipe->printed, 0, sizeof(pipe->printed));
	pipe->was_wrong = false;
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
	       !live.has_failed)
		start_over(&live, capture);

	bool done = !live.has_failed && job_end_decoding(job, path, status) &&
		    job_report(job, path, live.capture, &losses);

	losses_free(&losses);
	tw_capture_free(live.better);
	if (live.capture != capture)
		tw_capture_free(live.capture);
	return done;
}
