/* Cuts each track into windows as its steps come, and leaves the threads to cpu_slices.c. */
#include "analysis/counts/wrong_images.h"
#include "analysis/history/cpu_slices.h"
#include "decoder/stream/run_input.h"

/* What passing over a run of another unit is reckoned to cost, in bytes. */
enum {
	RUN_COST = 16
};

/* A track while it is read. */
struct growth {
	struct track_timeline timeline;
	struct track_window window; /* the open one */
	bool has_window;
	int32_t buffer_tid; /* of the last run, if it is from a thread's buffer */
	size_t dated_windows;
	uint64_t unframed_bytes;
	uint64_t cost_before_window;
};

struct pass {
	struct step_observer observer; /* first: a pointer to it is a pointer to the pass */
	struct history_index *index;
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	struct window_limits limits;
	struct slicer slicer;
	struct growth *growths;
	uint64_t shared_cost; /* what every track would have to read, to come this far */
	uint32_t runs_passed;
	uint64_t bytes_done;
	uint64_t bytes_total;
};

static bool window_is_full(const struct pass *pass, const struct growth *growth)
{
	return !growth->has_window ||
	       growth->timeline.position - growth->window.start.position >=
		       pass->limits.window_items ||
	       pass->shared_cost + growth->unframed_bytes - growth->cost_before_window >=
		       pass->limits.window_bytes;
}

static enum tw_status close_window(struct pass *pass, uint32_t track)
{
	struct growth *growth = &pass->growths[track];
	struct track_window *window = &growth->window;

	window->end = growth->timeline.position;
	if (window->end == window->start.position ||
	    !track_slices_wants(&pass->slicer.tracks[track], window->start.position))
		checkpoint_free(&window->checkpoint);
	else if (!ARRAY_PUSH(&pass->index->tracks[track].windows, *window))
		return TW_ENOMEM;
	window->checkpoint = (struct checkpoint){ 0 };
	return TW_OK;
}

/* Begins a window at an offset of the record's step, if the last is full. */
static enum tw_status renew_window(struct pass *pass, struct step_record *record, uint64_t offset)
{
	struct growth *growth = &pass->growths[record->unit];

	if (!window_is_full(pass, growth))
		return TW_OK;
	TRY(close_window(pass, record->unit));
	growth->window = (struct track_window){ .start = growth->timeline,
						.offset = offset,
						.checkpoint = record->checkpoint,
						.run = record->run->info.index };
	record->checkpoint = (struct checkpoint){ 0 };
	growth->has_window = true;
	growth->cost_before_window = pass->shared_cost + growth->unframed_bytes;
	return TW_OK;
}

static void date(struct pass *pass, uint32_t track, const struct interval *interval)
{
	struct track *kept = &pass->index->tracks[track];
	size_t *dated = &pass->growths[track].dated_windows;

	while (*dated < kept->windows.count)
		kept->windows.items[(*dated)++].last = *interval;
	track_slices_date(&pass->slicer.tracks[track], interval);
}

static enum tw_status note_loss(struct pass *pass, const struct tw_element *element)
{
	bool is_anothers =
		pass->opts->filters & TW_FILTER_TID && element->tid != pass->opts->tid &&
		is_about_code(element->gap.reason) &&
		(element->gap.reason != TW_LOSS_AMBIGUOUS || element->tid != TID_UNKNOWN);

	return is_anothers ? TW_OK : losses_add_gap(&pass->index->losses, element, 1);
}

static enum tw_status take_element(struct pass *pass, const struct step_record *record)
{
	const struct tw_element *element = &record->element;
	const uint32_t track = record->unit;
	struct track_timeline *timeline = &pass->growths[track].timeline;
	bool in_order =
		pass->index->track_count == 1 || (!timeline->timestamp && record->is_only_source);
	struct interval ended;

