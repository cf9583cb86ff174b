/* Calls in the Trace Event format, which Perfetto and Chromium's DevTools open. */
#include "formats/write/history/print.h"

enum {
	NANOSECONDS_A_MICROSECOND = 1000,
	/*
	 * Perfetto's SliceTracker drops a deeper slice, whose end then closes one of its callers.
	 */
	MAX_SLICE_DEPTH = 512,
};

struct timeline_of_calls {
	struct out *out;
	const struct tw_history_stats *stats;
};

static void begin_event(const struct timeline_of_calls *calls, const char *phase)
{
	const struct tw_thread *thread = calls->stats->thread;

	out_text(calls->out, "{\"ph\":\"");
	out_text(calls->out, phase);
	out_char(calls->out, '"');
	/* Viewers take 0 for the kernel's idle task. */
	json_number(calls->out, "pid", (uint64_t)(thread->pid > 0 ? thread->pid : 1));
	json_number(calls->out, "tid", (uint64_t)(thread->tid > 0 ? thread->tid : 1));
}

/* Without timestamps, an instruction is drawn as a nanosecond. */
static void begin_timed_event(const struct timeline_of_calls *calls, const char *phase,
			      const struct history_position *position, bool is_late)
{
	uint64_t time = is_late + (calls->stats->time_unit == TW_TIME_NONE ? position->instructions
									   : position->time);
	char digits[PUT_NUMBER_SIZE];

	out_text(calls->out, ",\n");
	begin_event(calls, phase);
	json_number(calls->out, "ts", time / NANOSECONDS_A_MICROSECOND);
	/* A leading 1 keeps the zeros, and makes way for the point. */
	put_decimal(digits, NANOSECONDS_A_MICROSECOND + time % NANOSECONDS_A_MICROSECOND);
	digits[0] = '.';
	out_bytes(calls->out, digits, strlen(".123"));
}

/* Chromium's DevTools refuse an end without a name, and pair it by its category too. */
static void name_event(struct out *out, const struct function *function)
{
	json_string(out, "name", function->name);
	if (function->inlined)
		json_name(out, "cat", "inlined");
}

static enum tw_status end_event(struct out *out, const char *key, uint64_t value)
{
	out_text(out, ",\"args\":{\"");
	out_text(out, key);
	out_text(out, "\":");
	out_decimal(out, value);
	out_text(out, "}}");
	return status_of_out(out);
}

static enum tw_status enter(void *context, const struct call *call)
{
	const struct timeline_of_calls *calls = context;

	begin_timed_event(calls, "B", &call->start, false);
	name_event(calls->out, call->function);
	return end_event(calls->out, "id", call->start.id);
}

static enum tw_status leave(void *context, const struct call *call,
			    const struct history_position *end)
{
	const struct timeline_of_calls *calls = context;

	/* The exception of a crash would have no length, and be drawn outside its callers. */
	begin_timed_event(calls, "E", end, call->unfinished);
	name_event(calls->out, call->function);
	return end_event(calls->out, "instructions", end->instructions - call->start.instructions);
}

enum tw_status print_chrome_trace(const struct history_printer *printer)
{
	static const struct call_visitor visitor = { .enter = enter, .leave = leave };
	struct timeline_of_calls calls = { printer->out, tw_history_stats(printer->history) };
	const char *name = calls.stats->thread->name;
	struct history_interval interval = printer->interval;
	struct functions functions = { 0 };

	interval.depth = MIN(interval.depth, MAX_SLICE_DEPTH);
	out_text(calls.out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
	begin_event(&calls, "M");
	out_text(calls.out, ",\"name\":\"thread_name\",\"args\":{\"name\":");
	out_json_string(calls.out, *name ? name : "trace");
	out_text(calls.out, "}}");

	enum tw_status status =
		walk_calls(printer->history, &interval, &functions, &visitor, &calls);

	out_text(calls.out, "\n]}\n");
	functions_free(&functions);
	return end_is_ok(status);
}
