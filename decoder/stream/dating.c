#include "decoder/stream/dating.h"

#include "decoder/stream/live_forms.h"
#include "decoder/stream/stretches.h"

#include <stdatomic.h>

struct dating {
	struct decoder *decoder;
	struct stretches sources[TRACE_ID_COUNT];
	struct table strangers; /* an ID in the trace to 1 + its thread's ID in the capture */
	ARRAY(struct dated_trace) dates;
};

/* The slices that a stretch can still be in. */
struct choice {
	struct time_slices slices;
	uint64_t chosen; /* 0 if there are too many to list */
};

static bool overlap(struct time_span a, struct time_span b)
{
	return a.from <= b.to && b.from <= a.to;
}

static void choose(const struct dating *dating, const struct stretch_of_trace *stretch,
		   struct choice *choice)
{
	const uint64_t *tid =
		stretch->is_stranger
			? table_find(&dating->strangers, (uint32_t)stretch->query.traced_tid, 0)
			: NULL;
	struct attribution_query query = stretch->query;
	uint64_t narrowed = 0;

	if (stretch->fitting)
		query.span = stretch->tried_span;
	attribution_slices(&query, &choice->slices);
	choice->chosen = stretch->fitting;
	if (!choice->chosen && choice->slices.count)
		choice->chosen = GENMASK(choice->slices.count - 1, 0);
	for (size_t i = 0; i < choice->slices.count; i++)
		if (overlap(choice->slices.items[i].span, stretch->query.span) &&
		    (!tid || choice->slices.items[i].tid == (int32_t)(*tid - 1)))
			narrowed |= BIT(i);
	if (choice->chosen & narrowed)
		choice->chosen &= narrowed;
}

/* The part of a stretch's span that its first or last slice covers, with the same thread's next. */
static struct time_span first_thread_span(const struct choice *choice)
{
	size_t at = (size_t)FIELD_SHIFT(choice->chosen);
	const struct time_slice *slices = choice->slices.items;
	struct time_span span = slices[at].span;

	for (; at + 1 < choice->slices.count && slices[at + 1].tid == slices[at].tid; at++)
		span.to = slices[at + 1].span.to;
	return span;
}

static struct time_span last_thread_span(const struct choice *choice)
{
	size_t at = 63 - (size_t)__builtin_clzll(choice->chosen);
	const struct time_slice *slices = choice->slices.items;
	struct time_span span = slices[at].span;

	for (; at && slices[at - 1].tid == slices[at].tid; at--)
		span.from = slices[at - 1].span.from;
	return span;
}

/* Another ID in the trace is another thread, even if neither is known. */
static bool switches_between(const struct stretch_of_trace *a, const struct stretch_of_trace *b)
{
	return a->is_stranger && b->is_stranger && a->query.traced_tid != b->query.traced_tid;
}

/* A bound that would leave no time at all comes of damage, and is ignored. */
static void raise_from(struct time_span *span, uint64_t from)
{
	span->from = from <= span->to ? MAX(span->from, from) : span->from;
}

static void lower_to(struct time_span *span, uint64_t to)
{
	span->to = to >= span->from ? MIN(span->to, to) : span->to;
}

static void narrow_forwards(const struct dating *dating, const struct stretches *stretches)
{
	struct choice choice;

	for (size_t i = 1; i < stretches->all.count; i++) {
		struct stretch_of_trace *stretch = &stretches->all.items[i];

		choose(dating, stretch - 1, &choice);
		raise_from(&stretch->query.span, stretch[-1].query.span.from);
		if (!choice.chosen)
			continue;

		struct time_span on_cpu = first_thread_span(&choice);
		bool has_left = switches_between(stretch - 1, stretch) &&
				on_cpu.to < choice.slices.items[choice.slices.count - 1].span.to;

		raise_from(&stretch->query.span, has_left ? on_cpu.to + 1 : on_cpu.from);
	}
}

static void narrow_backwards(const struct dating *dating, const struct stretches *stretches)
{
	struct choice choice;

	for (size_t i = stretches->all.count; i-- > 1;) {
		struct stretch_of_trace *stretch = &stretches->all.items[i - 1];

		choose(dating, stretch + 1, &choice);
		lower_to(&stretch->query.span, stretch[1].query.span.to);
		if (!choice.chosen)
			continue;

		struct time_span on_cpu = last_thread_span(&choice);
		bool has_come = switches_between(stretch, stretch + 1) && on_cpu.from;

		lower_to(&stretch->query.span, has_come ? on_cpu.from - 1 : on_cpu.to);
	}
}

