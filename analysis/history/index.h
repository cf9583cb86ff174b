/*
 * The index of a history, made in one pass.
 *
 * A track is all the items of one trace unit, whatever their run or thread, numbered by position.
 * Windows cut it into pieces that can be decoded alone. Parts say which positions of which
 * tracks are the thread's, and in what order. Neither grows with the number of sync points,
 * timestamps or runs.
 */
#ifndef ANALYSIS_HISTORY_INDEX_H
#define ANALYSIS_HISTORY_INDEX_H

#include "analysis/history/steps.h"
#include "analysis/history/timeline.h"

/* A window ends with the first step that reaches either of its limits. Tests vary them. */
struct window_limits {
	uint32_t step_size;
	uint32_t window_items;
	uint32_t window_bytes;	/* of runs, other units' frames included */
	bool keeps_all_threads; /* otherwise only the windows of the chosen thread are kept */
};

#define DEFAULT_WINDOW_LIMITS ((struct window_limits){ 4096, 1 << 16, 1 << 20, false })

struct track_window {
	struct track_timeline start;
	struct interval last; /* which holds its last item, and may end long after */
	uint64_t end;	      /* a position */
	uint64_t offset;      /* where decoding starts */
	struct checkpoint checkpoint;
	uint32_t run;
};

struct track {
	ARRAY(struct track_window) windows; /* without those that hold nothing of the thread */
};

/* Items that follow one another both in the history and on a track. */
struct history_part {
	uint64_t id;
	uint64_t position;
	uint64_t floor; /* the time of the item before it */
	uint32_t track;
	bool changes_cpu;      /* its first item is that event, which has no position */
	bool order_is_unknown; /* of that change: it may not have run next */
};

/* Where a thread's parts lie among those of all threads. */
struct thread_parts {
	size_t first;
	size_t count;
	uint64_t items;
};

struct history_index {
	struct track *tracks; /* one for each of the capture's units */
	size_t track_count;
	ARRAY(struct history_part) parts;
	ARRAY(struct tw_thread) threads;
	struct thread_parts *thread_parts; /* one for each of those */
	struct thread_parts chosen;
	struct tw_history_stats stats;
	struct tw_losses losses;
};

/* It is all zeros. Returns TW_OK, TW_EIO, TW_ECANCELED or TW_ENOMEM; free it either way. */
MUST_CHECK enum tw_status index_build(struct history_index *index, const struct tw_capture *capture,
				      const struct tw_decode_opts *opts,
				      struct window_limits limits);

/* Makes the IDs and the totals those of a thread, by its index into threads. */
void index_choose(struct history_index *index, size_t thread);

void index_free(struct history_index *index);

#endif
