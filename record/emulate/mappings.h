/* The guest's binaries and mappings, under the paths that the guest knows. */
#ifndef RECORD_EMULATE_MAPPINGS_H
#define RECORD_EMULATE_MAPPINGS_H

#include "base/table.h"
#include "image/binary.h"
#include "record/plugin/channel.h"
#include "record/record.h"

struct guest_binary {
	char *path;
	const struct tw_binary *code; /* NULL for anonymous memory */
	uint32_t number;	      /* from 1 */
};

struct guest_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	const struct guest_binary *binary;
};

/* The code that one thread can run. All zeros is empty. */
struct guest_view {
	ARRAY(struct guest_mapping) mappings;
	size_t last_found;
};

/* All zeros is empty. */
struct guest_binaries {
	ARRAY(struct guest_binary *) all;
	struct table index;   /* path and inode to a number */
	struct table written; /* a process to the serial of its latest region in the file */
	const char *root;     /* taken off the front of paths; or NULL */
};

/* Adds a region to a thread's view and, if it is new, to the file. False if memory ran out. */
bool guest_map(struct guest_binaries *binaries, struct guest_view *view, struct perf_writer *writer,
	       const struct perf_stamp *stamp, const struct region *region);

/* A new process may have the ID of an old one. */
void guest_forget_process(struct guest_binaries *binaries, int32_t pid);

void guest_binaries_free(struct guest_binaries *binaries);

/* Turns a run-time address into an ELF address in a binary. NULL if no file has that code. */
const struct guest_binary *guest_locate(struct guest_view *view, uint64_t *address);

#endif
