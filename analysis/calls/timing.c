/*
 * A history dates its own items. Cycles are known only when a count comes, so entries and exits
 * wait for it, and it is spread evenly over the instructions since the last.
 */
#include "analysis/calls/timing.h"

#include "analysis/history/history.h"
#include "decoder/stream/protocols.h"

enum {
	/*
	 * Trace units count at least every 4096 cycles. So many calls mean that this one does not.
	 */
	MAX_WAITING_EVENTS = 1 << 16
};

struct call_event {
	const struct function *entered; /* NULL: the innermost call is left */
	uint64_t instructions;
	bool is_exact;
};

/* Places are numbers of instructions, from the start of the interval. */
struct timer {
	struct timing *timing;
	const struct tw_history *history;
	uint64_t passed;
	uint64_t last_reading;
	uint64_t last_gap; /* 1 + its place; 0: none */
	/* For time: */
	uint64_t time; /* that has been added */
	uint64_t timestamp;
	/* For cycles: */
	ARRAY(struct call_event) waiting;
	uint64_t early_cycles; /* that were counted before their instructions were reported */
	bool missed_start;     /* the next count includes instructions that are not seen here */
};

static enum tw_status apply(struct timer *timer, const struct call_event *event, bool is_measured)
{
	struct durations *durations = &timer->timing->durations;
	bool is_exact = event->is_exact && is_measured;

	return event->entered ? durations_enter(durations, event->entered, is_exact)
			      : durations_leave(durations, is_exact);
}

static void end_stretch(struct timer *timer, bool is_measured)
{
	struct timing *timing = timer->timing;
	uint64_t instructions = timer->passed - timer->last_reading;

	*(is_measured ? &timing->measured : &timing->unmeasured) += instructions;
	if (is_measured)
		timing->widest = MAX(timing->widest, instructions);
	timer->last_reading = timer->passed;
}

/* No count will come for the instructions since the last. */
static enum tw_status lose_cycles(struct timer *timer)
{
	ARRAY_FOR(event, &timer->waiting)
		TRY(apply(timer, event, event->instructions == timer->last_reading));
	durations_cut_calls(&timer->timing->durations);
	timer->waiting.count = 0;
	end_stretch(timer, false);
	return TW_OK;
}

static enum tw_status count_cycles(struct timer *timer, uint64_t cycles)
{
	struct durations *durations = &timer->timing->durations;
	const uint64_t instructions = MAX(timer->passed - timer->last_reading, 1);
	uint64_t spent = 0;

	if (timer->missed_start) {
		timer->missed_start = false;
		return lose_cycles(timer);
	}
	ARRAY_FOR(event, &timer->waiting) {
		double share = (double)cycles *
			       (double)(event->instructions - timer->last_reading) /
			       (double)instructions;
		uint64_t until = MIN((uint64_t)share, cycles);

		durations_advance(durations, until - spent);
		spent = until;
		TRY(apply(timer, event, true));
	}
	durations_advance(durations, cycles - spent);
	timer->waiting.count = 0;
	timer->timing->readings++;
	end_stretch(timer, true);
	return TW_OK;
}

static enum tw_status take_event(struct timer *timer, const struct function *entered,
				 const struct history_position *at, bool is_exact)
{
	struct call_event event = { entered, at->instructions,
				    is_exact && at->instructions + 1 != timer->last_gap };

	if (!timer->timing->in_cycles) {
		durations_advance(&timer->timing->durations, at->time - MIN(at->time, timer->time));
		timer->time = MAX(timer->time, at->time);
		return apply(timer, &event, true);
	}
	if (timer->waiting.count == MAX_WAITING_EVENTS)
		TRY(lose_cycles(timer));
	return ARRAY_PUSH(&timer->waiting, event) ? TW_OK : TW_ENOMEM;
}

static enum tw_status enter(void *timer, const struct call *call)
{
	bool is_call =
		function_has_code(call->function) || call->function->kind == FUNCTION_EXCEPTION;

	return take_event(timer, call->function, &call->start, is_call && !call->entered_earlier);
}

static enum tw_status leave(void *timer, const struct call *call,
			    const struct history_position *end)
{
	return take_event(timer, NULL, end, !call->unfinished);
}