	TRY(slicer_take(&pass->slicer, track, timeline->position, element, in_order));
	if (element->kind == TW_ELEMENT_RANGE) {
		timeline_take_range(timeline, &element->range);
		pass->slicer.tracks[track].instructions += element->range.instructions;
	} else if (timeline_take(timeline, pass->capture, element, &ended)) {
		date(pass, track, &ended);
	}
	return element->kind == TW_ELEMENT_GAP ? note_loss(pass, element) : TW_OK;
}

static enum tw_status end_track(struct pass *pass, uint32_t track)
{
	const struct track_timeline *timeline = &pass->growths[track].timeline;
	struct interval last = timeline_last_interval(timeline);
	struct tw_history_stats *stats = &pass->index->stats;

	TRY(close_window(pass, track));
	TRY(slicer_end_track(&pass->slicer, track, timeline->position));
	date(pass, track, &last);
	if (timeline->timestamp && pass->slicer.tracks[track].slices.count &&
	    stats->time_unit != TW_TIME_TICKS)
		stats->time_unit =
			has_nanoseconds(pass->capture, &pass->capture->units.items[track].info)
				? TW_TIME_NANOSECONDS
				: TW_TIME_TICKS;
	return TW_OK;
}

/*
 * Buffers of threads lie in a capture in any order, so one's times say nothing of the next's. The
 * track ends between them and begins afresh, and no window spans the two.
 */
static enum tw_status change_buffer(struct pass *pass, uint32_t track)
{
	struct growth *growth = &pass->growths[track];

	TRY(end_track(pass, track));
	timeline_forget_time(&growth->timeline);
	growth->window.start = growth->timeline;
	growth->has_window = false;
	return TW_OK;
}

static void reach_run(struct pass *pass, const struct run *run)
{
	pass->shared_cost += (uint64_t)RUN_COST * (run->info.index + 1 - pass->runs_passed);
	pass->runs_passed = run->info.index + 1;
}

static enum tw_status meet_source(struct pass *pass, struct step_record *record)
{
	const struct run *run = record->run;
	const uint32_t track = record->unit;
	struct growth *growth = &pass->growths[track];
	int32_t buffer_tid = run->info.cpu < 0 ? run->info.tid : TID_UNKNOWN;

	reach_run(pass, run);
	if (growth->has_window && buffer_tid != growth->buffer_tid)
		TRY(change_buffer(pass, track));
	growth->buffer_tid = buffer_tid;
	timeline_start_run(&growth->timeline);
	slicer_start_run(&pass->slicer, track, growth->timeline.position, run);
	return renew_window(pass, record, record->from);
}

static enum tw_status report_progress(struct pass *pass, uint64_t size)
{
	const struct tw_decode_opts *opts = pass->opts;
	bool is_due =
		pass->bytes_done % pass->limits.window_bytes + size >= pass->limits.window_bytes;

	pass->bytes_done += size;
	if (!opts->progress || !(is_due || pass->bytes_done == pass->bytes_total))
		return TW_OK;
	return opts->progress(opts->progress_context, pass->bytes_done, pass->bytes_total)
		       ? TW_OK
		       : TW_ECANCELED;
}

static enum tw_status end_step(struct pass *pass, const struct step_record *record)
{
	const uint64_t size = record->to - record->from;

	reach_run(pass, record->run);
	if (record->run->info.framing == TW_FRAMING_NONE)
		pass->growths[record->run->unit].unframed_bytes += size;
	else
		pass->shared_cost += size;
	return report_progress(pass, size);
}

static enum tw_status take_record(struct step_observer *observer, struct step_record *record)
{
	struct pass *pass = (struct pass *)observer;

	switch (record->kind) {
	case STEP_SOURCE:
		return meet_source(pass, record);
	case STEP_ELEMENT:
		return take_element(pass, record);
	case STEP_END:
		return end_step(pass, record);
	default:
		return renew_window(pass, record, record->to);
	}
}

static enum tw_status read_steps(struct pass *pass)
{
	struct tw_decode_opts of_all_threads = *pass->opts;

	of_all_threads.filters &= ~(uint32_t)TW_FILTER_TID;
	pass->bytes_total = selected_trace_size(pass->capture, &of_all_threads, TRACE_FLOW);
	return steps_read(pass->capture, &of_all_threads, pass->limits.step_size, &pass->observer,
			  &pass->index->losses);
}

