/*
 * Attribution: which thread ran a piece of trace, and what code it saw. Every decoder asks here.
 *
 * The thread is the one that the trace names, if the capture knows it. Otherwise it is that of a
 * per-thread buffer, or the one that the switch records put on the CPU. Where the span of time is
 * too wide for one answer, the attribution says so.
 */
#ifndef DECODER_CORE_ATTRIBUTION_H
#define DECODER_CORE_ATTRIBUTION_H

#include "decoder/core/capture.h"

struct attribution_query {
	const struct tw_capture *capture;
	const struct run *run;
	const struct unit *unit;
	struct time_span span; /* in which the trace was made */
	int32_t traced_tid;    /* as the trace has it; or TID_UNKNOWN */
	int32_t usual_tid;     /* for when nothing else tells */
	bool is_user;	       /* it ran at EL0 */
	bool may_be_user;      /* the protocol does not tell */
};

/* The query for a whole run, with nothing known from its trace. */
static inline struct attribution_query attribution_query_of(const struct tw_capture *capture,
							    const struct run *run,
							    const struct unit *unit)
{
	return (struct attribution_query){ .capture = capture,
					   .run = run,
					   .unit = unit,
					   .span = { run->time_from, run->time_to },
					   .traced_tid = TID_UNKNOWN,
					   .usual_tid = run->info.tid };
}

/* Narrows it to an offset of a run that was fed. Returns the offset up to which that holds. */
uint64_t attribution_query_at(struct attribution_query *query, uint64_t offset);

struct attribution {
	struct view view;
	int32_t tid;	      /* TID_UNKNOWN if there are several */
	bool several_threads; /* could have run */
};

static inline bool attribution_is_certain(const struct attribution *attribution)
{
	return !attribution->several_threads && view_is_certain(&attribution->view);
}

/* If the span is one moment, the answer holds up to, and not at, *until. */
struct attribution attribute(const struct attribution_query *query, uint64_t *until);

/*
 * The thread that the trace or the buffer names; TID_UNKNOWN if it is left to the switch records.
 */
int32_t attribution_named_thread(const struct attribution_query *query);

/* A time during which one thread was on the CPU, and its memory did not change. */
struct time_slice {
	struct time_span span;
	struct view view;
	int32_t tid;
};

enum {
	MAX_TIME_SLICES = 64
};

/* Each that the trace can belong to, in order. There is at least one, unless there are too many. */
struct time_slices {
	size_t count;
	struct time_slice items[MAX_TIME_SLICES];
};

void attribution_slices(const struct attribution_query *query, struct time_slices *slices);

/* The attribution that covers some of those, chosen by the bits of a mask. */
struct attribution attribution_of_slices(const struct tw_capture *capture,
					 const struct time_slices *slices, uint64_t chosen);

/* The part of a run's span in which a thread can have been on a unit's CPU. */
struct time_span attribution_span_of_thread(const struct tw_capture *capture, const struct run *run,
					    const struct unit *unit, int32_t tid);

/* A timestamp on the recorder's clock. False if it cannot be converted, or is 0. */
static inline bool attribution_time(const struct tw_capture *capture, const struct unit *unit,
				    uint64_t timestamp, uint64_t *time)
{
	if (!unit->system_time || !capture->clock.mult || !timestamp)
		return false;
	*time = clock_nanoseconds(&capture->clock, timestamp);
	return true;
}

#define AMBIGUOUS_THREAD "nothing tells which thread ran"

/* Why a stretch of addresses has no code. */
enum tw_loss_reason reason_for_no_code(const struct tw_binary *binary, bool is_ambiguous);

/* From this offset on, a unit's trace has this attribution. */
struct dated_trace {
	uint64_t offset;
	struct attribution attribution;
	const struct unit *unit;
};

/* For a run whose span is too wide: what its own trace tells. decoder/stream/dating.c makes it. */
struct run_dates {
	size_t count;
	struct dated_trace items[]; /* by unit, then offset */
};

#endif
