#include "record/plugin/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* PR_SET_PDEATHSIG would not do: a process that the guest forks may well outlive its own parent. */
static void *await_recorder(void *argument)
{
	struct channel *channel = argument;

	if (pthread_mutex_lock(&channel->recorder_alive) == EOWNERDEAD)
		pthread_mutex_consistent(&channel->recorder_alive);
	pthread_mutex_unlock(&channel->recorder_alive);
	if (!channel->program_ended)
		kill(getpid(), SIGKILL);
	return NULL;
}

bool watchdog_start(struct channel *channel)
{
	sigset_t all, before;
	pthread_t thread;

	/* QEMU's handlers must run on the guest's threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool started = pthread_create(&thread, NULL, await_recorder, channel) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (started)
		pthread_detach(thread);
	return started;
}
