/*
 * A trace unit in software. Told of the path that a core takes, it makes the packets.
 *
 *	path_init(&path, &config, &(struct path_opts){ .sync_period = 4096 });
 *	path_trace_on(&path, start, &context);
 *	path_branch(&path, &branch);	for every waypoint, in order
 *	path_flush(&path);		the packets are now in path.packets.out
 *	ARRAY_FREE(&path.packets.out);
 *
 * A target address is held back until the next call, as an exception there can carry it.
 */
#ifndef RECORD_ENCODER_PATH_H
#define RECORD_ENCODER_PATH_H

#include "decoder/core/return_stack.h"
#include "record/encoder/packets.h"

/* The return stack, speculation and timestamp markers follow the struct etm_config. */
struct path_opts {
	uint32_t sync_period;	  /* in bytes; 0: only at the start and on request */
	uint32_t cycle_threshold; /* 0: no cycle counts */
	bool timestamps;	  /* after each sync, Trace On and exception */
	bool branch_broadcast;	  /* every taken branch has an address; the return stack is idle */
	bool late_sync_address;	  /* a sync's address waits for the next atom, as in most cores */
	bool plain_exceptions;	  /* an exception never carries a branch's target */
};

/* A waypoint that ran. ISB and its like are direct branches to the next instruction. */
struct path_branch {
	struct code_address next;   /* the instruction after it */
	struct code_address target; /* if taken */
	bool taken;
	bool indirect;
	bool link;
	bool exception_return;
};

struct path_encoder {
	struct encoder packets;
	struct path_opts opts;
	uint64_t time;	 /* the caller keeps it up to date */
	uint64_t cycles; /* the caller adds to it; each Cycle Count takes what is there */
	/*
	 * If not 0, a sync comes before that many-th atom, address or exception from now: so also
	 * between a branch and its target, and inside what would have been one atom packet.
	 */
	uint64_t sync_countdown;

	struct code_address position;
	struct tw_context context;
	struct code_address stack[RETURN_STACK_DEPTH];
	unsigned stack_top;
	unsigned stack_depth;
	uint32_t uncommitted;
	uint64_t next_sync; /* an offset into packets.out */
	bool started;
	bool owes_address;
	bool owes_context;
	bool owes_timestamp;
	bool owes_sync_address;
	bool at_indirect_target;
	bool predicted; /* the return stack gave that target */
};

void path_init(struct path_encoder *path, const struct etm_config *config,
	       const struct path_opts *opts);

/* Tracing starts, or starts again after a stretch that was not traced. */
void path_trace_on(struct path_encoder *path, struct code_address address,
		   const struct tw_context *context);

void path_branch(struct path_encoder *path, const struct path_branch *branch);

/*
 * All before return_address has run. Next comes path_enter_handler() or, if the handler is not
 * traced, path_trace_on().
 */
void path_exception(struct path_encoder *path, uint16_t type, struct code_address return_address);

/* context is NULL if it stays the same. */
void path_enter_handler(struct path_encoder *path, struct code_address vector,
			const struct tw_context *context);

/* The context that holds from the last branch's target on. */
void path_set_context(struct path_encoder *path, const struct tw_context *context);

/* A timestamp, here. */
void path_timestamp(struct path_encoder *path);

/* An A-sync and a Trace Info, here. */
void path_sync(struct path_encoder *path);

/* Sends what is held back and commits everything. The path may go on afterwards. */
void path_flush(struct path_encoder *path);

#endif
