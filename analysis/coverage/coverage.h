/* Which source lines, functions and branches ran, and how often, over any number of binaries. */
#ifndef ANALYSIS_COVERAGE_COVERAGE_H
#define ANALYSIS_COVERAGE_COVERAGE_H

#include "analysis/source/lines.h"

#include <tracewalk/counts.h>

/* In the order in which a file's items are sorted. */
enum coverage_kind {
	COVERAGE_FUNCTION,
	COVERAGE_BRANCH,
	COVERAGE_LINE,
};

struct coverage_item {
	const char *file;
	uint32_t line;
	enum coverage_kind kind;
	uint64_t count;
	const char *name; /* of a function */
	uint64_t taken;	  /* of a branch */
	size_t serial;	  /* likewise: it keeps branches apart, in the order of the code */
};

/* All zeros is an empty one. */
struct coverage {
	ARRAY(struct coverage_item) items;
	struct source_lines lines;
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status coverage_add(struct coverage *coverage,
				       const struct tw_binary_counts *counts);

/* Sorts the items by file, kind, a function's name, and line, and adds up those about one thing. */
void coverage_sum(struct coverage *coverage);

void coverage_free(struct coverage *coverage);

#endif
