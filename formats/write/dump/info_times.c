#include "formats/write/dump/info.h"

#include "analysis/times.h"
#include "decoder/core/capture.h"
#include "formats/write/text/json.h"

/* clock is NULL if the timestamps do not convert. */
static void print_timestamp(struct out *out, const char *name, uint64_t timestamp,
			    const struct clock *clock)
{
	out_format(out, "  %-5s  0x%" PRIx64, name, timestamp);
	if (clock)
		out_format(out, "  " SECONDS_FORMAT, SECONDS(clock_nanoseconds(clock, timestamp)));
	out_char(out, '\n');
}

enum tw_status print_time_span(struct out *out, const struct tw_capture *capture,
			       const struct tw_decode_opts *opts, bool json)
{
	const struct clock *clock = timestamps_convert(capture, opts) ? &capture->clock : NULL;
	struct trace_span span;

	TRY(trace_span_read(capture, opts, &span));
	if (!json) {
		out_format(out, "\n%s timestamps:%s\n",
			   capture_has_trace(capture, TRACE_SAMPLES)   ? "SPE"
			   : capture_has_trace(capture, TRACE_RECORDS) ? "Global"
								       : "ETM",
			   span.first ? "" : " none");
		if (span.first) {
			print_timestamp(out, "first", span.first, clock);
			print_timestamp(out, "last", span.last, clock);
		}
	} else if (span.first) {
		json_begin(out, "times");
		json_hex(out, "first", span.first);
		json_hex(out, "last", span.last);
		if (clock) {
			json_number(out, "first_ns", clock_nanoseconds(clock, span.first));
			json_number(out, "last_ns", clock_nanoseconds(clock, span.last));
		}
		json_end(out);
	}
	return TW_OK;
}
