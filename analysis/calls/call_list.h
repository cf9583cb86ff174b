/* Every call with its totals, in the order of entry, in memory that does not grow with them. */
#ifndef ANALYSIS_CALLS_CALL_LIST_H
#define ANALYSIS_CALLS_CALL_LIST_H

#include "analysis/calls/calls.h"

/* Returns TW_OK, or a status that stops the listing. */
typedef enum tw_status call_consumer(void *context, const struct call *call,
				     const struct history_position *end);

/* All zeros is an empty one. */
struct call_list {
	struct functions functions;
	ARRAY(const struct function *) last_stack; /* the innermost first */
};

/* Returns the consumer's status, or the history's. */
MUST_CHECK enum tw_status list_calls(struct call_list *list, struct tw_history *history,
				     const struct history_interval *interval,
				     call_consumer *consume, void *context);

void call_list_free(struct call_list *list);

#endif
