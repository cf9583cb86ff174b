/* The binaries of samples that are added up over several captures, and outlive them. */
#ifndef ANALYSIS_KEPT_BINARIES_H
#define ANALYSIS_KEPT_BINARIES_H

#include "base/table.h"

#include <tracewalk/code.h>

/* All zeros is empty. */
struct kept_binaries {
	ARRAY(const struct tw_binary *) list; /* each holds a reference */
	struct table index;
};

/* The first that was met of the same path, build and names. NULL if memory ran out. */
const struct tw_binary *keep_binary(struct kept_binaries *kept, const struct tw_binary *binary);

void kept_binaries_free(struct kept_binaries *kept);

#endif
