/* Finds the greatest speculation depth, TRCIDR8, under which commits and cancels add up. */
#ifndef FORMATS_READ_RAW_ETM4_DEPTH_H
#define FORMATS_READ_RAW_ETM4_DEPTH_H

#include "base/array.h"

enum {
	/* The deepest that is tried. No core has so many branches in flight. */
	MAX_INFERRED_DEPTH = 1024
};

enum depth_event_kind {
	DEPTH_P0,		 /* count elements */
	DEPTH_EXCEPTION_RETURN,	 /* P0 on M profile */
	DEPTH_TRANSACTION_START, /* P0 by TRCIDR0.COMMTRANS */
	DEPTH_COMMIT,
	DEPTH_CYCLE_COMMIT,	/* which means nothing without speculation */
	DEPTH_COMMIT_FROM_MOST, /* of the greatest depth less count */
	DEPTH_CANCEL,
	DEPTH_MISPREDICT,
	DEPTH_SYNC,   /* a Trace Info that says the depth is count */
	DEPTH_PERIOD, /* one that does not say */
	DEPTH_RESET,  /* the depth is now count, whatever it was */
};

struct depth_event {
	enum depth_event_kind kind;
	uint32_t count;
};

struct depth_events {
	struct depth_event *items;
	size_t count;
	size_t capacity;
};

struct depth_model {
	uint32_t most;
	bool exception_return_is_p0;
	bool transaction_start_is_p0;
};

/* The periods in which the events contradict the model. */
uint32_t depth_faults(const struct depth_events *events, struct depth_model model);

/* Do the events rule out a greater depth? */
bool depth_is_certain(const struct depth_events *events, struct depth_model model);

/*
 * Sets model->most to the depth with the fewest faults, and returns those. Of several, it is the
 * least that commits most of the end of the trace. But if the events are only some of the trace and
 * never reach a limit, the rest may go deeper, and room is left for it.
 */
uint32_t depth_find(const struct depth_events *events, bool are_all, struct depth_model *model);

#endif
