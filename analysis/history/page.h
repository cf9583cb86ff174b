/* A window, decoded again. */
#ifndef ANALYSIS_HISTORY_PAGE_H
#define ANALYSIS_HISTORY_PAGE_H

#include "analysis/history/index.h"

/* An element that is one item or, if it is a range, several. */
struct page_entry {
	struct tw_element element;
	uint64_t position;
	uint64_t sync;	  /* as in struct track_timeline */
	uint32_t period;  /* an index into periods */
	uint32_t context; /* the code context, for what the element names no binary for */
};

struct page_period {
	struct interval interval;
	uint64_t timestamp;
};

/* All zeros is an empty one. */
struct page {
	const struct track_window *window; /* NULL: it holds none */
	ARRAY(struct page_entry) entries;
	ARRAY(struct page_period) periods;
	ARRAY(uint64_t)
	cycles; /* if they are kept: for each entry, the sum of the counts after it */
};

#define NO_CYCLE_COUNT	    (UINT64_MAX - 1)
#define UNKNOWN_CYCLE_COUNT UINT64_MAX

static inline uint64_t entry_size(const struct page_entry *entry)
{
	return entry->element.kind == TW_ELEMENT_RANGE ? entry->element.range.instructions : 1;
}

/* Adds its work and memory to the statistics. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status page_load(struct page *page, struct decoder *decoder,
				    const struct unit *unit, const struct track_window *window,
				    uint32_t step_size, bool keeps_cycles,
				    struct tw_history_stats *stats);
void page_free(struct page *page);

#endif
