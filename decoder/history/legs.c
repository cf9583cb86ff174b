/* Merges the thread's stays on all CPUs into one sequence. A thread is on one CPU at a time. */
#include "decoder/history/owners.h"

struct stays {
	ARRAY(struct stay) all;
};

static int by_place(const void *left, const void *right)
{
	const struct stay *a = left;
	const struct stay *b = right;

	if (a->place.run != b->place.run)
		return COMPARE(a->place.run, b->place.run);
	if (a->place.offset != b->place.offset)
		return COMPARE(a->place.offset, b->place.offset);
	return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->start, b->start);
}

static int by_time(const void *left, const void *right)
{
	const struct stay *a = left;
	const struct stay *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : by_place(a, b);
}

static bool has_times(const struct index *index, const struct stay *stay)
{
	return ARRAY_LAST(&index->tracks[stay->track].windows)->last.to_time && stay->last_time;
}

/* A stay without a time keeps its place behind the one before it in the capture. */
static void sort_stays(struct stays *stays, const struct index *index)
{
	uint64_t time = 0;

	ARRAY_SORT(&stays->all, by_place);
	ARRAY_FOR(stay, &stays->all) {
		if (!has_times(index, stay))
			stay->time = time;
		time = stay->time;
	}
	ARRAY_SORT(&stays->all, by_time);
}

static struct time_span span_of(const struct owners *owners, const struct stay *stay)
{
	const struct tw_capture *capture = owners->capture;

	return attribution_span_of_thread(capture, &capture->runs.items[stay->place.run],
					  &capture->units.items[stay->track],
					  owners->index->threads.items[owners->chosen - 1].tid);
}

/* Timestamps show it, or a buffer that is the thread's own, or the times of the runs. */
static bool is_in_order(const struct owners *owners, const struct stay *a, const struct stay *b)
{
	const struct run *runs = owners->capture->runs.items;

	return (has_times(owners->index, a) && has_times(owners->index, b)) ||
	       (runs[a->place.run].one_thread && runs[b->place.run].one_thread) ||
	       (a->place.run != b->place.run && span_of(owners, a).to &&
		span_of(owners, a).to <= span_of(owners, b).from &&
		runs[b->place.run].time_from != runs[b->place.run].time_to);
}

static enum tw_status join_stays(const struct stays *stays, const struct owners *owners)
{
	struct index *index = owners->index;
	struct tw_history_stats *stats = &index->stats;
	const struct stay *before = NULL;
	uint64_t floor = 0;

	ARRAY_FOR(stay, &stays->all) {
		bool changes_cpu = before && before->track != stay->track;

		if ((!before || changes_cpu || before->end != stay->start) &&
		    !ARRAY_PUSH(&index->legs,
				(struct leg){ stats->items, stay->start, floor, stay->track,
					      changes_cpu,
					      changes_cpu && !is_in_order(owners, before, stay) }))
			return TW_ENOMEM;
		stats->events[TW_EVENT_CPU_CHANGE] += changes_cpu;
		stats->items += changes_cpu + stay->end - stay->start;
		floor = MAX(floor, stay->last_time);
		before = stay;
	}
	return TW_OK;
}

static enum tw_status gather_stays(struct stays *stays, struct owners *owners)
{
	for (size_t i = 0; i < owners->index->track_count; i++) {
		uint64_t time = 0;

		ARRAY_FOR(stay, &owners->tenancies[i].stays) {
			/* Times are estimates, and must not reorder the stays of one track. */
			time = stay->time = MAX(stay->time, time);
			if (!ARRAY_PUSH(&stays->all, *stay))
				return TW_ENOMEM;
		}
		ARRAY_FREE(&owners->tenancies[i].stays);
	}
	return TW_OK;
}

enum tw_status owners_make_legs(struct owners *owners)
{
	struct stays stays = { 0 };
	enum tw_status status = gather_stays(&stays, owners);

	if (status == TW_OK) {
		sort_stays(&stays, owners->index);
		status = join_stays(&stays, owners);
	}
	ARRAY_FREE(&stays.all);
	return status;
}
