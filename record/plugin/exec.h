/* QEMU hands the guest's exec to the host, which leaves QEMU. So the plugin makes it first. */
#ifndef RECORD_PLUGIN_EXEC_H
#define RECORD_PLUGIN_EXEC_H

#include "record/plugin/channel.h"

/* The arguments of the guest's execveat(), with its pointers. */
struct guest_exec {
	int32_t folder;
	uint64_t path;
	uint64_t arguments;
	uint64_t environment;
};

/*
 * Returns only if the exec fails, and QEMU's own then tells the guest why. program is the one that
 * runs now. slot may be NULL.
 */
void exec_follow(const struct launcher *launcher, struct slot *slot, const char *program,
		 struct guest_exec exec);

#endif
