/*
 * Tells whose each item of a track is, and puts each kept thread's slices on the CPUs in order.
 *
 * A trace unit reports a sync point, a Trace On and a timestamp before it names the thread that
 * they lead up to. So from such an item on, items are unclaimed, until code runs.
 */
#ifndef ANALYSIS_HISTORY_CPU_SLICES_H
#define ANALYSIS_HISTORY_CPU_SLICES_H

#include "analysis/history/index.h"

/* Where an element lies in the capture. */
struct element_place {
	uint64_t offset;
	uint32_t run;
};

/* Positions during which a thread cannot have been on another CPU. */
struct cpu_slice {
	uint64_t start;
	uint64_t claim; /* the position that dates it */
	uint64_t end;	/* UINT64_MAX while it lasts */
	uint64_t time;	/* at claim; 0 if the track has no timestamps */
	uint64_t last_time;
	struct element_place place;
	uint32_t track;
	uint32_t thread; /* an index into threads */
};

/* One track's part. All zeros is the start. */
struct track_slices {
	ARRAY(struct cpu_slice) slices;
	size_t dated;	       /* slices whose time is known */
	size_t dated_ends;     /* and whose last_time is */
	uint64_t instructions; /* not yet added to the thread's */
	size_t thread;	       /* 1 + an index into threads; 0: nobody yet */
	bool claimed;
	/* Of the unclaimed items: */
	bool may_have_left; /* the thread may have run elsewhere meanwhile */
	int32_t next_tid;   /* as the last context says */
	uint64_t from;
	struct element_place place;
	uint64_t events[TW_EVENT_UNKNOWN_PATH + 1];
	uint64_t errors[LOSS_REASON_COUNT];
};

struct slicer {
	struct history_index *index;
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	struct track_slices *tracks; /* one a track */
	struct table threads;	     /* tid and unit to 1 + an index into the index's threads */
	size_t chosen;		     /* likewise; 0: none has matched yet */
	bool keeps_all_threads;
};

/* A new run of the track begins at this position. */
void slicer_start_run(struct slicer *slicer, uint32_t track, uint64_t position,
		      const struct run *run);

/*
 * Takes an element at a position. A range need only be shown while the track is not claimed, and
 * the caller adds its instructions afterwards. in_order: the pass sees this thread's trace in the
 * order in which it ran. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status slicer_take(struct slicer *slicer, uint32_t track, uint64_t position,
				      const struct tw_element *element, bool in_order);

/* Dates what lies in an interval that has just ended. */
void track_slices_date(struct track_slices *sliced, const struct interval *interval);

/* Could any item from this position up to now be a kept thread's? */
bool track_slices_wants(const struct track_slices *sliced, uint64_t position);

/*
 * Each returns TW_OK or TW_ENOMEM. End every track and date its rest, and then make the parts. A
 * track that has ended may begin again, with nothing carried over.
 */
MUST_CHECK enum tw_status slicer_end_track(struct slicer *slicer, uint32_t track, uint64_t end);
MUST_CHECK enum tw_status history_order_parts(struct slicer *slicer);

void slicer_free(struct slicer *slicer);

#endif
