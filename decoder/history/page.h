/* A window, decoded again. */
#ifndef DECODER_HISTORY_PAGE_H
#define DECODER_HISTORY_PAGE_H

#include "decoder/history/index.h"

/* An element that is one item or, if it is a range, several. */
struct entry {
	struct tw_element element;
	uint64_t position;
	uint64_t sync;	  /* as in struct timeline */
	uint32_t period;  /* an index into periods */
	uint32_t context; /* the code context, for what the element names no binary for */
};

struct period {
	struct interval interval;
	uint64_t timestamp;
};

/* All zeros is an empty one. */
struct page {
	const struct window *window; /* NULL: it holds none */
	ARRAY(struct entry) entries;
	ARRAY(struct period) periods;
};

static inline uint64_t entry_size(const struct entry *entry)
{
	return entry->element.kind == TW_ELEMENT_RANGE ? entry->element.range.instructions : 1;
}

/* Adds its work and memory to the statistics. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status page_load(struct page *page, struct decoder *decoder,
				    const struct unit *unit, const struct window *window,
				    uint32_t step_size, struct tw_history_stats *stats);
void page_free(struct page *page);

#endif
