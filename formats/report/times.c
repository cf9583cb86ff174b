#include "formats/report/times.h"

#include "decoder/capture.h"
#include "formats/text/json.h"

#include <inttypes.h>
#include <tracewalk/packets.h>

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

enum tw_status time_span_read(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			      uint64_t most, struct time_span *span)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	enum tw_status status = TW_OK;

	*span = (struct time_span){ 0 };
	TRY(tw_packets_new(capture, opts, &packets));
	while (most && (status = tw_packets_next(packets, &packet)) == TW_OK) {
		/* A trace unit whose counter does not run gives 0. */
		if (packet->kind != TW_PACKET_TIMESTAMP || !packet->value)
			continue;
		span->first = span->first ? MIN(span->first, packet->value) : packet->value;
		span->last = MAX(span->last, packet->value);
		most--;
	}
	tw_packets_free(packets);
	return status == TW_END ? TW_OK : status;
}

bool timestamps_convert(const struct tw_capture *capture, const struct tw_decode_opts *opts)
{
	ARRAY_FOR(unit, &capture->units)
		if (!unit->info.skipped && unit_is_selected(unit, opts) && !unit->system_time)
			return false;
	return capture->clock.mult;
}

/* A search, so that it rounds exactly as the conversion does. */
uint64_t timestamp_at(const struct tw_capture *capture, uint64_t nanoseconds)
{
	struct clock scale = { .shift = capture->clock.shift, .mult = capture->clock.mult };
	/* The clock's zero is below 0 if the counter started first. */
	int64_t zero = (int64_t)capture->clock.zero;
	uint64_t highest = UINT64_MAX / scale.mult - 1; /* whose conversion cannot overflow */
	uint64_t low = 0;
	uint64_t high = highest > UINT64_MAX >> scale.shift ? UINT64_MAX : highest << scale.shift;
	uint64_t elapsed = zero < 0 ? add_saturating(nanoseconds, -capture->clock.zero)
				    : nanoseconds - MIN(nanoseconds, capture->clock.zero);

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (clock_nanoseconds(&scale, middle) < elapsed)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* clock is NULL if the timestamps do not convert. */
static void print_moment(struct out *out, const char *name, uint64_t timestamp,
			 const struct clock *clock)
{
	out_format(out, "  %-5s  0x%" PRIx64, name, timestamp);
	if (clock) {
		uint64_t time = clock_nanoseconds(clock, timestamp);

		out_format(out, "  %" PRIu64 ".%09" PRIu64 "s", time / NANOSECONDS_PER_SECOND,
			   time % NANOSECONDS_PER_SECOND);
	}
	out_char(out, '\n');
}

enum tw_status print_time_span(struct out *out, const struct tw_capture *capture,
			       const struct tw_decode_opts *opts, bool json)
{
	const struct clock *clock = timestamps_convert(capture, opts) ? &capture->clock : NULL;
	struct time_span span;

	TRY(time_span_read(capture, opts, UINT64_MAX, &span));
	if (!json) {
		out_text(out, span.first ? "\nETM timestamps:\n" : "\nETM timestamps: none\n");
		if (span.first) {
			print_moment(out, "first", span.first, clock);
			print_moment(out, "last", span.last, clock);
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
