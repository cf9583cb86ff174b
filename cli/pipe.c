#include "cli/pipe.h"

#include "cli/job.h"
#include "formats/read/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
	/* A signal can come between a look at the flag and the wait. */
	MAX_WAIT_MS = 250,
	/* Ctrl-C reaches the writer too, and perf then writes what it still has. */
	LAST_WAIT_MS = 1000,
};

static volatile sig_atomic_t is_interrupted;
static const struct pipe_input *interruptible;

static void interrupt(int number)
{
	is_interrupted = true;
	sigaction(number, &interruptible->old_action, NULL);
}

bool is_pipe(const char *path)
{
	struct stat file;

	if (is_standard_input(path) ? fstat(STDIN_FILENO, &file) : stat(path, &file))
		return false;
	return S_ISFIFO(file.st_mode) || (S_ISSOCK(file.st_mode) && is_standard_input(path));
}

bool pipe_open(struct pipe_input *pipe, const char *path, const char *temp_dir)
{
	struct tw_error error;

	*pipe = (struct pipe_input){ .name = input_name(path), .spool = STORE_IN_MEMORY };
	sigaction(SIGINT, NULL, &pipe->old_action);
	pipe->fd = is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					   : open(path, O_RDONLY | O_CLOEXEC);
	if (pipe->fd < 0)
		return REFUSE("%s: %s", pipe->name, strerror(errno));
	return store_open_temporary(&pipe->spool, temp_dir, &error) == TW_OK ||
	       REFUSE("%s", error.message);
}

/* Until there is something to show for it, Ctrl-C ends the command as usual. */
static void catch_interrupt(const struct pipe_input *pipe)
{
	interruptible = pipe;
	is_interrupted = false;
	if (pipe->old_action.sa_handler != SIG_IGN)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = interrupt, .sa_flags = SA_RESTART },
			  NULL);
}

static void end_reading(struct pipe_input *pipe)
{
	if (interruptible == pipe)
		sigaction(SIGINT, &pipe->old_action, NULL);
	interruptible = NULL;
	pipe->has_ended = true;
	if (pipe->fd >= 0)
		close(pipe->fd);
	pipe->fd = -1;
}

void pipe_close(struct pipe_input *pipe)
{
	end_reading(pipe);
	store_close(&pipe->spool);
}

static bool read_piece(struct pipe_input *pipe, uint64_t until)
{
	const uint64_t now = milliseconds_now();
	struct pollfd wanted = { .fd = pipe->fd, .events = POLLIN };
	enum tw_status status = TW_OK;
	struct tw_error error;

	if (poll(&wanted, 1, (int)MIN(until - MIN(until, now), MAX_WAIT_MS)) > 0)
		status = spool_piece(pipe->fd, pipe->name, &pipe->spool, &error);
	if (pipe->spool.size && !interruptible)
		catch_interrupt(pipe);
	if (interruptible && is_interrupted && !pipe->deadline) {
		say("%s: interrupted; going on with the trace so far", pipe->name);
		pipe->deadline = now + LAST_WAIT_MS;
	}
	if (status != TW_OK || (pipe->deadline && now >= pipe->deadline))
		end_reading(pipe);
	return status >= TW_OK || REFUSE("%s", error.message);
}

bool pipe_read(struct pipe_input *pipe, uint64_t milliseconds, uint64_t size)
{
	const uint64_t before = pipe->spool.size;

	while (!pipe->has_ended && pipe->spool.size == before)
		if (!read_piece(pipe, UINT64_MAX))
			return false;

	const uint64_t until = add_saturating(milliseconds_now(), milliseconds);

	while (!pipe->has_ended && pipe->spool.size - before < size && milliseconds_now() < until)
		if (!read_piece(pipe, until))
			return false;
	return true;
}
