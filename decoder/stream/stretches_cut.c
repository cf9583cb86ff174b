/* The first pass of dating: it cuts the trace into stretches, and bounds them by timestamps. */
#include "decoder/stream/stretches.h"

/* One source's part. */
struct cutting {
	size_t unbounded; /* the first stretch that no timestamp has followed */
	uint64_t time;	  /* of the latest timestamp; 0: there was none */
	uint64_t time_offset;
	bool is_dated; /* that lies inside the last stretch */
	bool is_over;  /* the next instructions are another stretch's */
	uint64_t over_at;
	bool in_interrupt;
	/* One has been traced, and no untraced code has run since. A filter could hide them. */
	bool shows_system_calls;
	bool has_inner_sync; /* a sync point has come inside a stretch, as when tracing restarts */
	/* Of the last stretch's thread: it alone changes its mappings, and only in system calls. */
	bool maps_alone;
};

struct cutter {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the cutter */
	struct decoder *decoder;
	struct stretches *sources;
	struct cutting cuttings[TRACE_ID_COUNT];
};

static void end_stretch(struct cutting *cutting, uint64_t offset)
{
	if (cutting->is_over)
		return;
	cutting->is_over = true;
	cutting->over_at = offset;
}

static bool maps_alone(const struct attribution_query *query)
{
	struct time_slices slices;
	uint64_t until;
	int32_t tid = attribution_named_thread(query);

	slices.count = 1;
	slices.items[0].tid = tid;
	if (tid == TID_UNKNOWN)
		attribution_slices(query, &slices);
	for (size_t i = 0; i < slices.count; i++) {
		tid = slices.items[i].tid;

		struct view view = spaces_view(query->capture->spaces, tid, query->span, &until);

		if (!spaces_changed_only_by(query->capture->spaces, &view, tid))
			return false;
	}
	return query->is_user && slices.count;
}

static void begin_stretch(struct cutting *cutting, struct stretches *stretches,
			  struct follower *follower)
{
	struct stretch_of_trace stretch = { .offset = stretches->all.count ? cutting->over_at : 0,
					    .query = follower_attribution_query(follower) };
	const struct attribution_query *last =
		stretches->all.count ? &ARRAY_LAST(&stretches->all)->query : NULL;

	if (!last || last->traced_tid != stretch.query.traced_tid ||
	    last->is_user != stretch.query.is_user)
		cutting->maps_alone = maps_alone(&stretch.query);
	stretch.is_stranger = stretch.query.traced_tid > 0 &&
			      attribution_named_thread(&stretch.query) == TID_UNKNOWN;
	stretch.query.span.from = MAX(stretch.query.span.from, cutting->time);
	if (!ARRAY_PUSH(&stretches->all, stretch))
		follower->thread->status = TW_ENOMEM;
	cutting->is_over = cutting->is_dated = false;
}

static void note_progress(struct cutter *cutter, struct follower *follower)
{
	struct cutting *cutting = &cutter->cuttings[cutter->decoder->current];
	struct stretches *stretches = &cutter->sources[cutter->decoder->current];

	if (!stretches->all.count || cutting->is_over)
		begin_stretch(cutting, stretches, follower);
}

static bool changes_during(struct attribution_query query, struct time_span span)
{
	struct time_slices slices;

	query.span = span;
	attribution_slices(&query, &slices);
	return slices.count != 1;
}

/* Nothing changes inside such a stretch, so any one moment of it stands for all. */
static bool date_inside(struct cutting *cutting, struct stretches *stretches, uint64_t time)
{
	struct stretch_of_trace last = *ARRAY_LAST(&stretches->all);

	if (!cutting->is_dated) {
		ARRAY_LAST(&stretches->all)->query.span = (struct time_span){ time, time };
		cutting->is_dated = true;
	} else if (changes_during(last.query, (struct time_span){ cutting->time, time })) {
		/* The system call was not traced. What lies between the timestamps is open. */
		last.offset = cutting->time_offset;
		last.query.span = (struct time_span){ cutting->time, time };
		cutting->is_over = true;
		return ARRAY_PUSH(&stretches->all, last);
	}
	return true;
}

/* What came before a timestamp ran no later, and what comes after it no earlier. */
static bool take_time(struct cutting *cutting, struct stretches *stretches, uint64_t time,
		      uint64_t offset)
{
	bool has_memory = true;

	if (!stretches->all.count || !cutting->maps_alone) {
		end_stretch(cutting, offset);
	} else if (!cutting->is_over && !cutting->in_interrupt) {
		cutting->over_at = offset;
		has_memory = date_inside(cutting, stretches, time);
	}
	cutting->time = time;
	cutting->time_offset = offset;
	for (; cutting->unbounded < stretches->all.count; cutting->unbounded++) {
		struct time_span *span = &stretches->all.items[cutting->unbounded].query.span;

		span->to = MIN(span->to, time);
	}
	return has_memory;
}

static void take_timestamp(struct cutter *cutter, const struct follower *follower,
			   const struct flow_op *op)
{
	struct cutting *cutting = &cutter->cuttings[cutter->decoder->current];
	const struct run *run = follower->run;
	uint64_t time;

	if (attribution_time(follower->thread->capture, follower->unit, op->value, &time) &&
	    time >= MAX(run->time_from, cutting->time) && time <= run->time_to &&
	    !take_time(cutting, &cutter->sources[cutter->decoder->current], time, op->offset))
		follower->thread->status = TW_ENOMEM;
}

