#include "record/plugin/exec.h"

#include "base/array.h"
#include "record/plugin/guest_memory.h"
#include "record/plugin/handlers.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define UNTAGGED    GENMASK(55, 0)
#define DESCRIPTORS "/proc/self/fd/"

struct words {
	const char **items;
	size_t count;
	size_t capacity;
};

/* A list of the guest's, with its NULL. The strings stay where they are. False if one is bad. */
static bool read_words(uint64_t list, struct words *words)
{
	for (uint8_t word[sizeof(uint64_t)]; list; list += sizeof(word)) {
		if (read_guest(list & UNTAGGED, word, sizeof(word)) != sizeof(word))
			return false;

		uint64_t string = load_le64(word) & UNTAGGED;

		if (!string)
			break;
		if (!read_guest(string, word, 1) || !ARRAY_PUSH(words, guest_pointer(string)))
			return false;
	}
	return ARRAY_PUSH(words, NULL);
}

/* One that still leads to the file once this process and its descriptors are gone. */
static bool read_path(const struct guest_exec *exec, const char *program, char path[PATH_MAX])
{
	char given[PATH_MAX] = "", own[sizeof(DESCRIPTORS "-2147483648/") + PATH_MAX];

	if (!read_guest(exec->path & UNTAGGED, given, sizeof(given) - 1))
		return false;
	if (*given != '/' && exec->folder != AT_FDCWD)
		snprintf(own, sizeof(own), DESCRIPTORS "%d%s%s", exec->folder, *given ? "/" : "",
			 given);
	else
		snprintf(own, sizeof(own), "%s",
			 strcmp(given, "/proc/self/exe") != 0 ? given : program);
	if (!strncmp(own, DESCRIPTORS, strlen(DESCRIPTORS)))
		return realpath(own, path);
	return snprintf(path, PATH_MAX, "%s", own) < PATH_MAX;
}

static int make_exec(const struct exec_call *call, bool is_emulated, void *context)
{
	struct slot *slot = context;

	if (slot)
		slot->exec_is_traced = is_emulated;
	handlers_unmark();
	execve(call->path, (char *const *)call->arguments, (char *const *)call->environment);
	if (slot)
		slot->exec_is_traced = false;
	return -1;
}

void exec_follow(const struct launcher *launcher, struct slot *slot, const char *program,
		 struct guest_exec exec)
{
	struct words arguments = { 0 }, environment = { 0 };
	char path[PATH_MAX];

	if (read_path(&exec, program, path) && read_words(exec.arguments, &arguments) &&
	    read_words(exec.environment, &environment))
		launcher_exec(launcher,
			      (struct exec_call){ path, arguments.items, environment.items },
			      make_exec, slot);
	ARRAY_FREE(&arguments);
	ARRAY_FREE(&environment);
}
