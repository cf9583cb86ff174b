/* --time FROM,TO. */
#ifndef CLI_WINDOW_H
#define CLI_WINDOW_H

#include "cli/messages.h"

#include <tracewalk/capture.h>

struct moment {
	uint64_t value;
	bool given;
	bool in_nanoseconds; /* on the recorder's clock; otherwise it is a raw timestamp */
};

struct window {
	struct moment from;
	struct moment to;
};

static inline bool window_is_given(const struct window *window)
{
	return window->from.given || window->to.given;
}

/* The option's parser. field is a struct window. */
bool window_take(void *field, const char *text, struct tw_error *error);

/* Sets the time filter for a capture. False, after saying why, if its trace cannot tell the time.
 */
bool window_apply(const struct window *window, const char *name, const struct tw_capture *capture,
		  struct tw_decode_opts *opts);

#endif
