/*
 * Follows a history's calls and returns. It always starts at the first item, so the stack is right
 * wherever the window begins, and it goes at least twice: the callers of a trace that begins deep
 * in the stack show only when they are returned to.
 */
#ifndef ANALYSIS_CALLS_CALLS_H
#define ANALYSIS_CALLS_CALLS_H

#include "analysis/calls/functions.h"
#include "base/status.h"

#include <tracewalk/history.h>

/* The items from one ID up to another, and how many levels of calls. */
struct history_interval {
	uint64_t from;
	uint64_t to;
	uint64_t depth;
	bool has_inlined; /* each stay in an inlined function is a call too */
};

/* All of a history that TW_FILTER_TIME keeps. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status history_interval_selected(struct tw_history *history,
						    const struct tw_decode_opts *opts,
						    struct history_interval *interval);

/* A place in the history. */
struct history_position {
	uint64_t id;
	uint64_t instructions; /* of the interval, before it */
	uint64_t time;
};

struct call {
	struct function *function;
	struct history_position start; /* the interval's, if it was entered earlier */
	uint64_t serial;	       /* the same in both passes */
	uint64_t depth;		       /* from 0 */
	bool is_tail_call;	       /* it has taken the place of the call before it */
	bool entered_earlier;
	bool unfinished; /* it is left only because the interval ends */
};

/* Instructions, or one other item, which then is the history's. */
struct passed_items {
	uint64_t id;
	uint64_t count;
	uint64_t instructions;		/* of the interval, with these */
	const struct function *subject; /* of an exception or a gap; otherwise NULL */
};

/* Each returns TW_OK, or a status that stops the walk. Calls nest; the depth limit hides some. */
struct call_visitor {
	/* In the first pass, for calls of any depth; theirs is not known yet. May be NULL. */
	enum tw_status (*preview)(void *context, const struct call *call,
				  const struct history_position *end);
	enum tw_status (*enter)(void *context, const struct call *call);
	enum tw_status (*leave)(void *context, const struct call *call,
				const struct history_position *end);
	/* The preview had a wrong stack, and begins again. May be NULL. */
	void (*restart_preview)(void *context);
	/* Items of the history's span have passed. May be NULL. */
	enum tw_status (*advance)(void *context, const struct passed_items *items);
};

/* The functions are the caller's, and start empty. Returns a visitor's status, or the history's. */
MUST_CHECK enum tw_status walk_calls(struct tw_history *history,
				     const struct history_interval *interval,
				     struct functions *functions,
				     const struct call_visitor *visitor, void *context);

#endif
