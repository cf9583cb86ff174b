/* The timestamps in a capture, and their relation to the recorder's clock. */
#ifndef ANALYSIS_TIMES_H
#define ANALYSIS_TIMES_H

#include "base/status.h"

#include <inttypes.h>
#include <tracewalk/capture.h>

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

/* For printf(): nanoseconds, as --time takes them back. */
#define SECONDS_FORMAT "%" PRIu64 ".%09" PRIu64 "s"
#define SECONDS(time)  (time) / NANOSECONDS_PER_SECOND, (time) % NANOSECONDS_PER_SECOND

/* Raw values, of packets and of samples. Both are 0 if there is no timestamp. */
struct trace_span {
	uint64_t first;
	uint64_t last;
};

/* Widens a span to hold a value that is not 0. */
static inline void trace_span_add(struct trace_span *span, uint64_t value)
{
	span->first = span->first ? MIN(span->first, value) : value;
	span->last = MAX(span->last, value);
}

/* Of the trace that the options select. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status trace_span_read(const struct tw_capture *capture,
					  const struct tw_decode_opts *opts,
					  struct trace_span *span);

/* What a window of raw values, [from, to), does to the timestamps of some captures. */
struct window_effect {
	bool keeps_some;
	bool drops_some;
};

/*
 * Adds what it does to one more. It reads only until both are known, so the span is whole only if
 * one of them stays false. Returns as trace_span_read() does.
 */
MUST_CHECK enum tw_status window_effect_add(struct window_effect *effect,
					    const struct tw_capture *capture, uint64_t from,
					    uint64_t to, struct trace_span *span);

/* Do the timestamps of every selected trace unit convert to the recorder's clock? */
bool timestamps_convert(const struct tw_capture *capture, const struct tw_decode_opts *opts);

/* If they do: the first timestamp that is not before a time on that clock. */
uint64_t timestamp_at(const struct tw_capture *capture, uint64_t nanoseconds);

#endif