/* The stack is guessed at any gap. If trace was lost, the calls on it may even be other ones. */
static enum tw_status take_gap(struct timer *timer, const struct tw_item *item)
{
	timer->last_gap = timer->passed + 1;
	if (item->kind == TW_ITEM_ERROR && is_about_code(item->error.reason))
		return TW_OK;
	timer->missed_start = true;
	if (timer->timing->in_cycles)
		return lose_cycles(timer);
	durations_cut_calls(&timer->timing->durations);
	return TW_OK;
}

static void take_timestamp(struct timer *timer, uint64_t timestamp)
{
	if (timestamp == timer->timestamp)
		return;
	timer->timestamp = timestamp;
	timer->timing->readings++;
	end_stretch(timer, true);
}

/* The counts that come after the history's span. */
static enum tw_status take_cycles(struct timer *timer)
{
	const struct item_span *span = &timer->history->span;
	const struct tw_element *element = &span->entry->element;
	uint64_t cycles = history_cycles(timer->history);

	if (timer->early_cycles && (span_is_range(span) || element->kind == TW_ELEMENT_GAP)) {
		TRY(count_cycles(timer, timer->early_cycles));
		timer->early_cycles = 0;
	}
	/* There, ETMv3 and PTM tell how long the trace was off. */
	if (cycles == NO_CYCLE_COUNT || element->kind == TW_ELEMENT_TRACE_ON)
		return TW_OK;
	if (cycles == UNKNOWN_CYCLE_COUNT)
		return lose_cycles(timer);
	if (!unit_protocol(element->unit)->cycles_precede_range || element->kind == TW_ELEMENT_GAP)
		return count_cycles(timer, cycles);
	timer->early_cycles += cycles;
	return TW_OK;
}

static enum tw_status advance(void *context, const struct passed_items *items)
{
	struct timer *timer = context;
	const struct item_span *span = &timer->history->span;
	const struct tw_item *item = span_is_range(span) ? NULL : &timer->history->item;

	timer->passed = items->instructions;
	if (item && item_is_gap(item))
		TRY(take_gap(timer, item));
	if (timer->timing->in_cycles)
		return items->id + items->count == span->id + span->size ? take_cycles(timer)
									 : TW_OK;
	if (item && item->kind == TW_ITEM_EVENT && item->event == TW_EVENT_CLOCK_TICK)
		take_timestamp(timer, item->timestamp);
	return TW_OK;
}

/* Narrows an interval to the items between timestamps. The times of others rest on a guess. */
static enum tw_status keep_dated(struct timing *timing, struct tw_history *history,
				 struct history_interval *interval)
{
	const struct item_span *span = &history->span;

	for (bool at_end = false; interval->from < interval->to;) {
		TRY(history_find(history, at_end ? interval->to - 1 : interval->from));
		if (history_is_dated(history)) {
			if (at_end)
				break;
			at_end = true;
			continue;
		}

		uint64_t size =
			MIN(span->id + span->size, interval->to) - MAX(span->id, interval->from);

		timing->unmeasured += span_is_range(span) ? size : 0;
		if (at_end)
			interval->to -= size;
		else
			interval->from += size;
	}
	return TW_OK;
}

enum tw_status timing_add(struct timing *timing, struct tw_history *history,
			  struct history_interval interval)
{
	static const struct call_visitor visitor = { .enter = enter,
						     .leave = leave,
						     .advance = advance };
	struct timer timer = { .timing = timing,
			       .history = history,
			       .missed_start = interval.from };

	if (!timing->in_cycles)
		TRY(keep_dated(timing, history, &interval));

	enum tw_status status =
		walk_calls(history, &interval, &timing->functions, &visitor, &timer);

	if (status == TW_OK && timing->in_cycles)
		status = lose_cycles(&timer);
	end_stretch(&timer, true);
	ARRAY_FREE(&timer.waiting);
	return status;
}

enum tw_status timing_of_threads(struct timing *timing, struct tw_history *history,
				 const struct tw_decode_opts *opts, bool has_inlined)
{
	const struct tw_thread *thread;
	struct history_interval interval;

	for (size_t i = 0; (thread = tw_history_thread(history, i)); i++) {
		if (!thread_is_selected(thread, opts))
			continue;
		history_choose_thread(history, i);
		TRY(history_interval_selected(history, opts, &interval));
		interval.has_inlined = has_inlined;
		TRY(timing_add(timing, history, interval));
	}
	durations_finish(&timing->durations);
	return TW_OK;
}

void timing_free(struct timing *timing)
{
	durations_free(&timing->durations);
	functions_free(&timing->functions);
}
