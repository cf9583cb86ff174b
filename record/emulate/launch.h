/* Finds QEMU, our plugin, the program and its libraries, and makes QEMU's command line. */
#ifndef RECORD_EMULATE_LAUNCH_H
#define RECORD_EMULATE_LAUNCH_H

#include "record/record.h"

#include <limits.h>

/* All zeros is empty. */
struct launch {
	char qemu[PATH_MAX];
	char plugin[PATH_MAX];
	char program[PATH_MAX];
	char root[PATH_MAX]; /* where the guest's libraries are; empty if QEMU decides */
	char plugin_option[2 * PATH_MAX + 32];
	ARRAY(const char *) command;
};

/* Returns TW_OK or TW_EUNSUPPORTED. */
MUST_CHECK enum tw_status launch_find_tools(struct launch *launch, const struct record_opts *opts,
					    struct tw_error *error);

/* Finds everything, and fills in the command. The plugin will map channel_fd. */
MUST_CHECK enum tw_status launch_prepare(struct launch *launch, const struct record_opts *opts,
					 int channel_fd, struct tw_error *error);

#endif
