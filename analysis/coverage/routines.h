/* All the code that ran, cut into functions, even where there are no symbols. */
#ifndef ANALYSIS_COVERAGE_ROUTINES_H
#define ANALYSIS_COVERAGE_ROUTINES_H

#include "analysis/coverage/executed.h"
#include "base/table.h"

/* A symbol's code or, without one, what ran from the target of a call up to the next. */
struct routine {
	uint64_t instructions;
	uint64_t start;
	uint64_t end;
	const struct tw_symbol *symbol; /* or NULL */
	size_t binary;			/* an index into the binaries */
};

struct routines {
	ARRAY(struct routine) list; /* the busiest first */
	ARRAY(struct executed) binaries;
};

/* Returns TW_OK or TW_ENOMEM. Free them either way. */
MUST_CHECK enum tw_status routines_find(struct routines *routines,
					const struct tw_binary_counts *binaries, size_t count);
void routines_free(struct routines *routines);

#endif
