/* Finds things by name. Letter case counts only among names that differ in nothing else. */
#ifndef FORMATS_READ_SNAPSHOT_NAMES_H
#define FORMATS_READ_SNAPSHOT_NAMES_H

#include "base/array.h"

struct name {
	const char *text; /* borrowed */
	size_t index;
};

/* Push the names, sort them once, and look them up. Free it with ARRAY_FREE. */
struct names {
	struct name *items;
	size_t count;
	size_t capacity;
};

void names_sort(struct names *names);

/* Of equal names, the one with the lowest index. NULL if there is none. */
const struct name *names_find(const struct names *names, const char *text);

#endif
