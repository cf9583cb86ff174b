#include "analysis/calls/backtrace.h"

#include "analysis/history/history.h"

enum {
	ITEMS_KEPT_EITHER_WAY = 1 << 20
};

static enum tw_status enter(void *context, const struct call *call)
{
	struct backtrace *backtrace = context;
	struct backtrace_frame frame = { call->function, call->start.id,
					 .called = call->entered_earlier ? 0 : call->start.id };

	if (call->is_tail_call && call->depth < backtrace->open.count) {
		struct backtrace_frame *replaced = &backtrace->open.items[call->depth];

		frame.called = replaced->called;
		if (call->depth && replaced[-1].resumed == replaced->to)
			replaced[-1].resumed = 0;
	}
	backtrace->open.count = (size_t)call->depth;
	return ARRAY_PUSH(&backtrace->open, frame) ? TW_OK : TW_ENOMEM;
}

static enum tw_status leave(void *context, const struct call *call,
			    const struct history_position *end)
{
	struct backtrace *backtrace = context;
	struct backtrace_frame *frame = &backtrace->open.items[call->depth];

	frame->to = end->id + call->unfinished;
	if (call->depth && !call->unfinished && !frame[-1].resumed)
		frame[-1].resumed = frame->to;
	if (frame->to <= backtrace->kept.from || frame->from >= backtrace->kept.to)
		return TW_OK;
	return ARRAY_PUSH(&backtrace->calls, *frame) ? TW_OK : TW_ENOMEM;
}

static enum tw_status keep_calls_around(struct backtrace *backtrace, struct tw_history *history,
					uint64_t id)
{
	static const struct call_visitor visitor = { .enter = enter, .leave = leave };
	const struct tw_history_stats *stats = tw_history_stats(history);

	backtrace_free(backtrace);
	backtrace->kept.from = id - MIN(id, ITEMS_KEPT_EITHER_WAY);
	backtrace->kept.to = id + ITEMS_KEPT_EITHER_WAY;
	return walk_calls(history,
			  &(struct history_interval){ .to = stats->items, .depth = UINT64_MAX },
			  &backtrace->functions, &visitor, backtrace);
}

enum tw_status backtrace_find(struct backtrace *backtrace, struct tw_history *history, uint64_t id)
{
	if (backtrace->frames.count && backtrace->id == id)
		return TW_OK;
	if (id < backtrace->kept.from || id >= backtrace->kept.to)
		TRY(keep_calls_around(backtrace, history, id));
	backtrace->id = id;
	backtrace->frames.count = 0;
	ARRAY_FOR(call, &backtrace->calls) {
		/* At a fault, the thread stands before the exception. */
		bool has_begun = call->from + (call->function->kind == FUNCTION_EXCEPTION) <= id;

		if (has_begun && id < call->to && !ARRAY_PUSH(&backtrace->frames, *call))
			return TW_ENOMEM;
	}
	return TW_OK;
}

static enum tw_status place_at(struct tw_history *history, uint64_t id, struct frame_place *place)
{
	const struct tw_item *item;

	TRY(tw_history_seek(history, id, &item));
	*place = (struct frame_place){ item->address || item->binary, item->address, item->binary,
				       item->binary_address };
	return TW_OK;
}

/* The last instruction before a callee's first item is its call, unless a gap lies between. */
static enum tw_status place_call(struct tw_history *history, uint64_t id, struct frame_place *place)
{
	const struct tw_item *item;

	do
		TRY(tw_history_seek(history, --id, &item));
	while (id && item->kind != TW_ITEM_INSTRUCTION && !item_is_gap(item));
	if (item->kind == TW_ITEM_INSTRUCTION)
		*place = (struct frame_place){ true, item->address + item->instruction.size,
					       item->binary, item->binary_address };
	return TW_OK;
}

enum tw_status backtrace_place(const struct backtrace *backtrace, struct tw_history *history,
			       size_t frame, struct frame_place *place)
{
	const struct backtrace_frame *own = &backtrace->frames.items[frame];

	*place = (struct frame_place){ 0 };
	if (!frame)
		return place_at(history, backtrace->id, place);
	if (!function_has_code(own->function) || own[-1].function->kind == FUNCTION_GAP)
		return TW_OK;
	/* An exception's item stands at its return address. */
	if (own[-1].function->kind == FUNCTION_EXCEPTION)
		return place_at(history, own[-1].called, place);
	if (own[-1].called)
		TRY(place_call(history, own[-1].called, place));
	/* A call that was made before the trace began shows when it returns. */
	if (!place->is_known && own->resumed > backtrace->id) {
		TRY(place_at(history, own->resumed, place));
		place->binary_address--;
	}
	return TW_OK;
}

void backtrace_free(struct backtrace *backtrace)
{
	ARRAY_FREE(&backtrace->frames);
	ARRAY_FREE(&backtrace->calls);
	ARRAY_FREE(&backtrace->open);
	functions_free(&backtrace->functions);
	*backtrace = (struct backtrace){ 0 };
}