/* Could another thread run after an interrupt, and the trace not say so? */
static bool hides_switches(const struct attribution_query *query)
{
	return query->traced_tid <= 0 && attribution_named_thread(query) == TID_UNKNOWN;
}

static void take_exception(struct cutter *cutter, struct follower *follower,
			   const struct flow_op *op)
{
	struct cutting *cutting = &cutter->cuttings[cutter->decoder->current];
	const struct stretches *stretches = &cutter->sources[cutter->decoder->current];

	note_progress(cutter, follower);
	cutting->shows_system_calls |= op->flags & OP_SYSTEM_CALL;
	if (op->flags & OP_SYSTEM_CALL || !cutting->maps_alone || !stretches->all.count ||
	    hides_switches(&ARRAY_LAST(&stretches->all)->query))
		end_stretch(cutting, op->offset + 1);
	else
		cutting->in_interrupt = true;
}

static void take_context(struct cutter *cutter, const struct follower *follower, uint64_t offset)
{
	const struct stretches *stretches = &cutter->sources[cutter->decoder->current];
	struct cutting *cutting = &cutter->cuttings[cutter->decoder->current];
	struct attribution_query now = follower_attribution_query(follower);
	const struct attribution_query *last =
		stretches->all.count ? &ARRAY_LAST(&stretches->all)->query : &now;

	/* Up to here the old context held, and the last stretch's attribution is right for that. */
	if (last->traced_tid != now.traced_tid || last->is_user != now.is_user) {
		cutting->is_over = false;
		end_stretch(cutting, offset);
	}
}

/* Would a system call after the start of the last stretch have been in the trace? */
static bool would_show_system_call(const struct cutting *cutting, const struct stretches *stretches,
				   const struct follower *follower)
{
	/* Without a filter, a run that has no break at all has not left its code. */
	return cutting->shows_system_calls ||
	       (!follower->thread->capture->is_filtered && follower->run->follows_another &&
		stretches->all.count == 1 && !cutting->has_inner_sync);
}

/* A thread that has made no system call since has all the mappings that it has at the run's end. */
static void take_end(struct cutter *cutter, const struct follower *follower)
{
	struct cutting *cutting = &cutter->cuttings[cutter->decoder->current];
	const struct stretches *stretches = &cutter->sources[cutter->decoder->current];
	const struct run *run = follower->run;

	if (!stretches->all.count || cutting->is_over || !cutting->maps_alone ||
	    !would_show_system_call(cutting, stretches, follower) || cutting->is_dated ||
	    run->cut_end || cutter->decoder->deformatter.is_broken ||
	    (!run->one_thread && run->info.cpu != follower->unit->info.cpu))
		return;

	struct attribution_query *query = &ARRAY_LAST(&stretches->all)->query;
	int32_t tid = attribute(query, &(uint64_t){ 0 }).tid;

	if (tid != TID_UNKNOWN && (tid == run->info.tid || run->info.tid == TID_UNKNOWN) &&
	    query->span.to == run->time_to)
		query->span.from = query->span.to =
			attribution_span_of_thread(query->capture, run, query->unit, tid).to;
}

static void take(struct flow_sink *sink, struct follower *follower, const struct flow_op *op)
{
	struct cutter *cutter = (struct cutter *)sink;
	struct cutting *cutting = &cutter->cuttings[cutter->decoder->current];

	if (op->kind == OP_CONTEXT || (op->kind == OP_EXCEPTION && op->context.known))
		take_context(cutter, follower, op->offset);
	if (op_runs_code(op->kind))
		cutting->in_interrupt = false;
	if (op->kind == OP_LOST ||
	    (op->kind == OP_TRACE_ON && !cutting->in_interrupt && !cutting->is_over))
		cutting->shows_system_calls = false;
	cutting->has_inner_sync |=
		op->kind == OP_SYNC && cutter->sources[cutter->decoder->current].all.count;
	if (op->kind == OP_END)
		take_end(cutter, follower);
	if (op_runs_code(op->kind) || op->kind == OP_ADDRESS)
		note_progress(cutter, follower);
	else if (op->kind == OP_EXCEPTION)
		take_exception(cutter, follower, op);
	else if (op->kind == OP_TIMESTAMP)
		take_timestamp(cutter, follower, op);
	else if (op->kind == OP_LOST || op->kind == OP_DISCARD || op->kind == OP_END ||
		 (op->kind == OP_TRACE_ON && !cutting->in_interrupt))
		end_stretch(cutting, op->offset);
	else if (op->kind == OP_TRACE_ON)
		cutting->in_interrupt = false;
}

static void take_segments(struct flow_sink *sink, struct follower *follower,
			  struct segment_batch *batch)
{
	struct cutter *cutter = (struct cutter *)sink;

	if (batch->items[0].atoms & SEGMENT_PACKETS || batch->end - batch->items > 1)
		cutter->cuttings[cutter->decoder->current].in_interrupt = false;
	note_progress(cutter, follower);
}

enum tw_status cut_stretches(struct decoder *decoder, struct stretches sources[TRACE_ID_COUNT])
{
	struct cutter cutter = { { take, take_segments, true }, decoder, sources, { { 0 } } };

	return decode_run_for(decoder, &cutter.sink);
}
