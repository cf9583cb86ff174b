/* A page's cycles by function or, if the trace counts none, its time. */
#include "analysis/history/history.h"
#include "formats/write/dump/info.h"
#include "formats/write/html/parts.h"
#include "formats/write/report/timing_report.h"

enum {
	MAX_TIMING_SIZE = 2 << 20
};

bool html_shows_cycles(const struct tw_capture *capture)
{
	const struct tw_unit *unit;

	for (size_t i = 0; (unit = tw_capture_unit(capture, i)); i++)
		if (unit_has_feature(unit, FEATURE_CYCLE_COUNTS))
			return true;
	return false;
}

static void print_timing(struct html_page *page, const struct timing *timing,
			 enum tw_time_unit time_unit)
{
	size_t most = html_data_size(page) + MAX_TIMING_SIZE;

	report_timing(&(struct report){ .out = &page->out, .format = TABLE_JSONL }, timing,
		      time_unit);
	if (html_cut_data(page, most))
		HTML_OMIT(page, "Only the functions that took longest are timed; --by %s has all.",
			  timing->in_cycles ? "cycles" : "time");
}

enum tw_status html_add_timing(struct html_page *page, struct tw_history *history,
			       const struct tw_decode_opts *opts)
{
	enum tw_time_unit time_unit = tw_history_stats(history)->time_unit;
	struct timing timing = { .in_cycles = history->keeps_cycles };

	if (!timing.in_cycles && time_unit == TW_TIME_NONE)
		return TW_OK;
	if (page->input_count > 1) {
		page->lacks_timing = true;
		return TW_OK;
	}

	enum tw_status status = timing_of_threads(&timing, history, opts, true);

	if (status == TW_OK && timing.readings && timing.durations.now)
		print_timing(page, &timing, time_unit);
	timing_free(&timing);
	return status;
}
