#include "analysis/history/cpu_slices.h"

static struct element_place place_of(const struct tw_element *element)
{
	return (struct element_place){ element->offset, element->run->index };
}

static bool thread_is_kept(const struct slicer *slicer, size_t thread)
{
	return thread && (thread == slicer->chosen || slicer->keeps_all_threads);
}

static void count(struct slicer *slicer, struct track_slices *sliced,
		  const struct tw_element *element)
{
	enum tw_item_event event;
	struct tw_history_stats *stats = &slicer->index->stats;

	if (sliced->claimed && !thread_is_kept(slicer, sliced->thread))
		return;
	if (event_of(element, &event))
		(sliced->claimed ? stats->events : sliced->events)[event]++;
	else if (element->kind == TW_ELEMENT_GAP)
		(sliced->claimed ? stats->errors : sliced->errors)[element->gap.reason]++;
}

static void release(struct slicer *slicer, struct track_slices *sliced, uint64_t position,
		    struct element_place place)
{
	if (!sliced->claimed)
		return;

	struct tw_thread *thread = &slicer->index->threads.items[sliced->thread - 1];

	if (thread_is_kept(slicer, sliced->thread))
		ARRAY_LAST(&sliced->slices)->end = position;
	thread->instructions += sliced->instructions;
	sliced->instructions = 0;
	sliced->claimed = sliced->may_have_left = false;
	sliced->next_tid = thread->tid;
	sliced->from = position;
	sliced->place = place;
}

static void forget_unclaimed(struct track_slices *sliced)
{
	memset(sliced->events, 0, sizeof(sliced->events));
	memset(sliced->errors, 0, sizeof(sliced->errors));
}

/* Gives the unclaimed items, and those to come, to a thread. */
static enum tw_status give(struct slicer *slicer, uint32_t track, size_t thread, uint64_t position,
			   struct element_place place)
{
	struct track_slices *sliced = &slicer->tracks[track];
	struct tw_history_stats *stats = &slicer->index->stats;
	bool goes_on = thread == sliced->thread && !sliced->may_have_left;
	bool is_kept = thread_is_kept(slicer, thread);

	if (is_kept && goes_on) {
		ARRAY_LAST(&sliced->slices)->end = UINT64_MAX;
		sliced->dated_ends = MIN(sliced->dated_ends, sliced->slices.count - 1);
	} else if (is_kept && !ARRAY_PUSH(&sliced->slices,
					  (struct cpu_slice){ .start = sliced->from,
							      .claim = position,
							      .end = UINT64_MAX,
							      .place = place,
							      .track = track,
							      .thread = (uint32_t)thread - 1 })) {
		return TW_ENOMEM;
	}
	for (size_t i = 0; is_kept && i < ARRAY_SIZE(sliced->events); i++)
		stats->events[i] += sliced->events[i];
	for (size_t i = 0; is_kept && i < ARRAY_SIZE(sliced->errors); i++)
		stats->errors[i] += sliced->errors[i];
	forget_unclaimed(sliced);
	sliced->thread = thread;
	sliced->claimed = true;
	return TW_OK;
}

static struct tw_thread describe(const struct slicer *slicer, const struct tw_element *element)
{
	const struct run *run = &slicer->capture->runs.items[element->run->index];
	const struct thread *known =
		spaces_thread(slicer->capture->spaces, element->tid, run->time_to);

	return (struct tw_thread){ .tid = element->tid,
				   .pid = known ? known->pid : -1,
				   .name = known ? known->name : "",
				   .unit = element->tid == 0 || element->tid == TID_UNKNOWN
						   ? element->unit
						   : NULL,
				   .first_run = element->run };
}

static enum tw_status claim(struct slicer *slicer, uint32_t track, uint64_t position,
			    const struct tw_element *element)
{
	bool per_cpu = element->tid == 0 || element->tid == TID_UNKNOWN;
	const size_t number =
		TABLE_NUMBER(&slicer->threads, (uint32_t)element->tid, per_cpu ? track : 0,
			     &slicer->index->threads, describe(slicer, element));

	if (!number)
		return TW_ENOMEM;
	if (!slicer->chosen &&
	    (!(slicer->opts->filters & TW_FILTER_TID) || slicer->opts->tid == element->tid))
		slicer->chosen = number;
	if (per_cpu)
		slicer->tracks[track].may_have_left = false;
	return give(slicer, track, number, position, place_of(element));
}

