/*
 * A call's totals are known when it ends, so calls wait until their block of IDs ends. The preview
 * has the totals of the few that outlast a block.
 */
#include "analysis/calls/call_list.h"

enum {
	BLOCK_BITS = 16
};

struct ended_call {
	struct call call;
	struct history_position end;
};

struct call_lister {
	struct call_list *list;
	call_consumer *consume;
	void *context;
	ARRAY(struct ended_call) long_calls;
	struct table long_index; /* a serial to an index into long_calls */
	ARRAY(struct ended_call) waiting;
	ARRAY(size_t) open; /* by depth: an index into waiting, if the call is still there */
	uint64_t block;
};

static enum tw_status preview(void *context, const struct call *call,
			      const struct history_position *end)
{
	struct call_lister *lister = context;

	if (call->start.id >> BLOCK_BITS == end->id >> BLOCK_BITS)
		return TW_OK;
	if (!ARRAY_PUSH(&lister->long_calls, (struct ended_call){ *call, *end }) ||
	    !table_set(&lister->long_index, call->serial, 0, lister->long_calls.count - 1))
		return TW_ENOMEM;
	return TW_OK;
}

static void restart_preview(void *context)
{
	struct call_lister *lister = context;

	lister->long_calls.count = 0;
	table_free(&lister->long_index);
}

static enum tw_status flush(struct call_lister *lister)
{
	ARRAY_FOR(row, &lister->waiting)
		TRY(lister->consume(lister->context, &row->call, &row->end));
	lister->waiting.count = 0;
	return TW_OK;
}

static enum tw_status enter(void *context, const struct call *call)
{
	struct call_lister *lister = context;
	const uint64_t *index = table_find(&lister->long_index, call->serial, 0);
	struct ended_call row = { *call, call->start };

	if (call->start.id >> BLOCK_BITS != lister->block)
		TRY(flush(lister));
	lister->block = call->start.id >> BLOCK_BITS;
	if (index) {
		row.end = lister->long_calls.items[*index].end;
		row.call.unfinished = lister->long_calls.items[*index].call.unfinished;
	}
	return ARRAY_PUSH(&lister->open, lister->waiting.count) && ARRAY_PUSH(&lister->waiting, row)
		       ? TW_OK
		       : TW_ENOMEM;
}

static enum tw_status leave(void *context, const struct call *call,
			    const struct history_position *end)
{
	struct call_lister *lister = context;
	size_t index = lister->open.items[--lister->open.count];

	if (call->start.id >> BLOCK_BITS == lister->block)
		lister->waiting.items[index] = (struct ended_call){ *call, *end };
	return !call->unfinished || ARRAY_PUSH(&lister->list->last_stack, call->function)
		       ? TW_OK
		       : TW_ENOMEM;
}

enum tw_status list_calls(struct call_list *list, struct tw_history *history,
			  const struct history_interval *interval, call_consumer *consume,
			  void *context)
{
	static const struct call_visitor visitor = { preview, enter, leave,
						     .restart_preview = restart_preview };
	struct call_lister lister = { list, consume, .context = context };
	enum tw_status status = walk_calls(history, interval, &list->functions, &visitor, &lister);

	if (status == TW_OK)
		status = flush(&lister);
	ARRAY_FREE(&lister.long_calls);
	table_free(&lister.long_index);
	ARRAY_FREE(&lister.waiting);
	ARRAY_FREE(&lister.open);
	return status;
}

void call_list_free(struct call_list *list)
{
	ARRAY_FREE(&list->last_stack);
	functions_free(&list->functions);
}
