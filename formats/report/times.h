/* The timestamps in a capture, and their relation to the recorder's clock. */
#ifndef FORMATS_REPORT_TIMES_H
#define FORMATS_REPORT_TIMES_H

#include "base/status.h"
#include "formats/text/out.h"

#include <tracewalk/capture.h>

/* Raw values. Both are 0 if there is no timestamp. */
struct time_span {
	uint64_t first;
	uint64_t last;
};

/*
 * Reads the ETM packets that the options select, until it has seen so many timestamps. Returns
 * TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status time_span_read(const struct tw_capture *capture,
					 const struct tw_decode_opts *opts, uint64_t most,
					 struct time_span *span);

/* Do the timestamps of every selected trace unit convert to the recorder's clock? */
bool timestamps_convert(const struct tw_capture *capture, const struct tw_decode_opts *opts);

/* If they do: the first timestamp that is not before a time on that clock. */
uint64_t timestamp_at(const struct tw_capture *capture, uint64_t nanoseconds);

/* Prints the span of all that is selected. Returns as time_span_read() does. */
MUST_CHECK enum tw_status print_time_span(struct out *out, const struct tw_capture *capture,
					  const struct tw_decode_opts *opts, bool json);

#endif
