#include "analysis/replay/replay.h"

#include "analysis/names.h"
#include "base/sort.h"

enum {
	/* The events between a fault and the next instruction are a handful. */
	MAX_ITEMS_BEFORE_RETRY = 64,
	ITEMS_BETWEEN_POLLS = 1 << 16,
};

/* One thread's way to its next stop. */
struct search {
	struct replay *replay;
	const struct move *move;
	const struct replay_thread *thread;
	const struct stop *rival; /* of another thread: the search ends at its time; or NULL */
	struct stop stop;	  /* so far, the last position that was passed */
};

enum tw_status replay_describe(struct replay *replay, const struct replay_thread *thread,
			       uint64_t id)
{
	history_choose_thread(replay->history, thread->number);
	TRY(history_find(replay->history, id));
	return history_describe(replay->history, id);
}

const struct code_context *replay_code_context(const struct replay *replay)
{
	const struct tw_history *history = replay->history;

	return &history->decoder->thread.blocks.contexts.items[history->span.entry->context].key;
}

enum tw_status replay_find_stack(struct replay *replay, struct replay_thread *thread)
{
	history_choose_thread(replay->history, thread->number);
	return backtrace_find(&thread->backtrace, replay->history, thread->position);
}

static size_t first_breakpoint_from(const struct replay *replay, uint64_t address)
{
	size_t index;

	PARTITION_POINT(index, replay->breakpoints.count,
			replay->breakpoints.items[index] < address);
	return index;
}

static bool has_breakpoint(const struct replay *replay, uint64_t address, uint64_t size)
{
	size_t index = first_breakpoint_from(replay, address);

	return index < replay->breakpoints.count &&
	       replay->breakpoints.items[index] - address < size;
}

enum tw_status replay_add_breakpoint(struct replay *replay, uint64_t address)
{
	size_t index = first_breakpoint_from(replay, address);

	if (!ARRAY_RESERVE(&replay->breakpoints, 1))
		return TW_ENOMEM;

	uint64_t *at = &replay->breakpoints.items[index];

	memmove(at + 1, at, (replay->breakpoints.count++ - index) * sizeof(*at));
	*at = address;
	return TW_OK;
}

void replay_remove_breakpoint(struct replay *replay, uint64_t address)
{
	size_t index = first_breakpoint_from(replay, address);

	if (!has_breakpoint(replay, address, 1))
		return;

	uint64_t *at = &replay->breakpoints.items[index];

	memmove(at, at + 1, (--replay->breakpoints.count - index) * sizeof(*at));
}

static bool is_fault(const struct tw_item *item)
{
	return item->kind == TW_ITEM_EVENT && item->event == TW_EVENT_EXCEPTION &&
	       item->exception.has_return_address &&
	       exception_is_fault(item->unit, item->exception.type);
}

/* Does the instruction that faulted run next, as after a page fault whose handler is not traced? */
static enum tw_status is_retried(struct search *search, const struct tw_item *fault, bool *retried)
{
	const struct tw_history *history = search->replay->history;
	uint64_t end = MIN(history->index.stats.items, fault->id + MAX_ITEMS_BEFORE_RETRY);
	const struct tw_item *next = fault;

	for (uint64_t id = fault->id + 1; id < end && next->kind == TW_ITEM_EVENT; id++) {
		TRY(replay_describe(search->replay, search->thread, id));
		next = &history->item;
	}
	*retried = next->kind == TW_ITEM_INSTRUCTION && next->address == fault->address;
	return TW_OK;
}

static bool is_before_rival(const struct search *search, uint64_t time)
{
	return !search->rival || COMPARE(search->rival->time, time) == search->move->direction;
}

/* Each of the next four returns TW_END to end the search. */

static enum tw_status stop_for(struct search *search, enum stop_reason reason, uint64_t cause)
{
	search->stop.reason = reason;
	search->stop.cause = cause;
	return TW_END;
}

