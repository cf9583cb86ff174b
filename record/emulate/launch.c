#include "record/emulate/launch.h"

#include "record/launcher/path_search.h"
#include "record/plugin/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONDA_QEMU_NAME "qemu-execve-aarch64"
#define PLUGIN_NAME	"tracewalk-qemu.so"
#define PRELOAD_NAME	"tracewalk-exec.so"
#define CROSS_SYSROOT	"/usr/aarch64-linux-gnu" /* Debian's */

static bool find_plugin(char path[PATH_MAX])
{
	char self[PATH_MAX];
	const char *folder = realpath("/proc/self/exe", self) ? dirname(self) : NULL;

	return (folder &&
		(try_file(path, folder, strlen(folder), PLUGIN_NAME) ||
		 try_file(path, folder, strlen(folder), "../lib/tracewalk/" PLUGIN_NAME))) ||
	       try_file(path, "", 0, INSTALLED_PLUGIN_FOLDER "/" PLUGIN_NAME);
}

/* In QEMU's options, a comma is written twice. */
static void make_plugin_option(struct launch *launch, const char *argument)
{
	char *at = stpcpy(launch->launcher.plugin_option, "file=");

	for (const char *path = launch->plugin; *path; path++) {
		*at++ = *path;
		if (*path == ',')
			*at++ = ',';
	}
	sprintf(at, ",%s", argument);
}

