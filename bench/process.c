/*
 * bench-process COMMAND...
 *
 * Runs a command with its output thrown away, and prints what it used as JSON. A child's peak
 * memory starts from its parent's, so this links nothing but libc.
 */
#include "bench/usage.h"

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	struct usage from, to;
	int problem, status;
	pid_t child;

	if (argc < 2)
		errx(2, "usage: bench-process COMMAND...");
	if (posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0))
		errx(EXIT_FAILURE, "out of memory");

	from = usage_now(RUSAGE_CHILDREN);
	problem = posix_spawnp(&child, argv[1], &actions, NULL, argv + 1, environ);
	if (problem)
		errx(EXIT_FAILURE, "%s: %s", argv[1], strerror(problem));
	if (waitpid(child, &status, 0) < 0 || status)
		errx(EXIT_FAILURE, "%s failed", argv[1]);
	to = usage_now(RUSAGE_CHILDREN);

	posix_spawn_file_actions_destroy(&actions);
	usage_print(&from, &to);
	puts("}");
	return EXIT_SUCCESS;
}
