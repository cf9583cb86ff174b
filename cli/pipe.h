/*
 * Input from a pipe, which is spooled as it comes. The first Ctrl-C ends it, and not the command.
 */
#ifndef CLI_PIPE_H
#define CLI_PIPE_H

#include "base/store.h"

#include <signal.h>

struct pipe_input {
	const char *name;
	int fd;
	struct store spool;
	bool has_ended;
	uint64_t deadline; /* after Ctrl-C, when reading stops; 0 before */
	struct sigaction old_action;
};

/* Is an operand a pipe, a FIFO or a socket? */
bool is_pipe(const char *path);

/* Each of these has said why, if it returns false. */

/* Close it either way. */
bool pipe_open(struct pipe_input *pipe, const char *path, const char *temp_dir);
void pipe_close(struct pipe_input *pipe);

/* Waits for bytes or the end, and then reads for so long, or until it has so many more. */
bool pipe_read(struct pipe_input *pipe, uint64_t milliseconds, uint64_t size);

#endif
