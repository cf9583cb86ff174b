/* Taking a flow's state out and putting it back, for threads and for seeking. */
#include "decoder/etm/flow.h"

enum tw_status flow_save(const struct flow *flow, struct saved_flow *saved)
{
	const struct speculation *queue = &flow->queue;

	*saved = (struct saved_flow){ .flow = flow->state, .follower = flow->follower.state };
	saved->follower.stack = return_stack_canonical(&flow->follower.state.stack);
	for (size_t i = queue->oldest; i < queue->items.count; i++)
		if (!ARRAY_PUSH(&saved->items, queue->items.items[i]))
			return TW_ENOMEM;
	return TW_OK;
}

enum tw_status flow_restore(struct flow *flow, const struct saved_flow *saved)
{
	struct speculation *queue = &flow->queue;

	flow->state = saved->flow;
	follower_resume(&flow->follower, &saved->follower);
	queue->items.count = queue->oldest = 0;
	queue->depth = 0;
	ARRAY_FOR(item, &saved->items) {
		if (!ARRAY_PUSH(&queue->items, *item))
			return TW_ENOMEM;
		queue->depth += item->p0;
	}
	return TW_OK;
}

bool saved_flows_equal(const struct saved_flow *a, const struct saved_flow *b)
{
	size_t count = a->items.count;

	return !memcmp(&a->flow, &b->flow, sizeof(a->flow)) &&
	       !memcmp(&a->follower, &b->follower, sizeof(a->follower)) &&
	       count == b->items.count &&
	       (!count || !memcmp(a->items.items, b->items.items, count * sizeof(struct item)));
}

void saved_flow_free(struct saved_flow *saved)
{
	ARRAY_FREE(&saved->items);
}