void slicer_start_run(struct slicer *slicer, uint32_t track, uint64_t position,
		      const struct run *run)
{
	struct track_slices *sliced = &slicer->tracks[track];

	release(slicer, sliced, position,
		(struct element_place){ run->info.offset, run->info.index });
	sliced->may_have_left = slicer->index->track_count > 1;
}

/* Does the element show that its thread was running? */
static bool is_proof(const struct track_slices *sliced, const struct tw_element *element)
{
	switch (element->kind) {
	case TW_ELEMENT_RANGE:
	case TW_ELEMENT_UNKNOWN_PATH:
		return true;
	case TW_ELEMENT_EXCEPTION:
		/* One can come before the run's first context. */
		return element->tid != TID_UNKNOWN ||
		       (sliced->thread && sliced->next_tid == TID_UNKNOWN);
	case TW_ELEMENT_GAP:
		return is_about_code(element->gap.reason);
	default:
		return false;
	}
}

enum tw_status slicer_take(struct slicer *slicer, uint32_t track, uint64_t position,
			   const struct tw_element *element, bool in_order)
{
	struct track_slices *sliced = &slicer->tracks[track];
	enum tw_element_kind kind = element->kind;
	bool loses_trace = kind == TW_ELEMENT_GAP && !is_about_code(element->gap.reason);

	if (kind == TW_ELEMENT_SYNC || kind == TW_ELEMENT_TRACE_ON || kind == TW_ELEMENT_CONTEXT)
		release(slicer, sliced, position, place_of(element));
	else if (!sliced->claimed && is_proof(sliced, element))
		TRY(claim(slicer, track, position, element));
	count(slicer, sliced, element);
	/* A loss belongs to the thread that it cut short. */
	if (loses_trace)
		release(slicer, sliced, position + 1, place_of(element));
	if (kind == TW_ELEMENT_CONTEXT)
		sliced->next_tid = element->tid;
	if ((loses_trace || kind == TW_ELEMENT_TRACE_ON) && !in_order)
		sliced->may_have_left = true;
	return TW_OK;
}

void track_slices_date(struct track_slices *sliced, const struct interval *interval)
{
	struct cpu_slice *slices = sliced->slices.items;
	size_t *end = &sliced->dated_ends;

	for (; sliced->dated < sliced->slices.count; sliced->dated++)
		slices[sliced->dated].time = interval_time(interval, slices[sliced->dated].claim);
	for (; *end < sliced->slices.count && slices[*end].end != UINT64_MAX; ++*end)
		slices[*end].last_time = interval_time(interval, slices[*end].end - 1);
}

bool track_slices_wants(const struct track_slices *sliced, uint64_t position)
{
	return !sliced->claimed ||
	       (sliced->slices.count && ARRAY_LAST(&sliced->slices)->end > position);
}

enum tw_status slicer_end_track(struct slicer *slicer, uint32_t track, uint64_t end)
{
	struct track_slices *sliced = &slicer->tracks[track];

	/* What no code followed slices with the last thread, unless it names another. */
	if (!sliced->claimed && sliced->thread && end > sliced->from &&
	    sliced->next_tid == slicer->index->threads.items[sliced->thread - 1].tid)
		TRY(give(slicer, track, sliced->thread, end - 1, sliced->place));
	release(slicer, sliced, end, sliced->place);
	forget_unclaimed(sliced);
	sliced->from = end;
	sliced->thread = 0;
	return TW_OK;
}

void slicer_free(struct slicer *slicer)
{
	for (size_t i = 0; slicer->tracks && i < slicer->index->track_count; i++)
		ARRAY_FREE(&slicer->tracks[i].slices);
	free(slicer->tracks);
	table_free(&slicer->threads);
}
