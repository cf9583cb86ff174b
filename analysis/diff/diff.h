/* What changed between two sets of counts, which may be of different builds. */
#ifndef ANALYSIS_DIFF_DIFF_H
#define ANALYSIS_DIFF_DIFF_H

#include "analysis/diff/pairing.h"
#include "analysis/source/lines.h"

/* Code without a line goes by its function, and without that by its binary. */
enum diff_by {
	DIFF_BY_FUNCTION,
	DIFF_BY_LINE,
	DIFF_BY_BRANCH, /* conditional ones: each of one build, or else those of a line together */
};

struct diff_counts {
	uint64_t instructions;
	uint64_t taken;	    /* branches */
	uint64_t not_taken; /* conditional ones */
	uint64_t entries;   /* of a function */
};

struct diff_row {
	struct diff_counts sides[SIDE_COUNT];
	uint64_t rank;
	size_t serial; /* settles ties */
	/* Where it is afterwards or, if it did not run then, before: */
	enum side placed_by;
	const struct tw_binary *binary;
	const char *function; /* its symbol, or NULL */
	const char *file;     /* or NULL */
	uint32_t line;
	bool has_address;
	uint64_t address;
};

/* All zeros is an empty one. */
struct diff {
	ARRAY(struct diff_row) rows;	       /* those that changed, the greatest change first */
	struct diff_counts totals[SIDE_COUNT]; /* only instructions and taken branches */
	struct source_lines lines;
	struct string_set names;
};

/* The rows point into the counts. Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status diff_make(struct diff *diff, enum diff_by by,
				    const struct side_counts sides[SIDE_COUNT]);
void diff_free(struct diff *diff);

#endif
