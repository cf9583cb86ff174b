/*
 * The speculation queue: flow ops wait here until the trace unit commits or cancels them.
 *
 * Nothing can undo an op that has no uncommitted P0 element before it, so such an op goes straight
 * to the follower. The queue is therefore empty or begins with a P0 element.
 *
 * The functions that can fail return NULL, or static words on why the trace contradicts itself.
 */
#ifndef DECODER_ETM4_SPECULATION_H
#define DECODER_ETM4_SPECULATION_H

#include "decoder/core/follower.h"

/* Far more than any core keeps in flight. */
enum {
	MAX_QUEUED_OPS = 4096
};

/*
 * It has no padding, like its op. An OP_NONE stands for P0 elements that say nothing of the path.
 */
struct pending_op {
	struct flow_op op;
	uint32_t p0;	    /* how many P0 elements it is */
	uint32_t is_unseen; /* they came before the first sync point, and may be atoms */
};

struct speculation {
	ARRAY(struct pending_op) ops;
	size_t oldest;	/* those before it are done */
	uint64_t depth; /* uncommitted P0 elements */
	uint32_t max_depth;
	struct follower *follower;
};

static inline size_t speculation_size(const struct speculation *queue)
{
	return queue->ops.count - queue->oldest;
}

static inline void speculation_clear(struct speculation *queue)
{
	queue->ops.count = queue->oldest = 0;
	queue->depth = 0;
}

MUST_CHECK const char *speculation_enqueue(struct speculation *queue,
					   const struct pending_op *pending);

/* Adds an op, and commits what then exceeds the trace unit's greatest depth. */
static inline MUST_CHECK const char *speculation_add(struct speculation *queue,
						     const struct flow_op *op, uint32_t p0)
{
	if (queue->depth || (p0 && queue->max_depth))
		return speculation_enqueue(queue, &(struct pending_op){ .op = *op, .p0 = p0 });
	follow_op(queue->follower, op);
	return NULL;
}

/*
 * Adds segments, and commits all but the newest depth P0 elements of the queue and of them. The
 * queue must have room for their ops.
 */
void speculation_add_segments(struct speculation *queue, struct segment_batch *batch,
			      uint64_t depth);

/* cycles, unless NULL, is followed right after the last op that is committed. */
MUST_CHECK const char *speculation_commit(struct speculation *queue, uint64_t count,
					  const struct flow_op *cycles);
MUST_CHECK const char *speculation_cancel(struct speculation *queue, uint64_t count);
MUST_CHECK const char *speculation_mispredict(struct speculation *queue);

/* Drops all that is uncommitted, and follows what survives that. */
void speculation_abandon(struct speculation *queue);

void speculation_save(const struct speculation *queue, struct bytes *saved);
/* The queue is empty. False if memory ran out. */
MUST_CHECK bool speculation_restore(struct speculation *queue, struct reader *saved);

#endif
