/* The paths of source files, each kept once, so that equal paths are equal pointers. */
#ifndef ANALYSIS_SOURCE_PATHS_H
#define ANALYSIS_SOURCE_PATHS_H

#include "base/string_set.h"

/*
 * The path of a file that a compiler named while in a folder, which may be NULL, without "." and
 * "..". It lives as long as the set. NULL if memory ran out.
 */
const char *source_paths_add(struct string_set *paths, const char *folder, const char *name);

#endif
