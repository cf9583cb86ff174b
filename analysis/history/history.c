/* The cursor: from an ID or a time to a part, a window and an entry. */
#include "analysis/history/history.h"

#include "base/sort.h"

static enum tw_status open_history(struct tw_history *history, const struct tw_capture *capture,
				   const struct tw_decode_opts *theirs, struct window_limits limits)
{
	TRY(decode_opts_copy(&history->opts, theirs));

	struct tw_decode_opts opts = history->opts;

	if (opts.filters & TW_FILTER_TIME)
		return TW_EINVAL;
	history->opts.filters &= ~(uint32_t)TW_FILTER_TID;
	history->step_size = limits.step_size;
	history->decoder = history_decoder_new(capture, &history->opts, SINK_ELEMENTS);
	history->pages = calloc(capture->units.count + 1, sizeof(*history->pages));
	return history->decoder && history->pages
		       ? index_build(&history->index, capture, &opts, limits)
		       : TW_ENOMEM;
}

enum tw_status history_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			   struct window_limits limits, struct tw_history **history)
{
	struct tw_history *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status = fresh ? open_history(fresh, capture, opts, limits) : TW_ENOMEM;

	if (status == TW_OK)
		*history = fresh;
	else
		tw_history_free(fresh);
	return status;
}

enum tw_status tw_history_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			      struct tw_history **history)
{
	return history_new(capture, opts, DEFAULT_WINDOW_LIMITS, history);
}

enum tw_status history_new_of_all_threads(const struct tw_capture *capture,
					  const struct tw_decode_opts *opts,
					  struct tw_history **history)
{
	struct window_limits limits = DEFAULT_WINDOW_LIMITS;

	limits.keeps_all_threads = true;
	return history_new(capture, opts, limits, history);
}

void history_choose_thread(struct tw_history *history, size_t thread)
{
	if (history->index.stats.thread == tw_history_thread(history, thread))
		return;
	index_choose(&history->index, thread);
	history->span.size = history->page_end_id = history->next_id = history->starts_of = 0;
}

void tw_history_free(struct tw_history *history)
{
	if (!history)
		return;
	for (size_t i = 0; i < history->index.track_count; i++)
		page_free(&history->pages[i]);
	free(history->pages);
	page_free(&history->spare);
	ARRAY_FREE(&history->starts);
	decoder_free(history->decoder);
	index_free(&history->index);
	decode_opts_free(&history->opts);
	free(history);
}

const struct tw_history_stats *tw_history_stats(const struct tw_history *history)
{
	return &history->index.stats;
}

const struct tw_losses *tw_history_losses(const struct tw_history *history)
{
	return &history->index.losses;
}

const struct tw_thread *tw_history_thread(const struct tw_history *history, size_t index)
{
	return index < history->index.threads.count ? &history->index.threads.items[index] : NULL;
}

static const struct history_part *parts_of(const struct history_index *index)
{
	return &index->parts.items[index->chosen.first];
}

static uint64_t end_id_of(const struct history_index *index, const struct history_part *part)
{
	return part + 1 == parts_of(index) + index->chosen.count ? index->stats.items : part[1].id;
}

static uint64_t id_at(const struct history_part *part, uint64_t position)
{
	return part->id + part->changes_cpu + (position - part->position);
}

/* A change of CPU stands at the position of the item after it. */
static uint64_t position_at(const struct history_part *part, uint64_t id)
{
	return part->position + (id - part->id) - (part->changes_cpu && id != part->id);
}

/* Makes the page that holds a position of a part the present one. */
static enum tw_status turn_to(struct tw_history *history, const struct history_part *part,
			      uint64_t position)
{
	const struct track *track = &history->index.tracks[part->track];
	uint64_t number;

	PARTITION_POINT(number, track->windows.count, track->windows.items[number].end <= position);

	const struct track_window *window = &track->windows.items[number];
	struct page *page = &history->pages[part->track];

	history->span.size = history->page_end_id = 0;
	if (page->window != window) {
		const struct page replaced = *page;

		*page = history->spare;
		history->spare = replaced;
	}
	if (page->window != window)
		TRY(page_load(page, history->decoder,
			      &history->decoder->thread.capture->units.items[part->track], window,
			      history->step_size, history->keeps_cycles, &history->index.stats));
	history->part = part;
	history->page = page;
	history->page_end_id = MIN(end_id_of(&history->index, part), id_at(part, window->end));
	return TW_OK;
}