/* Gives back the room that an array has to spare, and is the size that is left. */
#define SHRINK(array)                                                                \
	((array)->items = shrink((array)->items, (array)->count, &(array)->capacity, \
				 sizeof(*(array)->items)),                           \
	 (array)->capacity * sizeof(*(array)->items))

static void *shrink(void *items, size_t count, size_t *capacity, size_t item_size)
{
	void *smaller = count ? realloc(items, count * item_size) : NULL;

	if (smaller)
		*capacity = count;
	return smaller ? smaller : items;
}

void index_choose(struct history_index *index, size_t thread)
{
	index->chosen = index->thread_parts[thread];
	index->stats.items = index->chosen.items;
	index->stats.thread = &index->threads.items[thread];
	index->stats.instructions = index->stats.thread->instructions;
}

static void sum_up(struct history_index *index, size_t chosen)
{
	struct tw_history_stats *stats = &index->stats;

	stats->index_bytes = index->track_count * sizeof(*index->tracks) + SHRINK(&index->parts);
	stats->index_bytes +=
		SHRINK(&index->threads) + index->threads.count * sizeof(*index->thread_parts);
	for (struct track *track = index->tracks; track < index->tracks + index->track_count;
	     track++) {
		stats->index_bytes += SHRINK(&track->windows);
		ARRAY_FOR(window, &track->windows)
			stats->index_bytes += SHRINK(&window->checkpoint.sources);
	}
	for (unsigned reason = 0; reason < LOSS_REASON_COUNT; reason++) {
		if (is_fatal(reason)) {
			stats->fatal_errors[reason] = stats->errors[reason];
			stats->errors[reason] = 0;
		}
	}
	if (chosen)
		index_choose(index, chosen - 1);
	losses_sort(&index->losses);
}

static enum tw_status make(struct pass *pass)
{
	struct history_index *index = pass->index;
	size_t count = pass->capture->units.count;
	uint64_t instructions = 0;

	index->tracks = calloc(count + 1, sizeof(*index->tracks));
	pass->growths = calloc(count + 1, sizeof(*pass->growths));
	pass->slicer.tracks = calloc(count + 1, sizeof(*pass->slicer.tracks));
	if (!index->tracks || !pass->growths || !pass->slicer.tracks)
		return TW_ENOMEM;
	index->track_count = count;
	TRY(read_steps(pass));
	for (uint32_t track = 0; track < count; track++)
		TRY(end_track(pass, track));
	TRY(history_order_parts(&pass->slicer));
	ARRAY_FOR(thread, &index->threads)
		instructions += thread->instructions;
	if (!pass->capture->has_memory_dumps)
		TRY(note_wrong_images(&index->losses, instructions));
	sum_up(index, pass->slicer.chosen);
	return TW_OK;
}

enum tw_status index_build(struct history_index *index, const struct tw_capture *capture,
			   const struct tw_decode_opts *opts, struct window_limits limits)
{
	struct pass pass = { .observer = { take_record },
			     .index = index,
			     .capture = capture,
			     .opts = opts,
			     .limits = limits,
			     .slicer = { .index = index,
					 .capture = capture,
					 .opts = opts,
					 .keeps_all_threads = limits.keeps_all_threads } };
	enum tw_status status = make(&pass);

	for (size_t i = 0; pass.growths && i < index->track_count; i++)
		checkpoint_free(&pass.growths[i].window.checkpoint);
	free(pass.growths);
	slicer_free(&pass.slicer);
	return status;
}

void index_free(struct history_index *index)
{
	for (size_t i = 0; i < index->track_count; i++) {
		ARRAY_FOR(window, &index->tracks[i].windows)
			checkpoint_free(&window->checkpoint);
		ARRAY_FREE(&index->tracks[i].windows);
	}
	free(index->tracks);
	ARRAY_FREE(&index->parts);
	ARRAY_FREE(&index->threads);
	free(index->thread_parts);
	losses_free(&index->losses);
}
