/* Finds QEMU, our plugin, the program and its libraries, and starts the command. */
#ifndef RECORD_EMULATE_LAUNCH_H
#define RECORD_EMULATE_LAUNCH_H

#include "record/launcher/launcher.h"
#include "record/record.h"

#define NOT_AARCH64 "not an AArch64 Linux program"

/* All zeros is empty. */
struct launch {
	struct launcher launcher;
	char plugin[PATH_MAX];
	char program[PATH_MAX];
	bool is_native; /* the command is the host's own, and only what it starts is traced */
};

/* Returns TW_OK or TW_EUNSUPPORTED. */
MUST_CHECK enum tw_status launch_find_tools(struct launch *launch, const struct record_opts *opts,
					    struct tw_error *error);

/* Finds everything. The plugin will map channel_fd. */
MUST_CHECK enum tw_status launch_prepare(struct launch *launch, const struct record_opts *opts,
					 int channel_fd, struct tw_error *error);

/* As child_fork(), for the command. */
MUST_CHECK enum tw_status launch_fork(struct launch *launch, const struct record_opts *opts,
				      struct child *child, struct tw_error *error);

#endif
