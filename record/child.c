#include "record/child.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	EXIT_NOT_RUN = 127
};

static _Noreturn void be_child(const struct child *child, const struct exec_call *call, int gate)
{
	char go;

	/* If we have been killed already, the gate is closed. */
	if (child->dies_with_us)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(gate, &go, sizeof(go)) != sizeof(go))
		_exit(EXIT_NOT_RUN);
	/* We ignore these two for the sake of our own output, and an exec would keep that. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
	(child->searches ? execvpe : execve)(call->path, (char *const *)call->arguments,
					     (char *const *)call->environment);

	int failure = errno;

	send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(EXIT_NOT_RUN);
}

static int catch_signals(sigset_t *old_mask)
{
	static const int caught[] = { SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT,
				      SIGTERM, SIGALRM, SIGUSR1, SIGUSR2 };
	sigset_t mask;

	/* If our parent left it ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&mask, caught[i]);
	sigprocmask(SIG_BLOCK, &mask, old_mask);
	return signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
}

static const char *cure_for(const struct child *child, int failure)
{
	if (failure == ENOEXEC)
		return child->searches
			       ? "; for an AArch64 program, try --driver emulate"
			       : "; build it with aarch64-linux-gnu-gcc, or begin a script with #!";
	/* Without a search, the file itself is known to be there. */
	if (failure == ENOENT && !child->searches)
		return "; its interpreter is missing, or its #! line ends in CRLF";
	return "";
}

static enum tw_status cannot_start(const struct child *child, int failure, struct tw_error *error)
{
	return FAIL(error, TW_EIO, "%s: cannot run it: %s%s", child->name, strerror(failure),
		    cure_for(child, failure));
}

enum tw_status child_fork_exec(struct child *child, const struct exec_call *call,
			       struct tw_error *error)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return FAIL(error, TW_EIO, "%s: cannot run it: %s", call->path, strerror(errno));
	child->name = call->arguments[0];
	child->gate = gate[0];
	child->signals = catch_signals(&child->old_mask);
	child->pid = child->signals < 0 ? -1 : fork();
	if (child->pid == 0) {
		close(gate[0]);
		be_child(child, call, gate[1]);
	}
	int failure = errno;

	close(gate[1]);
	return child->pid < 0 ? cannot_start(child, failure, error) : TW_OK;
}

enum tw_status child_fork(struct child *child, const char *const *command, struct tw_error *error)
{
	child->searches = true;
	return child_fork_exec(
		child, &(struct exec_call){ command[0], command, (const char *const *)environ },
		error);
}

enum tw_status child_release(struct child *child, struct tw_error *error)
{
	int failure;

	if (send(child->gate, "", 1, MSG_NOSIGNAL) < 0)
		return cannot_start(child, errno, error);
	if (read(child->gate, &failure, sizeof(failure)) == sizeof(failure))
		return cannot_start(child, failure, error);
	return TW_OK;
}

/* A terminal signals the whole process group, and the child has its own copy of those. */
static bool is_for_child(const struct signalfd_siginfo *info)
{
	return info->ssi_signo != SIGCHLD &&
	       (info->ssi_code != SI_KERNEL || info->ssi_signo == SIGALRM);
}

bool child_is_running(struct child *child)
{
	struct signalfd_siginfo info;

	while (read(child->signals, &info, sizeof(info)) == sizeof(info))
		if (is_for_child(&info) && !child->ended)
			kill(child->pid, (int)info.ssi_signo);
	if (!child->ended)
		child->ended = waitpid(child->pid, &child->wait_status, WNOHANG) != 0;
	return !child->ended;
}

void child_close(struct child *child)
{
	if (!child->name)
		return;
	if (child->pid > 0 && child_is_running(child)) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	close(child->gate);
	if (child->signals >= 0)
		close(child->signals);
	sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
}
