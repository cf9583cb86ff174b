/* The inside of a history, and a way through it by whole ranges. */
#ifndef ANALYSIS_HISTORY_HISTORY_H
#define ANALYSIS_HISTORY_HISTORY_H

#include "analysis/history/page.h"

/* Neighbouring items that come from one entry. */
struct item_span {
	const struct page_entry *entry; /* for a change of CPU, the one after it */
	uint64_t id;
	uint64_t size; /* 0: it is no span */
	bool is_cpu_change;
};

struct tw_history {
	struct tw_decode_opts opts;
	struct history_index index;
	struct decoder *decoder; /* of pages */
	uint32_t step_size;
	bool keeps_cycles;  /* set it before the first move */
	struct page *pages; /* one for each track, as a thread may come back to any CPU */
	struct page
		spare; /* the last to be replaced: crossing a border to and fro decodes nothing */
	/* The last span that was found, and where it lies: */
	struct item_span span;
	const struct history_part *part;
	const struct page *page;
	uint64_t page_end_id; /* where the part or the page ends, whichever is first */
	/* The cursor: */
	struct tw_item item;
	uint64_t next_id; /* 0 before the first move */
	/* Where the instructions of a T32 range begin, and its end, from its start: */
	ARRAY(uint32_t) starts;
	uint64_t starts_of; /* 1 + the range's first ID */
};

static inline bool thread_is_selected(const struct tw_thread *thread,
				      const struct tw_decode_opts *opts)
{
	return !(opts->filters & TW_FILTER_TID) || thread->tid == opts->tid;
}

static inline bool span_is_range(const struct item_span *span)
{
	return span->entry->element.kind == TW_ELEMENT_RANGE && !span->is_cpu_change;
}

/* Did instructions run there that are not items? */
static inline bool item_is_gap(const struct tw_item *item)
{
	return item->kind == TW_ITEM_ERROR ||
	       (item->kind == TW_ITEM_EVENT &&
		(item->event == TW_EVENT_OVERFLOW || item->event == TW_EVENT_UNKNOWN_PATH));
}

MUST_CHECK enum tw_status history_new(const struct tw_capture *capture,
				      const struct tw_decode_opts *opts,
				      struct window_limits limits, struct tw_history **history);

/*
 * One pass for the histories of all threads. It begins as tw_history_new()'s does, but the events
 * and errors in its statistics are those of all threads together.
 */
MUST_CHECK enum tw_status history_new_of_all_threads(const struct tw_capture *capture,
						     const struct tw_decode_opts *opts,
						     struct tw_history **history);

/* Turns such a history into that of tw_history_thread(history, thread). */
void history_choose_thread(struct tw_history *history, size_t thread);

MUST_CHECK enum tw_status history_search(struct tw_history *history, uint64_t id);

/* Sets history->span to that of an ID, which exists. Returns TW_OK, TW_EIO or TW_ENOMEM. */
static inline MUST_CHECK enum tw_status history_find(struct tw_history *history, uint64_t id)
{
	struct item_span *span = &history->span;

	if (id - span->id < span->size)
		return TW_OK;
	if (id != span->id + span->size || id >= history->page_end_id)
		return history_search(history, id);
	span->entry += !span->is_cpu_change;
	*span = (struct item_span){ span->entry, id, entry_size(span->entry), false };
	return TW_OK;
}

/* The first item whose time is this or later, or else the number of items. Returns likewise. */
MUST_CHECK enum tw_status history_id_at_time(struct tw_history *history, uint64_t time,
					     uint64_t *id);

/* The time of an item of the span. */
uint64_t history_time(const struct tw_history *history, uint64_t id);

/* Does the span lie at a timestamp or between two? */
bool history_is_dated(const struct tw_history *history);

/* If it keeps cycles: those counted right after the span, NO_CYCLE_COUNT or UNKNOWN_CYCLE_COUNT. */
static inline uint64_t history_cycles(const struct tw_history *history)
{
	const struct page *page = history->page;

	return history->span.is_cpu_change
		       ? NO_CYCLE_COUNT
		       : page->cycles.items[history->span.entry - page->entries.items];
}

/* Fills in history->item for an item of the span. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status history_describe(struct tw_history *history, uint64_t id);

#endif
