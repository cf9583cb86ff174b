#include "decoder/etm4/speculation.h"

#include "decoder/etm4/atoms.h"

/* What tells of time and not of the path holds even if the path is cancelled. */
static bool survives_cancel(const struct pending_op *pending)
{
	return pending->op.kind >= OP_TIMESTAMP;
}

static struct pending_op *oldest_of(struct speculation *queue)
{
	return &queue->ops.items[queue->oldest];
}

/* Follows the ops that no uncommitted one precedes any more. */
static void release(struct speculation *queue)
{
	for (; speculation_size(queue) && !oldest_of(queue)->p0; queue->oldest++)
		follow_op(queue->follower, &oldest_of(queue)->op);
	if (queue->oldest >= speculation_size(queue) && queue->oldest) {
		queue->ops.count = speculation_size(queue);
		memmove(queue->ops.items, oldest_of(queue),
			queue->ops.count * sizeof(struct pending_op));
		queue->oldest = 0;
	}
}

/* Keeps the oldest count P0 elements of an op that has more. */
static void keep_oldest(struct pending_op *pending, uint32_t count)
{
	pending->p0 = pending->op.count = count;
	if (pending->op.kind == OP_ATOMS)
		pending->op.value &= BIT(count) - 1;
}

/* Commits up to count P0 elements of the oldest op, and returns how many. */
static uint32_t commit_oldest(struct speculation *queue, uint64_t count)
{
	struct pending_op *oldest = oldest_of(queue);
	struct pending_op part = *oldest;

	if (oldest->p0 > count) {
		keep_oldest(&part, (uint32_t)count);
		oldest->p0 = oldest->op.count = oldest->p0 - part.p0;
		if (oldest->op.kind == OP_ATOMS)
			oldest->op.value >>= part.p0;
	} else {
		queue->oldest++;
	}
	queue->depth -= part.p0;
	follow_op(queue->follower, &part.op);
	return part.p0;
}

static void commit(struct speculation *queue, uint64_t count, const struct flow_op *cycles)
{
	while (count)
		count -= commit_oldest(queue, count);
	if (cycles && speculation_size(queue))
		follow_overtaking_op(queue->follower, cycles);
	else if (cycles)
		follow_op(queue->follower, cycles);
	release(queue);
}

const char *speculation_commit(struct speculation *queue, uint64_t count,
			       const struct flow_op *cycles)
{
	if (count > queue->depth)
		return "a commit of more than is pending";
	commit(queue, count, cycles);
	return NULL;
}

static void push(struct speculation *queue, const struct pending_op *pending)
{
	if (ARRAY_PUSH(&queue->ops, *pending))
		queue->depth += pending->p0;
	else
		queue->follower->thread->status = TW_ENOMEM;
}

static void commit_down_to(struct speculation *queue, uint64_t depth)
{
	commit(queue, queue->depth - MIN(queue->depth, depth), NULL);
}

const char *speculation_enqueue(struct speculation *queue, const struct pending_op *pending)
{
	if (speculation_size(queue) == MAX_QUEUED_OPS)
		return "speculation that is never resolved";
	push(queue, pending);
	if (queue->depth > queue->max_depth)
		commit_down_to(queue, queue->max_depth);
	return NULL;
}

void speculation_add_segments(struct speculation *queue, struct segment_batch *batch,
			      uint64_t depth)
{
	struct flow_segment *pending = batch->end;
	struct flow_op ops[MAX_SEGMENT_PACKETS + 1];

	for (uint64_t found = 0; found < depth && pending > batch->items;)
		found += atoms_in_packets((--pending)->atoms);
	if (pending > batch->items)
		commit_down_to(queue, 0);
	for (const struct flow_segment *segment = pending; segment < batch->end; segment++)
		for (size_t i = 0, count = segment_to_ops(batch, segment, ops); i < count; i++)
			push(queue, &(struct pending_op){ .op = ops[i], .p0 = ops[i].count });
	batch->end = pending;
	while (batch->open_count && batch->items + batch->open[batch->open_count - 1] >= pending)
		batch->open_count--;
	follow_segments(queue->follower, batch);
	commit_down_to(queue, depth);
}

static void remove_op(struct pending_op *pending)
{
	*pending = (struct pending_op){ 0 };
}

/* Closes the holes that removed ops left, from an index on. */
static void close_up(struct speculation *queue, size_t from)
{
	size_t kept = from;

	for (size_t i = from; i < queue->ops.count; i++)
		if (queue->ops.items[i].op.kind != OP_NONE || queue->ops.items[i].p0)
			queue->ops.items[kept++] = queue->ops.items[i];
	queue->ops.count = kept;
}

const char *speculation_cancel(struct speculation *queue, uint64_t count)
{
	size_t at = queue->ops.count;

	if (count > queue->depth)
		return "a cancel of more than is pending";
	queue->depth -= count;
	while (count) {
		struct pending_op *pending = &queue->ops.items[--at];

		if (pending->p0 > count) {
			keep_oldest(pending, pending->p0 - (uint32_t)count);
			break;
		}
		count -= pending->p0;
		if (!survives_cancel(pending))
			remove_op(pending);
	}
	close_up(queue, at);
	release(queue);
	return NULL;
}

const char *speculation_mispredict(struct speculation *queue)
{
	for (size_t at = queue->ops.count; at-- > queue->oldest;) {
		struct pending_op *pending = &queue->ops.items[at];

		if (pending->op.kind != OP_ATOMS && !pending->is_unseen)
			continue;
		if (pending->op.kind == OP_ATOMS)
			pending->op.value ^= BIT(pending->op.count - 1);
		/* The atom's old target is void. What follows a later P0 element is that one's. */
		while (++at < queue->ops.count && !queue->ops.items[at].p0)
			if (queue->ops.items[at].op.kind == OP_ADDRESS)
				remove_op(&queue->ops.items[at]);
		close_up(queue, (size_t)(pending - queue->ops.items));
		return NULL;
	}
	return "a mispredict with no atom pending";
}

void speculation_abandon(struct speculation *queue)
{
	for (; speculation_size(queue); queue->oldest++)
		if (survives_cancel(oldest_of(queue)))
			follow_op(queue->follower, &oldest_of(queue)->op);
	speculation_clear(queue);
}

void speculation_save(const struct speculation *queue, struct bytes *saved)
{
	bytes_put_le(saved, speculation_size(queue), sizeof(uint16_t));
	for (size_t i = queue->oldest; i < queue->ops.count; i++)
		bytes_put(saved, &queue->ops.items[i], sizeof(struct pending_op));
}

bool speculation_restore(struct speculation *queue, struct reader *saved)
{
	for (uint16_t left = reader_u16(saved); left; left--) {
		struct pending_op pending;

		memcpy(&pending, reader_bytes(saved, sizeof(pending)), sizeof(pending));
		if (!ARRAY_PUSH(&queue->ops, pending))
			return false;
		queue->depth += pending.p0;
	}
	return true;
}
