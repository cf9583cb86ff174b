#include "analysis/history/timeline.h"

/* Until the trace shows its own pace: an instruction a nanosecond. */
#define DEFAULT_PACE 1.0

/* A shorter interval tells more of the counter's limits than of the core's pace. */
enum {
	MIN_ITEMS_FOR_PACE = 16
};

bool event_of(const struct tw_element *element, enum tw_item_event *event)
{
	static const struct {
		bool is_event;
		enum tw_item_event event;
	} rows[] = {
		[TW_ELEMENT_UNKNOWN_PATH] = { true, TW_EVENT_UNKNOWN_PATH },
		[TW_ELEMENT_EXCEPTION] = { true, TW_EVENT_EXCEPTION },
		[TW_ELEMENT_EXCEPTION_RETURN] = { true, TW_EVENT_EXCEPTION_RETURN },
		[TW_ELEMENT_CONTEXT] = { true, TW_EVENT_CONTEXT },
		[TW_ELEMENT_SYNC] = { true, TW_EVENT_SYNC },
		[TW_ELEMENT_TRACE_ON] = { true, TW_EVENT_TRACE_ON },
		[TW_ELEMENT_TIMESTAMP] = { true, TW_EVENT_CLOCK_TICK },
		[TW_ELEMENT_GAP] = { true, TW_EVENT_OVERFLOW },
	};

	if ((size_t)element->kind >= ARRAY_SIZE(rows) ||
	    (element->kind == TW_ELEMENT_GAP && element->gap.reason != TW_LOSS_OVERFLOW))
		return false;
	*event = rows[element->kind].event;
	return rows[element->kind].is_event;
}

const char *tw_item_event_name(enum tw_item_event event)
{
	static const char *const names[] = {
		[TW_EVENT_TRACE_ON] = "trace_on",
		[TW_EVENT_SYNC] = "sync",
		[TW_EVENT_CPU_CHANGE] = "cpu_change",
		[TW_EVENT_CLOCK_TICK] = "clock_tick",
		[TW_EVENT_CONTEXT] = "context",
		[TW_EVENT_EXCEPTION] = "exception",
		[TW_EVENT_EXCEPTION_RETURN] = "exception_return",
		[TW_EVENT_OVERFLOW] = "overflow",
		[TW_EVENT_UNKNOWN_PATH] = "unknown_path",
	};

	return (size_t)event < ARRAY_SIZE(names) ? names[event] : "unknown";
}

bool has_nanoseconds(const struct tw_capture *capture, const struct tw_unit *unit)
{
	return capture->clock.mult && ((const struct unit *)unit)->system_time;
}

static double usual_pace(const struct track_timeline *timeline)
{
	return timeline->busy_items ? (double)timeline->busy_time / (double)timeline->busy_items
				    : DEFAULT_PACE;
}

struct interval timeline_last_interval(const struct track_timeline *timeline)
{
	return (struct interval){ .from = timeline->tick,
				  .resume = UINT64_MAX,
				  .to = UINT64_MAX,
				  .from_time = timeline->time,
				  .to_time = timeline->timestamp ? UINT64_MAX : 0,
				  .time_per_item = usual_pace(timeline) };
}

static struct interval end_interval(struct track_timeline *timeline, uint64_t time)
{
	struct interval interval = { .from = timeline->tick,
				     .resume = timeline->timestamp ? timeline->resume : 0,
				     .to = timeline->position,
				     .from_time = timeline->time,
				     .to_time = MAX(time, timeline->time) };
	uint64_t items = interval.to - interval.from;
	uint64_t duration = interval.to_time - interval.from_time;

	interval.time_per_item = (double)duration / (double)MAX(items, 1);
	if (!timeline->timestamp || interval.resume > interval.from) {
		interval.time_per_item = MIN(interval.time_per_item, usual_pace(timeline));
	} else {
		interval.resume = interval.to;
		timeline->busy_time += items >= MIN_ITEMS_FOR_PACE ? duration : 0;
		timeline->busy_items += items >= MIN_ITEMS_FOR_PACE ? items : 0;
	}
	timeline->tick = interval.to;
	timeline->time = interval.to_time;
	return interval;
}

bool timeline_take(struct track_timeline *timeline, const struct tw_capture *capture,
		   const struct tw_element *element, struct interval *ended)
{
	/* Some boards give timestamps that are always 0. */
	bool ticks = element->kind == TW_ELEMENT_TIMESTAMP && element->timestamp.value;
	enum tw_item_event event;

	if (ticks) {
		uint64_t value = element->timestamp.value;

		*ended = end_interval(timeline, has_nanoseconds(capture, element->unit)
							? clock_nanoseconds(&capture->clock, value)
							: value);
		timeline->timestamp = value;
	} else if (element->kind == TW_ELEMENT_SYNC) {
		timeline->sync = element->offset + 1;
	} else if (element->kind == TW_ELEMENT_TRACE_ON || element->kind == TW_ELEMENT_DISCARD) {
		timeline->resume = timeline->position;
	} else if (element->kind == TW_ELEMENT_GAP || element->kind == TW_ELEMENT_UNKNOWN_PATH) {
		timeline->resume = timeline->position + 1;
	}
	timeline->position += element->kind == TW_ELEMENT_GAP || event_of(element, &event);
	return ticks;
}

static uint64_t duration_of(const struct interval *interval, uint64_t items)
{
	double duration = MIN((double)items * interval->time_per_item, 0x1p63);

	return MIN((uint64_t)duration, interval->to_time - interval->from_time);
}

uint64_t interval_time(const struct interval *interval, uint64_t position)
{
	if (position < interval->resume)
		return interval->from_time + duration_of(interval, position - interval->from);
	return interval->to_time - duration_of(interval, interval->to - position);
}
