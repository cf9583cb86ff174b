/* An input as files in a temporary folder, for the readers that follow paths. */
#ifndef FUZZ_SUPPORT_FOLDER_H
#define FUZZ_SUPPORT_FOLDER_H

#include "fuzz/support/harness.h"

/*
 * Replaces the folder's files, and returns the path of the first, which is the input's first part.
 * Each further part begins with a line that is its name; one without a usable name is left out.
 */
const char *folder_fill(const char *first_name, struct reader input);

/* The folder, which is removed when the program ends. */
const char *folder_path(void);

/* Could a path in the input, put under a sysroot, lead out of it? A run must not depend on that. */
static inline bool may_climb(const uint8_t *data, size_t size)
{
	return memmem(data, size, "../", 3);
}

/* A descriptor of a nameless file with these bytes. It lasts until the next call. */
int memory_file(struct reader bytes);

#endif