/* Runs a command with its output in a file. Returns its exit status, or -1. */
static int run_quietly(const char *const *command, int output)
{
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t pid;

	/* If our parent left it ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	if (posix_spawn_file_actions_init(&actions))
		return -1;
	if (!posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
	    !posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) &&
	    !posix_spawn(&pid, command[0], &actions, NULL, (char *const *)command, environ))
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* A static QEMU has no -plugin, and each takes only some versions of the interface. */
static bool loads_plugin(struct launch *launch, struct tw_error *error)
{
	/* QEMU loads plugins before it looks at the program. */
	const char *const command[] = { launch->launcher.qemu, "-plugin",
					launch->launcher.plugin_option, "/", NULL };
	int output = memfd_create("qemu", MFD_CLOEXEC);
	char said[512] = "";

	make_plugin_option(launch, PLUGIN_PROBE);

	bool loads = run_quietly(command, output) == PLUGIN_PROBE_STATUS;

	if (!loads && pread(output, said, sizeof(said) - 1, 0) >= 0)
		said[strcspn(said, "\n")] = 0;
	if (!loads)
		error_set(
			error,
			"%.256s cannot load tracewalk's plugin (%s), and a static QEMU loads none; "
			"put one from 7.2 to 10 that does in PATH, such as Debian 12's qemu-user "
			"or conda-forge's " CONDA_QEMU_NAME,
			launch->launcher.qemu, *said ? said : "it gave no reason");
	if (output >= 0)
		close(output);
	return loads;
}

/* The guest may change its folder before an exec. */
static void make_absolute(char path[PATH_MAX])
{
	char resolved[PATH_MAX];

	if (*path != '/' && realpath(path, resolved))
		memcpy(path, resolved, strlen(resolved) + 1);
}

/* The first that loads the plugin. If none does, the error is about the first. */
static bool find_qemu(struct launch *launch, const char *folder_list, struct tw_error *error)
{
	static const char *const names[] = { QEMU_NAME, CONDA_QEMU_NAME };

	error_set(error,
		  QEMU_NAME " is not in PATH; install it (on Debian 12: apt install qemu-user)");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (const char *folders = folder_list;
		     search_on(launch->launcher.qemu, "", &folders, names[i]); error = NULL)
			if (loads_plugin(launch, error))
				return true;
	return false;
}

enum tw_status launch_find_tools(struct launch *launch, const struct record_opts *opts,
				 struct tw_error *error)
{
	if (!find_plugin(launch->plugin))
		return FAIL(error, TW_EUNSUPPORTED,
			    PLUGIN_NAME " is not beside tracewalk, in ../lib/tracewalk from there, "
					"or in " INSTALLED_PLUGIN_FOLDER
					"; install it with tracewalk");
	return find_qemu(launch, opts->search_path, error) ? TW_OK : TW_EUNSUPPORTED;
}

static enum tw_status find_root(struct launch *launch, const char *sysroot, struct tw_error *error)
{
	struct stat status;

	const char *prefix = getenv("QEMU_LD_PREFIX");

	/* QEMU is told it each time, since the guest may clear its environment. */
	if (!sysroot) {
		if (!realpath(prefix ? prefix : CROSS_SYSROOT "/lib/..", launch->launcher.root))
			*launch->launcher.root = 0;
		return TW_OK;
	}
	if (!realpath(sysroot, launch->launcher.root) || stat(launch->launcher.root, &status))
		return FAIL(error, TW_EIO, "%s: cannot use it as the sysroot: %s", sysroot,
			    strerror(errno));
	if (!S_ISDIR(status.st_mode))
		return FAIL(error, TW_EIO, "%s: the sysroot must be a folder", sysroot);
	return TW_OK;
}

/* As with the guest's other files, one in the sysroot comes before the host's. */
static bool find_program(struct launch *launch, const struct record_opts *opts)
{
	const char *root = opts->sysroot ? launch->launcher.root : "";
	const char *name = opts->command[0];

	if (!strchr(name, '/'))
		return search_path(launch->program, root, opts->search_path, name) ||
		       search_path(launch->program, "", opts->search_path, name);
	return (*name == '/' && try_file(launch->program, root, strlen(root), name)) ||
	       try_file(launch->program, "", 0, name);
}

static enum tw_status check_program(const char *path, struct tw_error *error)
{
	struct store file;

	TRY(store_open(&file, path, error));
	store_close(&file);
	if (access(path, X_OK))
		return FAIL(error, TW_EIO, "%s: not executable; use chmod +x", path);
	return TW_OK;
}

/* It lies beside the plugin. LD_PRELOAD has no way to quote a path. */
static void find_preload(struct launch *launch)
{
	char *preload = launch->launcher.preload;

	if (!try_file(preload, launch->plugin,
		      (size_t)(strrchr(launch->plugin, '/') - launch->plugin), PRELOAD_NAME) ||
	    strpbrk(preload, " :"))
		*preload = 0;
}

/* Each QEMU opens the channel through us, since a program may close any descriptor. */
static void name_channel(struct launch *launch, int fd)
{
	struct stat status = { 0 };
	char argument[96];

	fstat(fd, &status);
	snprintf(argument, sizeof(argument), "channel=/proc/%d/fd/%d,inode=%" PRIu64, getpid(), fd,
		 (uint64_t)status.st_ino);
	make_plugin_option(launch, argument);
}

enum tw_status launch_prepare(struct launch *launch, const struct record_opts *opts, int channel_fd,
			      struct tw_error *error)
{
	const char *name = opts->command[0];

	TRY(launch_find_tools(launch, opts, error));
	TRY(find_root(launch, opts->sysroot, error));
	if (!find_program(launch, opts))
		return FAIL(error, TW_EIO, "%s: no such program%s", name,
			    strchr(name, '/')
				    ? ""
				    : " in PATH; for one in this folder, put ./ before it");
	make_absolute(launch->launcher.qemu);
	find_preload(launch);
	name_channel(launch, channel_fd);
	return check_program(launch->program, error);
}

struct first_exec {
	struct launch *launch;
	struct child *child;
	struct tw_error *error;
};

static int fork_child(const struct exec_call *call, bool is_emulated, void *context)
{
	const struct first_exec *first = context;

	first->launch->is_native = !is_emulated;
	if (!is_emulated && !*first->launch->launcher.preload)
		return FAIL(first->error, TW_EUNSUPPORTED,
			    "%s: " NOT_AARCH64
			    ", and what it starts cannot be followed; install " PRELOAD_NAME
			    " beside " PLUGIN_NAME ", in a path without spaces or colons",
			    call->path);
	return child_fork_exec(first->child, call, first->error);
}

enum tw_status launch_fork(struct launch *launch, const struct record_opts *opts,
			   struct child *child, struct tw_error *error)
{
	return launcher_exec(
		&launch->launcher,
		(struct exec_call){ launch->program, opts->command, (const char *const *)environ },
		fork_child, &(struct first_exec){ launch, child, error });
}
