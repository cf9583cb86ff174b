/* The call stack at any item of one thread's history. */
#ifndef ANALYSIS_CALLS_BACKTRACE_H
#define ANALYSIS_CALLS_BACKTRACE_H

#include "analysis/calls/calls.h"

/* The numbers are IDs. */
struct backtrace_frame {
	const struct function *function;
	uint64_t from;	  /* it is on the stack from here */
	uint64_t to;	  /* up to here */
	uint64_t called;  /* from, or that of the call whose place it took; 0: before the trace */
	uint64_t resumed; /* where a callee first returned to it; or 0 */
};

/* Where a frame's code is. */
struct frame_place {
	bool is_known;
	uint64_t pc; /* at run time; in a caller, the address that it goes on at */
	const struct tw_binary *binary; /* or NULL */
	uint64_t binary_address;	/* in the instruction that runs, or in the call */
};

/*
 * Finding a stack means following all calls, so it keeps those around the item that it was asked
 * about. All zeros is an empty one.
 */
struct backtrace {
	uint64_t id;
	ARRAY(struct backtrace_frame) frames; /* the innermost first */
	struct history_interval kept;
	ARRAY(struct backtrace_frame) calls; /* in the order of their ends */
	ARRAY(struct backtrace_frame) open;  /* by depth, while the calls are followed */
	struct functions functions;
};

/* Each returns TW_OK, TW_EIO or TW_ENOMEM. The first sets the frames, and the second places one. */
MUST_CHECK enum tw_status backtrace_find(struct backtrace *backtrace, struct tw_history *history,
					 uint64_t id);
MUST_CHECK enum tw_status backtrace_place(const struct backtrace *backtrace,
					  struct tw_history *history, size_t frame,
					  struct frame_place *place);

void backtrace_free(struct backtrace *backtrace);

#endif
