/*
 * Starts a program of an emulated recording: an AArch64 one under QEMU, and any other natively,
 * with a library preloaded that brings its own execs back here. The recorder, the plugin and that
 * library all use it. It allocates nothing, so it is safe after vfork.
 */
#ifndef RECORD_LAUNCHER_LAUNCHER_H
#define RECORD_LAUNCHER_LAUNCHER_H

#include <limits.h>
#include <stdbool.h>

#define QEMU_NAME "qemu-aarch64"

struct launcher {
	char qemu[PATH_MAX];
	char plugin_option[2 * PATH_MAX + 128];
	char root[PATH_MAX];	/* where the guest's files are; empty if QEMU decides */
	char preload[PATH_MAX]; /* empty if there is none */
};

/* The arguments of execve(). */
struct exec_call {
	const char *path;
	const char *const *arguments;
	const char *const *environment;
};

/* Makes a call, whose strings last until it returns. */
typedef int exec_maker(const struct exec_call *call, bool is_emulated, void *context);

/* Turns a call into the one that keeps its program in the recording, and returns what make does. */
int launcher_exec(const struct launcher *launcher, struct exec_call call, exec_maker *make,
		  void *context);

/* In a program that was started natively. False if it is in no recording. */
bool launcher_from_environment(struct launcher *launcher);

#endif
