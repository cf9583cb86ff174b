#include "record/emulate/launch.h"

#include "record/plugin/channel.h"

#include <errno.h>
#include <gelf.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define QEMU_NAME	"qemu-aarch64"
#define CONDA_QEMU_NAME "qemu-execve-aarch64"
#define PLUGIN_NAME	"tracewalk-qemu.so"
#define CROSS_SYSROOT	"/usr/aarch64-linux-gnu" /* Debian's */

static bool try_file(char path[PATH_MAX], const char *folder, size_t length, const char *name)
{
	struct stat status;
	bool slash = length && *name != '/';

	return snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, folder, slash ? "/" : "", name) <
		       PATH_MAX &&
	       stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Steps through a list like PATH to the next folder that has it, under a root that may be empty. */
static bool search_on(char path[PATH_MAX], const char *root, const char **folders, const char *name)
{
	char folder[PATH_MAX];

	while (*folders && **folders) {
		size_t length = strcspn(*folders, ":");
		int size = snprintf(folder, sizeof(folder), "%s%.*s", root, (int)length, *folders);

		*folders += length + ((*folders)[length] == ':');
		if (size < PATH_MAX && try_file(path, folder, strlen(folder), name) &&
		    access(path, X_OK) == 0)
			return true;
	}
	return false;
}

static bool search(char path[PATH_MAX], const char *root, const char *folders, const char *name)
{
	return search_on(path, root, &folders, name);
}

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
	char *at = stpcpy(launch->plugin_option, "file=");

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
	const char *const command[] = { launch->qemu, "-plugin", launch->plugin_option, "/", NULL };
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
			launch->qemu, *said ? said : "it gave no reason");
	if (output >= 0)
		close(output);
	return loads;
}

/* The first that loads the plugin. If none does, the error is about the first. */
static bool find_qemu(struct launch *launch, const char *search_path, struct tw_error *error)
{
	static const char *const names[] = { QEMU_NAME, CONDA_QEMU_NAME };

	error_set(error,
		  QEMU_NAME " is not in PATH; install it (on Debian 12: apt install qemu-user)");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (const char *folders = search_path;
		     search_on(launch->qemu, "", &folders, names[i]); error = NULL)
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

	if (!sysroot) {
		if (!getenv("QEMU_LD_PREFIX") && access(CROSS_SYSROOT "/lib", F_OK) == 0)
			strcpy(launch->root, CROSS_SYSROOT);
		return TW_OK;
	}
	if (!realpath(sysroot, launch->root) || stat(launch->root, &status))
		return FAIL(error, TW_EIO, "%s: cannot use it as the sysroot: %s", sysroot,
			    strerror(errno));
	if (!S_ISDIR(status.st_mode))
		return FAIL(error, TW_EIO, "%s: the sysroot must be a folder", sysroot);
	return TW_OK;
}

/* As with the guest's other files, one in the sysroot comes before the host's. */
static bool find_program(struct launch *launch, const struct record_opts *opts)
{
	const char *root = opts->sysroot ? launch->root : "";
	const char *name = opts->command[0];

	if (!strchr(name, '/'))
		return search(launch->program, root, opts->search_path, name) ||
		       search(launch->program, "", opts->search_path, name);
	return (*name == '/' && try_file(launch->program, root, strlen(root), name)) ||
	       try_file(launch->program, "", 0, name);
}

static enum tw_status check_program(const char *path, struct tw_error *error)
{
	struct store file;
	GElf_Ehdr header;

	TRY(store_open(&file, path, error));
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(file.fd, ELF_C_READ, NULL);
	bool fits = elf && gelf_getehdr(elf, &header) && header.e_machine == EM_AARCH64 &&
		    header.e_ident[EI_DATA] == ELFDATA2LSB;

	elf_end(elf);
	store_close(&file);
	if (!fits)
		return FAIL(error, TW_EUNSUPPORTED,
			    "%s: not an AArch64 Linux program; build it with aarch64-linux-gnu-gcc",
			    path);
	if (access(path, X_OK))
		return FAIL(error, TW_EIO, "%s: not executable; use chmod +x", path);
	return TW_OK;
}

static bool add_words(struct launch *launch, const char *const *words)
{
	for (; *words; words++)
		if (!ARRAY_PUSH(&launch->command, *words))
			return false;
	return true;
}

enum tw_status launch_prepare(struct launch *launch, const struct record_opts *opts, int channel_fd,
			      struct tw_error *error)
{
	const char *name = opts->command[0];
	const char *const start[] = { launch->qemu, "-plugin", launch->plugin_option,
				      "-0",	    name,      NULL };
	char argument[sizeof("fd=-2147483648")];

	TRY(launch_find_tools(launch, opts, error));
	TRY(find_root(launch, opts->sysroot, error));
	if (!find_program(launch, opts))
		return FAIL(error, TW_EIO, "%s: no such program%s", name,
			    strchr(name, '/')
				    ? ""
				    : " in PATH; for one in this folder, put ./ before it");
	TRY(check_program(launch->program, error));
	snprintf(argument, sizeof(argument), "fd=%d", channel_fd);
	make_plugin_option(launch, argument);
	if (!add_words(launch, start) ||
	    (*launch->root && !add_words(launch, (const char *[]){ "-L", launch->root, NULL })) ||
	    !add_words(launch, (const char *[]){ "--", launch->program, NULL }) ||
	    !add_words(launch, opts->command + 1) || !ARRAY_PUSH(&launch->command, NULL))
		return no_memory(error);
	return TW_OK;
}
