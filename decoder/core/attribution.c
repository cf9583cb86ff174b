#include "decoder/core/attribution.h"

#include "base/sort.h"

/* Switch records that one query passes, so that a long run does not cost their square. */
enum {
	MAX_SWITCHES_PASSED = 1024
};

/* The first record on a CPU after a time, and the one before that. Either can be NULL. */
struct switches_around {
	const struct thread_switch *latest;
	const struct thread_switch *next;
};

uint64_t attribution_query_at(struct attribution_query *query, uint64_t offset)
{
	uint64_t until;
	const struct run_change change = run_change_of(query->run, offset, &until);

	if (!query->run->changes.count)
		return until;

	const struct feed *feed = capture_feed_of(query->capture, query->unit->info.cpu);
	const uint64_t recorded_until = query->capture->recorded_until;

	/* Nothing tells when in a recording the bytes that are fed were made. */
	query->span = change.time <= recorded_until
			      ? (struct time_span){ 0, recorded_until }
			      : (struct time_span){ change.time, change.time };
	query->usual_tid = change.tid == TID_UNKNOWN && feed ? feed->next_run.info.tid : change.tid;
	return until;
}

/* A unit of no known CPU is that of its buffer. */
static int32_t cpu_of(const struct attribution_query *query)
{
	return query->unit->info.cpu < 0 ? query->run->info.cpu : query->unit->info.cpu;
}

static struct switches_around switches_at(const struct attribution_query *query, uint64_t time)
{
	const struct thread_switch *all = query->capture->switches.items;
	const size_t count = query->capture->switches.count;
	const int32_t cpu = cpu_of(query);
	size_t at;

	PARTITION_POINT(at, count, all[at].cpu != cpu ? all[at].cpu < cpu : all[at].time <= time);
	return (struct switches_around){ at && all[at - 1].cpu == cpu ? &all[at - 1] : NULL,
					 at < count && all[at].cpu == cpu ? &all[at] : NULL };
}

static bool shares_buffer(const struct attribution_query *query)
{
	return query->run->info.cpu >= 0 && query->run->info.cpu != cpu_of(query);
}

/* Without switch records, only a thread's first coming is told, and it may be back at any time. */
static int32_t thread_by_starts(const struct attribution_query *query,
				const struct thread_switch *latest)
{
	if (!latest)
		return query->usual_tid;
	if (latest->time >= query->run->time_from)
		return latest->tid;
	if (!shares_buffer(query))
		return query->usual_tid == TID_UNKNOWN ? latest->tid : query->usual_tid;

	bool has_other = latest != query->capture->switches.items &&
			 latest[-1].cpu == latest->cpu && latest[-1].tid != latest->tid;

	return has_other ? TID_UNKNOWN : latest->tid;
}

/* TID_UNKNOWN if no traced thread was there. *until is the time of the next switch. */
static int32_t thread_on_cpu(const struct attribution_query *query, uint64_t time, uint64_t *until)
{
	struct switches_around around = switches_at(query, time);

	*until = around.next ? around.next->time : UINT64_MAX;
	if (!query->capture->has_all_switches)
		return thread_by_starts(query, around.latest);
	if (around.latest)
		return around.latest->tid;
	return around.next ? around.next->previous_tid : TID_UNKNOWN;
}

/* In a PID namespace, an ID from the trace can be that of another thread in the records. */
static bool only_another_ran(const struct attribution_query *query, int32_t tid)
{
	int32_t other = TID_UNKNOWN;
	uint64_t time = query->span.from;

	/* One thread's coming and going are two records. */
	for (unsigned i = 0; i < 4 && query->capture->has_all_switches; i++) {
		int32_t there = thread_on_cpu(query, time, &time);

		if (there == tid ||
		    (there != TID_UNKNOWN && other != TID_UNKNOWN && there != other))
			return false;
		other = there == TID_UNKNOWN ? other : there;
		if (time > query->span.to || time == UINT64_MAX)
			return other > 0;
	}
	return false;
}

/* In a recording of one task, each of its threads starts a trace of its own on each CPU. */
static bool has_started_trace(const struct attribution_query *query, int32_t tid)
{
	const struct thread_switch *start = switches_at(query, query->run->time_to).latest;

	for (unsigned passed = 0; start && passed < MAX_SWITCHES_PASSED; passed++, start--) {
		if (start->tid == tid)
			return true;
		if (start == query->capture->switches.items || start[-1].cpu != start->cpu)
			break;
	}
	return false;
}

int32_t attribution_named_thread(const struct attribution_query *query)
{
	const struct run *run = query->run;
	int32_t tid = query->traced_tid;

	/* The idle task never runs at EL0, so there 0 shows a kernel that does not set the ID. */
	if (tid < 0 || (!tid && query->is_user))
		return run->one_thread ? run->info.tid : TID_UNKNOWN;
	if (!(tid && query->capture->has_foreign_ids) &&
	    spaces_thread(query->capture->spaces, tid, run->time_to))
		return only_another_ran(query, tid) ? TID_UNKNOWN : tid;
	if (run->one_thread)
		return run->info.tid;
	if (tid && query->capture->has_all_switches)
		return TID_UNKNOWN;

	/* Only in a recording of one task is an ID that no record has sure to be that task's. */
	return tid && has_started_trace(query, run->info.tid) && !shares_buffer(query) ? TID_UNKNOWN
										       : tid;
}

/* The thread for when the switch records leave none. */
static int32_t last_resort(const struct attribution_query *query)
{
	if (query->traced_tid > 0 && !query->capture->has_all_switches)
		return query->traced_tid;
	if (query->usual_tid != TID_UNKNOWN && !shares_buffer(query))
		return query->usual_tid;
	return MAX(query->traced_tid, TID_UNKNOWN);
}

