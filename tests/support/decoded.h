/* What a capture decodes to, as data and as short text, and what must hold for every capture. */
#ifndef TESTS_SUPPORT_DECODED_H
#define TESTS_SUPPORT_DECODED_H

#include "decoder/core/thread_context.h"

#include <tracewalk/tracewalk.h>

/* Its pointers live as long as the capture. Free it with ARRAY_FREE. */
struct element_list {
	struct tw_element *items;
	size_t count;
	size_t capacity;
};

struct lines {
	char **items;
	size_t count;
	size_t capacity;
};

PRINTF_LIKE(2) void lines_add(struct lines *lines, const char *format, ...);
void lines_sort(struct lines *lines);
void lines_free(struct lines *lines);

/* Prints where the two first differ, if they do. Returns whether they are equal, and frees both. */
bool lines_match(const char *what, struct lines *got, struct lines *wanted);

/* What is left out of text unless it is asked for. */
enum shown {
	SHOW_SYNC = 1 << 0,
	SHOW_TRACE_ON = 1 << 1,
	SHOW_CONTEXT = 1 << 2,
	SHOW_TID = 1 << 3,
	SHOW_BINARY = 1 << 4,
	SHOW_DETAIL = 1 << 5, /* offsets, and whatever else two equal decodings share */
	SHOW_ALL = 0x3f,
};

static inline bool range_ends_in_branch(const struct tw_range *range)
{
	return range->waypoint == TW_WAYPOINT_DIRECT || range->waypoint == TW_WAYPOINT_INDIRECT;
}

/* Adds a line such as "bad_flow x1" for each entry, and sorts the lines. */
void describe_losses(struct lines *lines, const struct tw_losses *losses, unsigned shown);

/* The losses are described too, unless that is NULL. */
struct element_list decode_elements(const struct tw_capture *capture,
				    const struct tw_decode_opts *opts, unsigned shown,
				    struct lines *losses);

/* Adds a line such as "1000-1008 E", unless the kind is not shown. script.h has them all. */
void describe_element(struct lines *lines, const struct tw_element *element, unsigned shown);

/* Every element and loss, in full. */
struct lines describe_capture(const struct tw_capture *capture, const struct tw_decode_opts *opts);

/* Sorted lines such as "1000-1008 x3 n1" and "1004>1100 x2". losses may be NULL. */
struct lines describe_counts(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			     unsigned shown, struct lines *losses);

/* The same for counts that have been made, which it frees. */
struct lines describe_sum(struct tw_counts *counts, unsigned shown, struct lines *losses);

/* Which paths the decoder takes through a capture, for a sink. */
struct decode_stats stats_of_decoding(const struct tw_capture *capture, enum sink sink);

/* Are tw_counts the sums of tw_elements, with the same losses? Prints the difference if not. */
bool counts_match_elements(const struct tw_capture *capture, const struct tw_decode_opts *opts);

/* Does other give the counts and losses that capture does on one thread? Likewise. */
bool counts_agree(const struct tw_capture *capture, const struct tw_capture *other,
		  const struct tw_decode_opts *opts);

#endif
