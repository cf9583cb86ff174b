/* Finds files in folders, and programs in lists like PATH. */
#ifndef RECORD_LAUNCHER_PATH_SEARCH_H
#define RECORD_LAUNCHER_PATH_SEARCH_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Is there a regular file of that name in a folder, whose length may be 0? */
bool try_file(char path[PATH_MAX], const char *folder, size_t length, const char *name);

/* Steps through a list to the next folder that has the program, under a root that may be empty. */
bool search_on(char path[PATH_MAX], const char *root, const char **folders, const char *name);

static inline bool search_path(char path[PATH_MAX], const char *root, const char *folders,
			       const char *name)
{
	return search_on(path, root, &folders, name);
}

#endif
