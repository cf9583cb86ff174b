#include "analysis/times.h"

#include "base/sort.h"
#include "decoder/core/capture.h"

#include <tracewalk/packets.h>
#include <tracewalk/spe.h>

struct scan {
	uint64_t from;
	uint64_t to;
	struct window_effect effect;
	struct trace_span span;
};

/* Returns TW_END if no later one can change the effect. */
static enum tw_status take_timestamp(struct scan *scan, uint64_t value)
{
	bool is_inside = value >= scan->from && value < scan->to;

	/* A unit whose counter does not run gives 0. */
	if (!value)
		return TW_OK;
	trace_span_add(&scan->span, value);
	scan->effect.keeps_some |= is_inside;
	scan->effect.drops_some |= !is_inside;
	return scan->effect.keeps_some && scan->effect.drops_some ? TW_END : TW_OK;
}

static enum tw_status scan_packets(struct scan *scan, const struct tw_capture *capture,
				   const struct tw_decode_opts *opts)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	enum tw_status status = TW_OK;

	TRY(tw_packets_new(capture, opts, &packets));
	while (status == TW_OK && (status = tw_packets_next(packets, &packet)) == TW_OK)
		if (packet->kind == TW_PACKET_TIMESTAMP || packet->has_timestamp)
			status = take_timestamp(scan, packet->has_timestamp ? packet->timestamp
									    : packet->value);
	tw_packets_free(packets);
	return status;
}

static enum tw_status scan_samples(struct scan *scan, const struct tw_capture *capture,
				   const struct tw_decode_opts *opts)
{
	const struct tw_spe_record *record;
	struct tw_spe_records *records;
	enum tw_status status = TW_OK;

	TRY(tw_spe_records_new(capture, opts, &records));
	while (status == TW_OK && (status = tw_spe_records_next(records, &record)) == TW_OK)
		if (record->fields & TW_SPE_HAS_TIMESTAMP)
			status = take_timestamp(scan, record->timestamp);
	tw_spe_records_free(records);
	return status;
}

/* The packets are asked, because the registers of raw trace are often not known. */
static enum tw_status scan_capture(struct scan *scan, const struct tw_capture *capture,
				   const struct tw_decode_opts *opts, struct trace_span *span)
{
	enum tw_status status =
		(capture_has_trace(capture, TRACE_SAMPLES) ? scan_samples
							   : scan_packets)(scan, capture, opts);

	*span = scan->span;
	return status == TW_END ? TW_OK : status;
}

enum tw_status trace_span_read(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			       struct trace_span *span)
{
	/* An empty window keeps nothing, so all is read. */
	return scan_capture(&(struct scan){ 0 }, capture, opts, span);
}

enum tw_status window_effect_add(struct window_effect *effect, const struct tw_capture *capture,
				 uint64_t from, uint64_t to, struct trace_span *span)
{
	struct scan scan = { .from = from, .to = to, .effect = *effect };

	TRY(scan_capture(&scan, capture, NULL, span));
	*effect = scan.effect;
	return TW_OK;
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
	uint64_t low;
	uint64_t high = highest > UINT64_MAX >> scale.shift ? UINT64_MAX : highest << scale.shift;
	uint64_t elapsed = zero < 0 ? add_saturating(nanoseconds, -capture->clock.zero)
				    : nanoseconds - MIN(nanoseconds, capture->clock.zero);

	PARTITION_POINT(low, high, clock_nanoseconds(&scale, low) < elapsed);
	return low;
}
