/* How often each exception of a Cortex-M ran, and for how long, by its DWT's exception trace. */
#ifndef ANALYSIS_RECORDS_EXCEPTIONS_H
#define ANALYSIS_RECORDS_EXCEPTIONS_H

#include "base/array.h"

#include <tracewalk/elements.h>

enum {
	EXCEPTION_NUMBERS = 512
};

/* Times are in the ticks of local timestamps. */
struct exception_total {
	uint16_t number;
	uint64_t count; /* of its entries */
	uint64_t
		timed; /* those with a time at both ends and no loss between; the rest is of them */
	uint64_t self; /* without the exceptions that interrupted it */
	uint64_t total;
	uint64_t least;
	uint64_t most;
};

struct active_exception {
	uint16_t number;
	uint64_t entered;
	uint64_t interrupted; /* for so long */
};

/* Those of one core that are being timed, the innermost last. Free it with ARRAY_FREE. */
struct exception_stack {
	ARRAY(struct active_exception) active;
	const struct tw_run *run;
};

/* Takes any element of the stack's trace unit. False if memory ran out. */
MUST_CHECK bool exceptions_take(struct exception_total totals[EXCEPTION_NUMBERS],
				struct exception_stack *stack, const struct tw_element *element);

/* Copies those that ran, the longest and then the most frequent first. Returns how many. */
size_t exceptions_rank(const struct exception_total totals[EXCEPTION_NUMBERS],
		       struct exception_total ranked[EXCEPTION_NUMBERS]);

#endif
