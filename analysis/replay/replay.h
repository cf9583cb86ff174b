/*
 * The threads of one process, as a debugger moves them through their histories.
 *
 * A thread stands before an instruction that ran, or at one that faulted. These are its positions,
 * and each is known by the ID of its item.
 */
#ifndef ANALYSIS_REPLAY_REPLAY_H
#define ANALYSIS_REPLAY_REPLAY_H

#include "analysis/calls/backtrace.h"
#include "analysis/history/history.h"

enum direction {
	BACKWARDS = -1,
	FORWARDS = 1,
};

struct replay_thread {
	const struct tw_thread *info;
	size_t number; /* in the history */
	uint64_t position;
	enum direction
		past_gap; /* it has stopped here for a gap this way, and may now cross; or 0 */
	bool ends_in_gap; /* after its last position */
	struct backtrace backtrace;
};

struct replay {
	struct tw_history *history; /* of all threads */
	ARRAY(struct replay_thread) threads;
	struct replay_thread *current;
	struct view view;	     /* the memory whose binaries the debugger has been told of */
	ARRAY(uint64_t) breakpoints; /* sorted */
	bool passes_gaps;
	/* Is asked now and then during a move. May be NULL. */
	bool (*is_interrupted)(void *context);
	void *context;
};

struct move {
	enum direction direction;
	bool is_step; /* one instruction, and more while they lie in the range */
	uint64_t range_start;
	uint64_t range_end;
	bool is_alone; /* the other threads stay; they do for every step */
};

enum stop_reason {
	STOP_AT_END,
	STOP_AT_INSTRUCTION, /* a breakpoint, or the end of a step */
	STOP_AT_GAP,
	STOP_AT_NEW_VIEW, /* other code is mapped from here on; the view has been set to that */
	STOP_INTERRUPTED,
};

struct stop {
	enum stop_reason reason;
	uint64_t position;
	uint64_t time;
	uint64_t cause; /* the ID of the gap, or of the first item in the new view */
};

/*
 * Puts the threads of a process at their ends. The current one is that of TW_FILTER_TID, else one
 * that ends in a fault, else the busiest. Returns TW_OK, TW_END if no such thread ran an
 * instruction, TW_EIO or TW_ENOMEM. Free it either way.
 */
MUST_CHECK enum tw_status replay_open(struct replay *replay, struct tw_history *history,
				      const struct tw_decode_opts *opts);
void replay_free(struct replay *replay);

/* Describes an item of a thread as history->item. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status replay_describe(struct replay *replay, const struct replay_thread *thread,
					  uint64_t id);

/* Of the item that was described last. */
const struct code_context *replay_code_context(const struct replay *replay);

/* Sets the thread's backtrace, and makes the history that thread's. Returns as backtrace_find(). */
MUST_CHECK enum tw_status replay_find_stack(struct replay *replay, struct replay_thread *thread);

/* An address may be added several times, and stays until it is removed as often. */
MUST_CHECK enum tw_status replay_add_breakpoint(struct replay *replay, uint64_t address);
void replay_remove_breakpoint(struct replay *replay, uint64_t address);

/*
 * Moves until the first stop of any thread, which then is the current one. The others move up to
 * that time. Without timestamps they stay, and the current thread's stops come before theirs.
 * Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status replay_move(struct replay *replay, const struct move *move,
				      struct stop *stop);

#endif
