/*
 * The speculation queue: items wait here until the trace unit commits or cancels them.
 *
 * Nothing can undo an item that has no uncommitted P0 item before it, so such an item goes straight
 * to the follower. The queue is therefore empty or begins with a P0 item.
 *
 * The functions that can fail return NULL, or static words on why the trace contradicts itself.
 */
#ifndef DECODER_ETM_SPECULATION_H
#define DECODER_ETM_SPECULATION_H

#include "decoder/etm/follower.h"

/* Far more than any core keeps in flight. */
enum {
	MAX_QUEUED_ITEMS = 4096
};

/* All zeros is an empty one. */
struct speculation {
	ARRAY(struct item) items;
	size_t oldest;	/* those before it are done */
	uint64_t depth; /* uncommitted P0 elements */
};

static inline size_t speculation_size(const struct speculation *queue)
{
	return queue->items.count - queue->oldest;
}

MUST_CHECK const char *speculation_enqueue(struct speculation *queue, struct follower *follower,
					   const struct item *item);

/* Adds an item, and commits what then exceeds the trace unit's greatest depth. */
static inline MUST_CHECK const char *
speculation_add(struct speculation *queue, struct follower *follower, const struct item *item)
{
	if (!queue->depth && (!item->p0 || !follower->config.max_speculation))
		return follower_apply(follower, item);
	return speculation_enqueue(queue, follower, item);
}

/* cycles, unless NULL, is followed right after the last item that is committed. */
MUST_CHECK const char *speculation_commit(struct speculation *queue, struct follower *follower,
					  uint64_t count, const struct item *cycles);
MUST_CHECK const char *speculation_cancel(struct speculation *queue, struct follower *follower,
					  uint64_t count);
MUST_CHECK const char *speculation_mispredict(struct speculation *queue);

/* Drops all that is uncommitted, and follows what survives that. */
void speculation_abandon(struct speculation *queue, struct follower *follower);

#endif