/* Adds the slices of a thread that ran throughout a span. False if there are too many. */
static bool add_slices(const struct tw_capture *capture, int32_t tid, struct time_span span,
		       struct time_slices *slices)
{
	for (uint64_t from = span.from, until;; from = until) {
		struct view view =
			spaces_view(capture->spaces, tid, (struct time_span){ from, from }, &until);
		struct time_slice *last = slices->count ? &slices->items[slices->count - 1] : NULL;
		bool is_last = until > span.to || until == UINT64_MAX;
		uint64_t to = is_last ? span.to : until - 1;

		if (last && last->tid == tid && views_equal(&last->view, &view))
			last->span.to = to;
		else if (slices->count < MAX_TIME_SLICES)
			slices->items[slices->count++] =
				(struct time_slice){ { from, to }, view, tid };
		else
			return false;
		if (is_last)
			return true;
	}
}

/* Adds the slices of one thread, or of any, by the switch records. False if there are too many. */
static bool add_slices_on_cpu(const struct attribution_query *query, int32_t only,
			      struct time_slices *slices)
{
	/* That is the idle task or, in a PID namespace, any thread from outside. */
	const bool may_be_0 = !query->is_user || query->traced_tid > 0;
	uint64_t from = query->span.from;

	for (unsigned passed = 0; passed < MAX_SWITCHES_PASSED; passed++) {
		uint64_t until;
		int32_t tid = thread_on_cpu(query, from, &until);
		bool is_last = until > query->span.to || until == UINT64_MAX;
		bool can_be = only == TID_UNKNOWN ? tid > 0 || (!tid && may_be_0) : tid == only;

		if (can_be &&
		    !add_slices(query->capture, tid,
				(struct time_span){ from, is_last ? query->span.to : until - 1 },
				slices))
			return false;
		if (is_last)
			return true;
		from = until;
	}
	return false;
}

void attribution_slices(const struct attribution_query *query, struct time_slices *slices)
{
	int32_t named = attribution_named_thread(query);
	bool are_few = true;

	slices->count = 0;
	if (named == TID_UNKNOWN || (query->capture->has_all_switches && !query->run->one_thread))
		are_few = add_slices_on_cpu(query, named, slices);
	if (are_few && slices->count)
		return;
	slices->count = 0;
	if ((named != TID_UNKNOWN || are_few) &&
	    !add_slices(query->capture, named == TID_UNKNOWN ? last_resort(query) : named,
			query->span, slices))
		slices->count = 0;
}

static struct attribution of_several_processes(const struct tw_capture *capture,
					       struct time_span span)
{
	struct view view = spaces_view(capture->spaces, TID_UNKNOWN, span, &(uint64_t){ 0 });

	view.process = VIEW_SEVERAL_PROCESSES;
	return (struct attribution){ view, TID_UNKNOWN, true };
}

struct attribution attribution_of_slices(const struct tw_capture *capture,
					 const struct time_slices *slices, uint64_t chosen)
{
	const struct time_slice *first = &slices->items[FIELD_SHIFT(chosen)];
	struct time_span span = first->span;
	bool one_thread = true, one_process = true;

	for (size_t i = 0; i < slices->count; i++) {
		if (!(chosen & BIT(i)))
			continue;
		span.to = slices->items[i].span.to;
		one_thread &= slices->items[i].tid == first->tid;
		one_process &= slices->items[i].view.process == first->view.process;
	}
	if (!one_thread && !one_process)
		return of_several_processes(capture, span);
	return (struct attribution){ spaces_view(capture->spaces, first->tid, span,
						 &(uint64_t){ 0 }),
				     one_thread ? first->tid : TID_UNKNOWN, !one_thread };
}

static struct attribution find_attribution(const struct attribution_query *query, uint64_t *until)
{
	const struct tw_capture *capture = query->capture;
	struct attribution attribution = { .tid = attribution_named_thread(query) };
	bool is_named = attribution.tid != TID_UNKNOWN;
	struct time_slices slices;
	uint64_t next_switch;

	attribution.view = spaces_view(capture->spaces, attribution.tid, query->span, until);
	if (is_named && view_is_certain(&attribution.view))
		return attribution;
	attribution_slices(query, &slices);
	if (slices.count)
		attribution = attribution_of_slices(capture, &slices, UINT64_MAX);
	else if (!is_named)
		attribution = of_several_processes(capture, query->span);
	spaces_view(capture->spaces, attribution.tid, query->span, until);
	thread_on_cpu(query, query->span.from, &next_switch);
	*until = MIN(*until, next_switch);
	return attribution;
}

struct attribution attribute(const struct attribution_query *query, uint64_t *until)
{
	struct attribution attribution = find_attribution(query, until);

	attribution.view.is_exact = query->run->is_streamed;
	return attribution;
}

struct time_span attribution_span_of_thread(const struct tw_capture *capture, const struct run *run,
					    const struct unit *unit, int32_t tid)
{
	struct attribution_query query = attribution_query_of(capture, run, unit);
	struct time_slices slices;

	slices.count = 0;
	if (!capture->has_all_switches || !add_slices_on_cpu(&query, tid, &slices) || !slices.count)
		return query.span;
	return (struct time_span){ slices.items[0].span.from,
				   slices.items[slices.count - 1].span.to };
}

enum tw_loss_reason reason_for_no_code(const struct tw_binary *binary, bool is_ambiguous)
{
	if (!binary)
		return is_ambiguous ? TW_LOSS_AMBIGUOUS : TW_LOSS_NO_MAPPING;
	return binary_load(binary)->state == BINARY_WRONG_BUILD_ID ? TW_LOSS_WRONG_BUILD_ID
								   : TW_LOSS_NO_IMAGE;
}