static enum tw_status meet_gap(struct search *search, uint64_t id)
{
	bool was_told = search->stop.position == search->thread->position &&
			search->thread->past_gap == search->move->direction;

	return was_told || search->replay->passes_gaps ? TW_OK : stop_for(search, STOP_AT_GAP, id);
}

static enum tw_status meet_item(struct search *search, uint64_t id)
{
	const struct move *move = search->move;
	bool retried = false;

	TRY(history_describe(search->replay->history, id));

	const struct tw_item item = search->replay->history->item;

	if (!is_before_rival(search, item.time))
		return TW_END;
	if (item_is_gap(&item))
		return meet_gap(search, id);
	if (is_fault(&item))
		TRY(is_retried(search, &item, &retried));
	if (item.kind != TW_ITEM_INSTRUCTION && (!is_fault(&item) || retried))
		return TW_OK;
	search->stop.position = id;
	if (has_breakpoint(search->replay, item.address, 1) ||
	    (move->is_step &&
	     (item.address < move->range_start || item.address >= move->range_end)))
		return stop_for(search, STOP_AT_INSTRUCTION, id);
	return TW_OK;
}

/* Passes over the rest of a range if nothing can stop there, and then moves *id to its far end. */
static enum tw_status meet_range(struct search *search, uint64_t *id)
{
	const struct replay *replay = search->replay;
	const struct item_span *span = &replay->history->span;
	const struct tw_range *range = &span->entry->element.range;
	uint64_t far = span->id + (search->move->direction == FORWARDS ? span->size - 1 : 0);

	if (search->thread == replay->current &&
	    !views_equal(&replay->view, &replay_code_context(replay)->view))
		return stop_for(search, STOP_AT_NEW_VIEW, *id);
	if (search->move->is_step ||
	    has_breakpoint(replay, range->start, range->end - range->start) ||
	    (search->rival && !is_before_rival(search, history_time(replay->history, far))))
		return meet_item(search, *id);
	search->stop.position = *id = far;
	return TW_OK;
}

/* Sets the stop but for its time. Where it does not come before the rival, it is STOP_AT_END. */
static enum tw_status search_for_stop(struct search *search)
{
	const struct replay *replay = search->replay;
	struct tw_history *history = replay->history;
	const uint64_t stride = (uint64_t)(int64_t)search->move->direction;
	enum tw_status status = TW_OK;
	uint64_t met = 0;

	history_choose_thread(history, search->thread->number);
	search->stop = (struct stop){ STOP_AT_END, .position = search->thread->position };
	for (uint64_t id = search->stop.position + stride;
	     status == TW_OK && id < history->index.stats.items; id += stride) {
		TRY(history_find(history, id));
		if (!(++met % ITEMS_BETWEEN_POLLS) && replay->is_interrupted &&
		    replay->is_interrupted(replay->context))
			status = stop_for(search, STOP_INTERRUPTED, id);
		else if (span_is_range(&history->span))
			status = meet_range(search, &id);
		else
			status = meet_item(search, id);
	}
	return status == TW_END ? TW_OK : status;
}

static enum tw_status find_stop(struct replay *replay, const struct replay_thread *thread,
				const struct move *move, const struct stop *rival,
				struct stop *stop)
{
	struct search search = { replay, move, thread, rival, { 0 } };

	TRY(search_for_stop(&search));
	*stop = search.stop;
	if (stop->reason == STOP_AT_END)
		return TW_OK;
	TRY(replay_describe(replay, thread, stop->cause));
	stop->time = replay->history->item.time;
	return TW_OK;
}

static void place(struct replay_thread *thread, uint64_t position)
{
	if (position != thread->position)
		thread->past_gap = 0;
	thread->position = position;
}

/* Given the current thread's stop, finds the first of all, and brings the others up to it. */
static enum tw_status move_others(struct replay *replay, const struct move *move, struct stop *stop)
{
	struct replay_thread *first = replay->current;
	struct stop other;

