/*
 * Bytes that can be read at any offset, by any thread: a file, or memory. A file is read and not
 * mapped, so memory use does not grow with it and its shrinking is an error, not a signal.
 */
#ifndef BASE_STORE_H
#define BASE_STORE_H

#include "base/array.h"
#include "base/status.h"

#include <sys/stat.h>

struct store {
	int fd; /* -1: the bytes are in memory */
	uint64_t size;
	struct bytes memory;
};

#define STORE_IN_MEMORY ((struct store){ .fd = -1 })

/* Opens a regular file. Anything else is refused without blocking: a path can come from input. */
MUST_CHECK enum tw_status store_open(struct store *store, const char *path, struct tw_error *error);

/*
 * Called, from any thread, for each file of the input, as by store_open(). The library's does
 * nothing. It is weak, so that the command can link its own and learn which files it must not write
 * over.
 */
void store_opened(const struct stat *file);

/* Makes an empty, nameless file in a folder; NULL is /tmp. */
MUST_CHECK enum tw_status store_open_temporary(struct store *store, const char *folder,
					       struct tw_error *error);

/* Appends to a temporary file or to memory. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status store_append(struct store *store, const void *data, size_t size,
				       struct tw_error *error);

/* Reads exactly size bytes. Returns TW_OK or TW_EIO. */
MUST_CHECK enum tw_status store_read(const struct store *store, uint64_t offset, void *data,
				     size_t size);

void store_close(struct store *store);

#endif
