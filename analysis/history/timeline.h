/*
 * Numbers the items of one trace unit, through all its runs, and dates them. The index and the
 * windows both count with this, which is why they agree.
 */
#ifndef ANALYSIS_HISTORY_TIMELINE_H
#define ANALYSIS_HISTORY_TIMELINE_H

#include "decoder/core/capture.h"

#include <tracewalk/history.h>

/*
 * The items from one timestamp up to the next. Those before resume are dated forwards from the
 * first, and the others backwards from the second, so idle time falls between the two groups.
 */
struct interval {
	uint64_t from; /* positions */
	uint64_t resume;
	uint64_t to;
	uint64_t from_time;
	uint64_t to_time;
	double time_per_item; /* time an item */
};

/* All zeros is the start. */
struct track_timeline {
	uint64_t position;  /* the next item's number */
	uint64_t sync;	    /* 1 + the offset of the run's last sync point; 0: none yet */
	uint64_t timestamp; /* the last that was not 0, raw */
	uint64_t tick;	    /* its position */
	uint64_t time;	    /* and its time */
	uint64_t resume;    /* the position after the last pause */
	/* Sums over the intervals without a pause: */
	uint64_t busy_time;
	uint64_t busy_items;
};

/* The event that an element other than a range stands for. False for errors and for non-items. */
bool event_of(const struct tw_element *element, enum tw_item_event *event);

static inline bool is_about_code(enum tw_loss_reason reason)
{
	return reason >= TW_LOSS_NO_MAPPING;
}

static inline bool is_fatal(enum tw_loss_reason reason)
{
	return reason == TW_LOSS_FRAMING || reason == TW_LOSS_BAD_PACKET ||
	       reason == TW_LOSS_BAD_FLOW;
}

bool has_nanoseconds(const struct tw_capture *capture, const struct tw_unit *unit);

static inline void timeline_start_run(struct track_timeline *timeline)
{
	timeline->sync = 0;
	timeline->resume = timeline->position;
}

static inline void timeline_forget_time(struct track_timeline *timeline)
{
	timeline->tick = timeline->position;
	timeline->timestamp = timeline->time = 0;
}

static inline void timeline_take_range(struct track_timeline *timeline,
				       const struct tw_range *range)
{
	timeline->position += range->instructions;
	if (UNLIKELY(range->waypoint == TW_WAYPOINT_WAIT))
		timeline->resume = timeline->position;
}

/* Takes any other element. True if it ends an interval, which is then written. */
bool timeline_take(struct track_timeline *timeline, const struct tw_capture *capture,
		   const struct tw_element *element, struct interval *ended);

/* The interval that no timestamp ends. */
struct interval timeline_last_interval(const struct track_timeline *timeline);

uint64_t interval_time(const struct interval *interval, uint64_t position);

#endif