	ARRAY_FOR(thread, &replay->threads) {
		if (thread == replay->current || stop->reason == STOP_INTERRUPTED)
			continue;
		TRY(find_stop(replay, thread, move, stop->reason == STOP_AT_END ? NULL : stop,
			      &other));
		if (other.reason != STOP_AT_END) {
			first = thread;
			*stop = other;
		}
	}
	replay->current = first;
	ARRAY_FOR(thread, &replay->threads) {
		if (thread == first || stop->reason == STOP_INTERRUPTED)
			continue;
		TRY(find_stop(replay, thread, move, stop->reason == STOP_AT_END ? NULL : stop,
			      &other));
		place(thread, other.position);
		if (other.reason == STOP_INTERRUPTED) {
			/* The first has not got to its stop, and so will not miss it. */
			*stop = (struct stop){ STOP_INTERRUPTED, .position = first->position };
		}
	}
	return TW_OK;
}

enum tw_status replay_move(struct replay *replay, const struct move *move, struct stop *stop)
{
	TRY(find_stop(replay, replay->current, move, NULL, stop));
	if (!move->is_step && !move->is_alone)
		TRY(move_others(replay, move, stop));
	place(replay->current, stop->position);
	if (stop->reason == STOP_AT_GAP)
		replay->current->past_gap = move->direction;
	if (stop->reason == STOP_AT_NEW_VIEW) {
		TRY(replay_describe(replay, replay->current, stop->cause));
		replay->view = replay_code_context(replay)->view;
	}
	return TW_OK;
}

/* Adds a thread that has run instructions, and leaves its last position described. */
static enum tw_status add_thread(struct replay *replay, size_t number)
{
	struct replay_thread thread = { tw_history_thread(replay->history, number),
					.number = number };
	const struct tw_item *item = &replay->history->item;

	history_choose_thread(replay->history, number);
	thread.position = tw_history_stats(replay->history)->items;
	do {
		TRY(replay_describe(replay, &thread, --thread.position));
		thread.ends_in_gap |= item_is_gap(item);
	} while (item->kind != TW_ITEM_INSTRUCTION && !is_fault(item));
	return ARRAY_PUSH(&replay->threads, thread) ? TW_OK : TW_ENOMEM;
}

/* Adds the threads of all processes, and gives the one to begin with. */
static enum tw_status add_threads(struct replay *replay, const struct tw_decode_opts *opts,
				  const struct tw_thread **best)
{
	const struct tw_thread *thread;
	bool best_faults = false;

	for (size_t i = 0; (thread = tw_history_thread(replay->history, i)); i++) {
		if (!thread->instructions)
			continue;
		TRY(add_thread(replay, i));

		bool faults = is_fault(&replay->history->item);

		if (thread_is_selected(thread, opts) &&
		    (!*best || faults > best_faults ||
		     (faults == best_faults && thread->instructions > (*best)->instructions))) {
			*best = thread;
			best_faults = faults;
		}
	}
	return *best ? TW_OK : TW_END;
}

enum tw_status replay_open(struct replay *replay, struct tw_history *history,
			   const struct tw_decode_opts *opts)
{
	const struct tw_thread *best = NULL;
	size_t kept = 0;

	*replay = (struct replay){ .history = history };
	TRY(add_threads(replay, opts, &best));
	ARRAY_FOR(thread, &replay->threads) {
		if (thread->info == best)
			replay->current = &replay->threads.items[kept];
		if (thread->info->pid == best->pid)
			replay->threads.items[kept++] = *thread;
	}
	replay->threads.count = kept;
	TRY(replay_describe(replay, replay->current, replay->current->position));
	replay->view = replay_code_context(replay)->view;
	return TW_OK;
}

void replay_free(struct replay *replay)
{
	ARRAY_FOR(thread, &replay->threads)
		backtrace_free(&thread->backtrace);
	ARRAY_FREE(&replay->threads);
	ARRAY_FREE(&replay->breakpoints);
}
