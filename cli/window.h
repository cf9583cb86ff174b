/* --time FROM,TO. */
#ifndef CLI_WINDOW_H
#define CLI_WINDOW_H

#include "analysis/times.h"
#include "cli/messages.h"

struct time_bound {
	uint64_t value;
	bool given;
	bool in_nanoseconds; /* on the recorder's clock; otherwise it is a raw timestamp */
	bool is_relative;    /* to the first timestamp of each capture */
};

struct time_window {
	struct time_bound from;
	struct time_bound to;
	bool is_interpolated; /* it can cut between timestamps, so the command checks it itself */
	/* Of the captures so far: */
	uint64_t origin; /* what the latest one adds to the bounds */
	struct window_effect effect;
	struct trace_span timestamps;
	struct trace_span nanoseconds; /* of those whose timestamps convert */
};

static inline bool window_is_given(const struct time_window *window)
{
	return window->from.given || window->to.given;
}

/* The option's parser. field is a struct window. */
bool window_take(void *field, const char *text, struct tw_error *error);

/* Sets the time filter for a capture. False, after saying why, if it cannot tell the time. */
bool window_apply(struct time_window *window, const char *name, const struct tw_capture *capture,
		  struct tw_decode_opts *opts);

/* A bound's value for the latest capture, in the bound's unit. */
uint64_t window_resolve(const struct time_window *window, const struct time_bound *bound);

/*
 * False, after showing the span of the captures, if it cuts off none of their timestamps, or all.
 */
bool window_check(const struct time_window *window);

#endif
