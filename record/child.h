/* The process that is recorded. All zeros is none. */
#ifndef RECORD_CHILD_H
#define RECORD_CHILD_H

#include "base/status.h"
#include "record/launcher/launcher.h"

#include <signal.h>

struct child {
	pid_t pid;
	const char *name;
	bool searches;	   /* PATH for it */
	bool dies_with_us; /* set before child_fork() */
	int signals;	   /* readable when child_is_running() has something to do */
	int gate; /* a socket: a byte lets the child exec, and an errno comes back if it cannot */
	bool ended;
	int wait_status;
	sigset_t old_mask;
};

/* Forks a child that waits to run a command, which is looked for in PATH. */
MUST_CHECK enum tw_status child_fork(struct child *child, const char *const *command,
				     struct tw_error *error);
/* The same for a call of execve(). */
MUST_CHECK enum tw_status child_fork_exec(struct child *child, const struct exec_call *call,
					  struct tw_error *error);

/* Returns once it has made its exec. */
MUST_CHECK enum tw_status child_release(struct child *child, struct tw_error *error);

/* Also passes on to it any signal that would end us, and was sent to us alone. */
bool child_is_running(struct child *child);

/* Kills it, if it has not ended. */
void child_close(struct child *child);

#endif
