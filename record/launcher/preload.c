/*
 * Is preloaded into the native programs of an emulated recording, such as a shell or make, so that
 * the AArch64 programs which they start are traced. libc's own calls do not pass through here, so
 * each function of the family needs its stand-in.
 */
#include "record/launcher/launcher.h"
#include "record/launcher/path_search.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static struct launcher launcher;
static bool is_recording;
static struct {
	__typeof__(execve) *execve;
	__typeof__(execvpe) *execvpe;
	__typeof__(posix_spawn) *posix_spawn;
	__typeof__(posix_spawnp) *posix_spawnp;
} libc;

/* At the start, since the program may clear its environment. Another library's may come first. */
__attribute__((constructor)) static void prepare(void)
{
	if (libc.execve)
		return;
#define FIND(name) (*(void **)&libc.name = dlsym(RTLD_NEXT, #name))
	FIND(execve), FIND(execvpe), FIND(posix_spawn), FIND(posix_spawnp);
	is_recording = launcher_from_environment(&launcher);
}

struct request {
	bool searches; /* PATH */
	bool spawns;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int call_libc(const struct exec_call *call, bool is_emulated, void *context)
{
	const struct request *request = context;
	char *const *arguments = (char *const *)call->arguments;
	char *const *environment = (char *const *)call->environment;

	(void)is_emulated;
	if (!request->spawns)
		return (request->searches ? libc.execvpe : libc.execve)(call->path, arguments,
									environment);
	return (request->searches ? libc.posix_spawnp
				  : libc.posix_spawn)(request->pid, call->path, request->actions,
						      request->attributes, arguments, environment);
}

static int start(const char *name, char *const arguments[], char *const environment[],
		 struct request request)
{
	struct exec_call call = { name, (const char *const *)arguments,
				  (const char *const *)environment };
	const char *folders = getenv("PATH");
	char path[PATH_MAX];

	prepare();
	if (request.searches && !strchr(name, '/')) {
		if (!search_path(path, "", folders ? folders : "/bin:/usr/bin", name))
			return call_libc(&call, false, &request);
		call.path = path;
	}
	return is_recording ? launcher_exec(&launcher, call, call_libc, &request)
			    : call_libc(&call, false, &request);
}

/* For the functions that take a list of arguments, and after its NULL maybe an environment. */
static int start_listed(const char *name, const char *first, va_list rest, bool has_environment,
			bool searches)
{
	size_t count = 1;
	va_list again;

	va_copy(again, rest);
	for (const char *word = first; word; word = va_arg(again, const char *))
		count++;
	va_end(again);

	char **arguments = alloca(count * sizeof(*arguments));

	for (size_t i = 0; i < count; i++)
		arguments[i] = i ? va_arg(rest, char *) : (char *)first;
	return start(name, arguments, has_environment ? va_arg(rest, char **) : environ,
		     (struct request){ .searches = searches });
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

#define DEFINE_LISTED(function, has_environment, searches)                               \
	EXPORT int function(const char *name, const char *first, ...)                    \
	{                                                                                \
		va_list rest;                                                            \
		va_start(rest, first);                                                   \
		int result = start_listed(name, first, rest, has_environment, searches); \
		va_end(rest);                                                            \
		return result;                                                           \
	}

DEFINE_LISTED(execl, false, false)
DEFINE_LISTED(execle, true, false)
DEFINE_LISTED(execlp, false, true)

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	return start(path, arguments, environment, (struct request){ .searches = false });
}

EXPORT int execv(const char *path, char *const arguments[])
{
	return start(path, arguments, environ, (struct request){ .searches = false });
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	return start(name, arguments, environment, (struct request){ .searches = true });
}

EXPORT int execvp(const char *name, char *const arguments[])
{
	return start(name, arguments, environ, (struct request){ .searches = true });
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		       const posix_spawnattr_t *attributes, char *const arguments[],
		       char *const environment[])
{
	return start(path, arguments, environment,
		     (struct request){ false, true, pid, actions, attributes });
}

EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes, char *const arguments[],
			char *const environment[])
{
	return start(name, arguments, environment,
		     (struct request){ true, true, pid, actions, attributes });
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