enum tw_status history_search(struct tw_history *history, uint64_t id)
{
	const struct history_part *part = history->part;
	const struct page_entry *entry = history->span.entry;
	uint64_t after;

	if (history->span.size && id + 1 == history->span.id && id > part->id &&
	    entry != history->page->entries.items) {
		entry--;
	} else {
		part = parts_of(&history->index);
		PARTITION_POINT(after, history->index.chosen.count, part[after].id <= id);
		part += after - 1;

		uint64_t position = position_at(part, id);

		TRY(turn_to(history, part, position));
		entry = history->page->entries.items;
		PARTITION_POINT(after, history->page->entries.count,
				entry[after].position <= position);
		entry += after - 1;
	}
	if (part->changes_cpu && id == part->id)
		history->span = (struct item_span){ entry, id, 1, true };
	else
		history->span = (struct item_span){ entry, id_at(part, entry->position),
						    entry_size(entry), false };
	return TW_OK;
}

uint64_t history_time(const struct tw_history *history, uint64_t id)
{
	const struct page_entry *entry = history->span.entry;
	uint64_t time = interval_time(&history->page->periods.items[entry->period].interval,
				      entry->position + (id - history->span.id));

	return MAX(time, history->part->floor);
}

bool history_is_dated(const struct tw_history *history)
{
	const struct page_entry *entry = history->span.entry;
	const struct page_period *period = &history->page->periods.items[entry->period];

	return period->timestamp &&
	       (period->interval.to != UINT64_MAX || entry->position == period->interval.from);
}

enum tw_status tw_history_seek(struct tw_history *history, uint64_t id, const struct tw_item **item)
{
	if (id == TW_HISTORY_LAST)
		id = history->index.stats.items - 1;
	if (id >= history->index.stats.items)
		return TW_END;
	TRY(history_find(history, id));
	TRY(history_describe(history, id));
	history->next_id = id + 1;
	*item = &history->item;
	return TW_OK;
}

enum tw_status tw_history_next(struct tw_history *history, const struct tw_item **item)
{
	return tw_history_seek(history, history->next_id, item);
}

enum tw_status tw_history_previous(struct tw_history *history, const struct tw_item **item)
{
	return history->next_id < 2 ? TW_END : tw_history_seek(history, history->next_id - 2, item);
}

/* After a failure every item seems late enough, which ends a search. */
static bool is_at_or_after(struct tw_history *history, uint64_t id, uint64_t time,
			   enum tw_status *status)
{
	if (*status == TW_OK)
		*status = history_find(history, id);
	return *status != TW_OK || history_time(history, id) >= time;
}

enum tw_status tw_history_seek_time(struct tw_history *history, uint64_t time,
				    const struct tw_item **item)
{
	const struct history_index *index = &history->index;
	enum tw_status status = TW_OK;
	uint64_t found;

	if (!time || !index->chosen.count)
		return tw_history_seek(history, 0, item);
	PARTITION_POINT(found, index->chosen.count, parts_of(index)[found].floor < time);

	/* The index knows when each window ends, so only one is decoded. */
	const struct history_part *part = &parts_of(index)[found - 1];
	const struct track *track = &index->tracks[part->track];
	const struct track_window *windows = track->windows.items;

	PARTITION_POINT(found, track->windows.count,
			windows[found].end <= part->position ||
				interval_time(&windows[found].last, windows[found].end - 1) < time);
	if (found == track->windows.count)
		return TW_END;

	uint64_t start = windows[found].start.position;
	uint64_t end_id = MIN(end_id_of(index, part), id_at(part, windows[found].end));

	uint64_t first_id = start > part->position ? id_at(part, start) : part->id;

	PARTITION_POINT(found, end_id - MIN(first_id, end_id),
			!is_at_or_after(history, first_id + found, time, &status));
	return status == TW_OK ? tw_history_seek(history, first_id + found, item) : status;
}

enum tw_status history_id_at_time(struct tw_history *history, uint64_t time, uint64_t *id)
{
	const struct tw_item *item;
	enum tw_status status = tw_history_seek_time(history, time, &item);

	*id = status == TW_OK ? item->id : history->index.stats.items;
	return status == TW_END ? TW_OK : status;
}
