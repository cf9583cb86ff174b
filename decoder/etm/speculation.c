#include "decoder/etm/speculation.h"

static struct item *oldest_of(struct speculation *queue)
{
	return &queue->items.items[queue->oldest];
}

/* Follows the items that no uncommitted one precedes any more. None of them can fail. */
static void release(struct speculation *queue, struct follower *follower)
{
	for (; speculation_size(queue) && !oldest_of(queue)->p0; queue->oldest++)
		(void)!follower_apply(follower, oldest_of(queue));
	if (queue->oldest >= speculation_size(queue) && queue->oldest) {
		queue->items.count = speculation_size(queue);
		memmove(queue->items.items, oldest_of(queue),
			queue->items.count * sizeof(struct item));
		queue->oldest = 0;
	}
}

/* A contradiction that shows only after the next sync point has come must not cost what follows. */
static const char *contain(const struct speculation *queue, struct follower *follower,
			   const char *problem)
{
	for (size_t i = queue->oldest; problem && i < queue->items.count; i++) {
		if (queue->items.items[i].kind == ITEM_TRACE_INFO) {
			follower_emit_gap(
				follower, follower->offset,
				&(struct tw_gap){ .reason = TW_LOSS_BAD_FLOW, .detail = problem });
			follower_lose_track(follower);
			return NULL;
		}
	}
	return problem;
}

/* Commits up to *count P0 elements of the oldest item. A packet's atoms can be split. */
static const char *commit_oldest(struct speculation *queue, struct follower *follower,
				 uint64_t *count)
{
	struct item *oldest = oldest_of(queue);
	struct item part = *oldest;

	if (oldest->p0 > *count) {
		part.p0 = part.count = (uint32_t)*count;
		oldest->p0 = oldest->count = oldest->p0 - part.p0;
		if (oldest->kind == ITEM_ATOMS)
			oldest->value >>= part.count;
	} else {
		queue->oldest++;
	}
	*count -= part.p0;
	queue->depth -= part.p0;
	return contain(queue, follower, follower_apply(follower, &part));
}

const char *speculation_commit(struct speculation *queue, struct follower *follower, uint64_t count,
			       const struct item *cycles)
{
	const char *problem = NULL;

	if (count > queue->depth)
		return "a commit of more than is pending";
	while (count && !problem)
		problem = commit_oldest(queue, follower, &count);
	if (problem)
		return problem;
	if (cycles)
		problem = follower_apply(follower, cycles);
	release(queue, follower);
	return problem;
}

const char *speculation_enqueue(struct speculation *queue, struct follower *follower,
				const struct item *item)
{
	uint64_t greatest = follower->config.max_speculation;

	if (speculation_size(queue) == MAX_QUEUED_ITEMS)
		return "speculation that is never resolved";
	if (!ARRAY_PUSH(&queue->items, *item)) {
		follower->workspace->out_of_memory = true;
		return NULL;
	}
	queue->depth += item->p0;
	if (queue->depth <= greatest)
		return NULL;
	return speculation_commit(queue, follower, queue->depth - greatest, NULL);
}

/* Closes the holes that removed items left, from an index on. */
static void close_up(struct speculation *queue, size_t from)
{
	size_t kept = from;

	for (size_t i = from; i < queue->items.count; i++)
		if (queue->items.items[i].kind != ITEM_NONE)
			queue->items.items[kept++] = queue->items.items[i];
	queue->items.count = kept;
}

const char *speculation_cancel(struct speculation *queue, struct follower *follower, uint64_t count)
{
	size_t at = queue->items.count;

	if (count > queue->depth)
		return "a cancel of more than is pending";
	queue->depth -= count;
	while (count) {
		struct item *item = &queue->items.items[--at];

		if (item->p0 > count) {
			item->p0 = item->count = item->p0 - (uint32_t)count;
			if (item->kind == ITEM_ATOMS)
				item->value &= BIT(item->count) - 1;
			break;
		}
		count -= item->p0;
		if (!item_survives_cancel(item))
			item->kind = ITEM_NONE;
	}
	close_up(queue, at);
	release(queue, follower);
	return NULL;
}

const char *speculation_mispredict(struct speculation *queue)
{
	for (size_t at = queue->items.count; at-- > queue->oldest;) {
		struct item *item = &queue->items.items[at];

		if (item->kind != ITEM_ATOMS && item->kind != ITEM_UNSEEN)
			continue;
		if (item->kind == ITEM_ATOMS)
			item->value ^= BIT(item->count - 1);
		/* The atom's old target is void. What follows a later P0 item is that item's. */
		while (++at < queue->items.count && !queue->items.items[at].p0)
			if (queue->items.items[at].kind == ITEM_ADDRESS)
				queue->items.items[at].kind = ITEM_NONE;
		close_up(queue, (size_t)(item - queue->items.items));
		return NULL;
	}
	return "a mispredict with no atom pending";
}

void speculation_abandon(struct speculation *queue, struct follower *follower)
{
	for (; speculation_size(queue); queue->oldest++)
		if (item_survives_cancel(oldest_of(queue)))
			(void)!follower_apply(follower, oldest_of(queue));
	queue->items.count = queue->oldest = 0;
	queue->depth = 0;
}
