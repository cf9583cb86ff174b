/* The paths of source files, each kept once, so that equal paths are equal pointers. */
#ifndef ANALYSIS_SOURCE_PATHS_H
#define ANALYSIS_SOURCE_PATHS_H

#include "base/table.h"

/* All zeros is an empty set. */
struct source_paths {
	struct table numbers; /* of a path: 1 + its index */
	ARRAY(char *) texts;
};

/*
 * The path of a file that a compiler named while in a folder, which may be NULL, without "." and
 * "..". It lives as long as the set. NULL if memory ran out.
 */
const char *source_paths_add(struct source_paths *paths, const char *folder, const char *name);

void source_paths_free(struct source_paths *paths);

#endif