static struct attribution attribution_of(const struct dating *dating,
					 const struct stretch_of_trace *stretch)
{
	const struct tw_capture *capture = stretch->query.capture;
	struct attribution attribution;
	struct choice choice;

	choose(dating, stretch, &choice);
	if (!choice.chosen)
		return attribute(&stretch->query, &(uint64_t){ 0 });
	attribution = attribution_of_slices(capture, &choice.slices, choice.chosen);

	const struct time_slice *first = &choice.slices.items[FIELD_SHIFT(choice.chosen)];

	if (stretch->all_agree)
		attribution.view = first->view;
	/* A switch lies inside kernel code that is neither thread's more than the other's. */
	if (attribution.several_threads && !stretch->query.is_user && !stretch->query.may_be_user &&
	    stretch->query.span.from > stretch->query.run->time_from)
		attribution = (struct attribution){ .view = first->view, .tid = first->tid };
	return attribution;
}

/* A stranger that is placed once is known wherever else it runs. */
static enum tw_status learn_strangers(struct dating *dating, const struct stretches *stretches)
{
	ARRAY_FOR(stretch, &stretches->all) {
		int32_t tid =
			stretch->is_stranger ? attribution_of(dating, stretch).tid : TID_UNKNOWN;
		uint64_t *known;

		if (tid == TID_UNKNOWN)
			continue;
		known = table_put(&dating->strangers, (uint32_t)stretch->query.traced_tid, 0);
		if (!known)
			return TW_ENOMEM;
		*known = *known ? *known : 1 + (uint64_t)tid;
	}
	return TW_OK;
}

static enum tw_status narrow(struct dating *dating)
{
	for (size_t i = 0; i < TRACE_ID_COUNT; i++) {
		narrow_forwards(dating, &dating->sources[i]);
		narrow_backwards(dating, &dating->sources[i]);
		TRY(learn_strangers(dating, &dating->sources[i]));
	}
	return TW_OK;
}

static bool has_open_stretch(const struct dating *dating)
{
	struct time_slices slices;

	for (size_t i = 0; i < TRACE_ID_COUNT; i++) {
		ARRAY_FOR(stretch, &dating->sources[i].all) {
			attribution_slices(&stretch->query, &slices);
			if (slices.count > 1)
				return true;
		}
	}
	return false;
}

static enum tw_status list_dates(struct dating *dating, const struct stretches *stretches)
{
	const size_t first = dating->dates.count;

	ARRAY_FOR(stretch, &stretches->all) {
		struct attribution next = attribution_of(dating, stretch);
		const struct attribution *last = dating->dates.count > first
							 ? &ARRAY_LAST(&dating->dates)->attribution
							 : NULL;

		if (last && views_equal(&last->view, &next.view) && last->tid == next.tid &&
		    last->several_threads == next.several_threads)
			continue;
		if (!ARRAY_PUSH(&dating->dates,
				(struct dated_trace){ stretch->offset, next, stretch->query.unit }))
			return TW_ENOMEM;
	}
	return TW_OK;
}

static int compare_dates(const void *left, const void *right)
{
	const struct dated_trace *a = left;
	const struct dated_trace *b = right;

	return a->unit != b->unit ? COMPARE(a->unit, b->unit) : COMPARE(a->offset, b->offset);
}

static enum tw_status make_dates(struct dating *dating, const struct run *run,
				 struct run_dates **dates)
{
	dating->decoder->thread.date_run = NULL;
	decoder_start(dating->decoder, run, run->info.offset, ALL_IDS);
	TRY(cut_stretches(dating->decoder, dating->sources));
	TRY(narrow(dating));
	if (has_open_stretch(dating)) {
		TRY(decide_live_forms(dating->decoder->thread.capture));
		decoder_start(dating->decoder, run, run->info.offset, ALL_IDS);
		TRY(try_stretches(dating->decoder, dating->sources));
		TRY(narrow(dating));
	}
	for (size_t i = 0; i < TRACE_ID_COUNT; i++)
		TRY(list_dates(dating, &dating->sources[i]));
	ARRAY_SORT(&dating->dates, compare_dates);
	*dates = malloc(sizeof(**dates) + dating->dates.count * sizeof(struct dated_trace));
	if (!*dates)
		return TW_ENOMEM;
	(*dates)->count = 0;
	ARRAY_FOR(date, &dating->dates)
		(*dates)->items[(*dates)->count++] = *date;
	return TW_OK;
}

enum tw_status date_run(const struct tw_capture *capture, const struct run *run,
			const struct run_dates **dates)
{
	static const struct tw_decode_opts everything = { .size = sizeof(everything) };
	struct run_dates *fresh = NULL;

	*dates = atomic_load(&run->dates);
	if (*dates)
		return TW_OK;

	struct dating dating = { .decoder = decoder_new(capture, &everything, SINK_FLOW_OPS, 0) };
	enum tw_status status = dating.decoder ? make_dates(&dating, run, &fresh) : TW_ENOMEM;

	for (size_t i = 0; i < TRACE_ID_COUNT; i++)
		ARRAY_FREE(&dating.sources[i].all);
	ARRAY_FREE(&dating.dates);
	table_free(&dating.strangers);
	decoder_free(dating.decoder);
	/* Threads that date one run at once get the same result, and the first keeps its copy. */
	if (fresh && atomic_compare_exchange_strong(&((struct run *)run)->dates, dates, fresh))
		*dates = fresh;
	else
		free(fresh);
	return status;
}
