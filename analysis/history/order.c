/* Merges each thread's slices on all CPUs into one sequence. A thread is on one CPU at a time. */
#include "analysis/history/cpu_slices.h"

struct cpu_slices {
	struct cpu_slice *items;
	size_t count;
};

static int by_thread(const void *left, const void *right)
{
	const struct cpu_slice *a = left;
	const struct cpu_slice *b = right;

	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->start, b->start);
}

static int by_place(const void *left, const void *right)
{
	const struct cpu_slice *a = left;
	const struct cpu_slice *b = right;

	if (a->place.run != b->place.run)
		return COMPARE(a->place.run, b->place.run);
	if (a->place.offset != b->place.offset)
		return COMPARE(a->place.offset, b->place.offset);
	return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->start, b->start);
}

static int by_time(const void *left, const void *right)
{
	const struct cpu_slice *a = left;
	const struct cpu_slice *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : by_place(a, b);
}

static bool has_times(const struct history_index *index, const struct cpu_slice *slice)
{
	return ARRAY_LAST(&index->tracks[slice->track].windows)->last.to_time && slice->last_time;
}

/* A slice without a time keeps its place behind the one before it in the capture. */
static void sort_slices(struct cpu_slices *slices, const struct history_index *index)
{
	uint64_t time = 0;

	ARRAY_SORT(slices, by_place);
	ARRAY_FOR(slice, slices) {
		if (!has_times(index, slice))
			slice->time = time;
		time = slice->time;
	}
	ARRAY_SORT(slices, by_time);
}

static struct time_span span_of(const struct slicer *slicer, const struct cpu_slice *slice)
{
	const struct tw_capture *capture = slicer->capture;

	return attribution_span_of_thread(capture, &capture->runs.items[slice->place.run],
					  &capture->units.items[slice->track],
					  slicer->index->threads.items[slice->thread].tid);
}

/* Timestamps show it, or a buffer that is the thread's own, or the times of the runs. */
static bool is_in_order(const struct slicer *slicer, const struct cpu_slice *a,
			const struct cpu_slice *b)
{
	const struct run *runs = slicer->capture->runs.items;

	return (has_times(slicer->index, a) && has_times(slicer->index, b)) ||
	       (runs[a->place.run].one_thread && runs[b->place.run].one_thread) ||
	       (a->place.run != b->place.run && span_of(slicer, a).to &&
		span_of(slicer, a).to <= span_of(slicer, b).from &&
		runs[b->place.run].time_from != runs[b->place.run].time_to);
}

static enum tw_status join_slices(const struct cpu_slices *slices, const struct slicer *slicer)
{
	struct history_index *index = slicer->index;
	struct thread_parts *own = &index->thread_parts[slices->items->thread];
	const struct cpu_slice *before = NULL;
	uint64_t floor = 0;

	own->first = index->parts.count;
	ARRAY_FOR(slice, slices) {
		bool changes_cpu = before && before->track != slice->track;

		if ((!before || changes_cpu || before->end != slice->start) &&
		    !ARRAY_PUSH(&index->parts,
				(struct history_part){
					own->items, slice->start, floor, slice->track, changes_cpu,
					changes_cpu && !is_in_order(slicer, before, slice) }))
			return TW_ENOMEM;
		index->stats.events[TW_EVENT_CPU_CHANGE] += changes_cpu;
		own->items += changes_cpu + slice->end - slice->start;
		floor = MAX(floor, slice->last_time);
		before = slice;
	}
	own->count = index->parts.count - own->first;
	return TW_OK;
}

/* all is sorted by_thread(). */
static enum tw_status order_threads(struct cpu_slices all, const struct slicer *slicer)
{
	while (all.count) {
		struct cpu_slices own = { all.items, 1 };

		for (; own.count < all.count && all.items[own.count].thread == own.items->thread;
		     own.count++) {
			struct cpu_slice *slice = &own.items[own.count];

			/* Times are estimates, and must not reorder the slices of one track. */
			if (slice->track == slice[-1].track)
				slice->time = MAX(slice->time, slice[-1].time);
		}
		sort_slices(&own, slicer->index);
		TRY(join_slices(&own, slicer));
		all = (struct cpu_slices){ all.items + own.count, all.count - own.count };
	}
	return TW_OK;
}

enum tw_status history_order_parts(struct slicer *slicer)
{
	struct history_index *index = slicer->index;
	ARRAY(struct cpu_slice) all = { 0 };
	enum tw_status status = TW_OK;

	for (size_t i = 0; i < index->track_count; i++) {
		ARRAY_FOR(slice, &slicer->tracks[i].slices)
			if (!ARRAY_PUSH(&all, *slice))
				status = TW_ENOMEM;
		ARRAY_FREE(&slicer->tracks[i].slices);
	}
	ARRAY_SORT(&all, by_thread);
	index->thread_parts = calloc(index->threads.count + 1, sizeof(*index->thread_parts));
	if (status == TW_OK)
		status =
			index->thread_parts
				? order_threads((struct cpu_slices){ all.items, all.count }, slicer)
				: TW_ENOMEM;
	ARRAY_FREE(&all);
	return status;
}
