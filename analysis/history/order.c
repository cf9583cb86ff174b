/* Merges the thread's slices on all CPUs into one sequence. A thread is on one CPU at a time. */
#include "analysis/history/cpu_slices.h"

struct cpu_slices {
	ARRAY(struct cpu_slice) all;
};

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

	ARRAY_SORT(&slices->all, by_place);
	ARRAY_FOR(slice, &slices->all) {
		if (!has_times(index, slice))
			slice->time = time;
		time = slice->time;
	}
	ARRAY_SORT(&slices->all, by_time);
}

static struct time_span span_of(const struct slicer *slicer, const struct cpu_slice *slice)
{
	const struct tw_capture *capture = slicer->capture;

	return attribution_span_of_thread(capture, &capture->runs.items[slice->place.run],
					  &capture->units.items[slice->track],
					  slicer->index->threads.items[slicer->chosen - 1].tid);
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
	struct tw_history_stats *stats = &index->stats;
	const struct cpu_slice *before = NULL;
	uint64_t floor = 0;

	ARRAY_FOR(slice, &slices->all) {
		bool changes_cpu = before && before->track != slice->track;

		if ((!before || changes_cpu || before->end != slice->start) &&
		    !ARRAY_PUSH(&index->parts,
				(struct history_part){
					stats->items, slice->start, floor, slice->track,
					changes_cpu,
					changes_cpu && !is_in_order(slicer, before, slice) }))
			return TW_ENOMEM;
		stats->events[TW_EVENT_CPU_CHANGE] += changes_cpu;
		stats->items += changes_cpu + slice->end - slice->start;
		floor = MAX(floor, slice->last_time);
		before = slice;
	}
	return TW_OK;
}

static enum tw_status gather_slices(struct cpu_slices *slices, struct slicer *slicer)
{
	for (size_t i = 0; i < slicer->index->track_count; i++) {
		uint64_t time = 0;

		ARRAY_FOR(slice, &slicer->tracks[i].slices) {
			/* Times are estimates, and must not reorder the slices of one track. */
			time = slice->time = MAX(slice->time, time);
			if (!ARRAY_PUSH(&slices->all, *slice))
				return TW_ENOMEM;
		}
		ARRAY_FREE(&slicer->tracks[i].slices);
	}
	return TW_OK;
}

enum tw_status history_order_parts(struct slicer *slicer)
{
	struct cpu_slices slices = { 0 };
	enum tw_status status = gather_slices(&slices, slicer);

	if (status == TW_OK) {
		sort_slices(&slices, slicer->index);
		status = join_slices(&slices, slicer);
	}
	ARRAY_FREE(&slices.all);
	return status;
}
