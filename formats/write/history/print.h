/* Everything that is printed of a history. Each returns TW_OK, TW_EIO or TW_ENOMEM. */
#ifndef FORMATS_WRITE_HISTORY_PRINT_H
#define FORMATS_WRITE_HISTORY_PRINT_H

#include "analysis/calls/calls.h"
#include "analysis/history/history.h"
#include "formats/write/text/inlined.h"
#include "formats/write/text/json.h"

enum history_format {
	HISTORY_TEXT,
	HISTORY_JSONL,
	HISTORY_FOLDED, /* these two are for calls only */
	HISTORY_CHROME,
};

struct history_printer {
	struct out *out;
	struct tw_history *history; /* of a thread, except for print_threads() */
	struct history_interval interval;
	enum history_format format;
};

/* They stop early, with TW_OK, when the output has failed. */
MUST_CHECK enum tw_status print_items(const struct history_printer *printer);
MUST_CHECK enum tw_status print_call_tree(const struct history_printer *printer);
MUST_CHECK enum tw_status print_folded_stacks(const struct history_printer *printer);
MUST_CHECK enum tw_status print_chrome_trace(const struct history_printer *printer);

/* An item for which item_is_gap(), as the text of a history has it. */
void print_gap(struct out *out, const struct tw_item *item);

void json_thread(struct out *out, const struct tw_thread *thread);
void print_stats(const struct history_printer *printer);
/* Those that TW_FILTER_TID keeps. kind is that of their JSON lines. */
void print_threads(const struct history_printer *printer, const struct tw_decode_opts *opts,
		   const char *kind);

/* What a visitor returns after it has printed. TW_END stops the walk, and is no failure. */
static inline enum tw_status status_of_out(const struct out *out)
{
	return out->error ? TW_END : TW_OK;
}

static inline enum tw_status end_is_ok(enum tw_status status)
{
	return status == TW_END ? TW_OK : status;
}

/* What follows a function's name. */
static inline const char *function_mark(const struct function *function)
{
	return function->inlined ? INLINED_MARK : "";
}

enum {
	TIME_TEXT_SIZE = 32
};

/* Seconds with nine decimals, or ticks. It lies in room. */
const char *time_text(uint64_t time, enum tw_time_unit unit, char room[TIME_TEXT_SIZE]);

#endif
