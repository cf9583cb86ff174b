#include "analysis/source/lines.h"
#include "decoder/core/capture.h"
#include "decoder/stream/run_input.h"
#include "formats/write/html/parts.h"
#include "image/binary.h"

/* These and the limits on calls keep a page under 20 MB. */
enum {
	MAX_RANKING_SIZE = 5 << 20,
	MAX_DATA_SIZE = 17 << 20,
	BRANCH_ROWS = 100,
};

void html_page_begin(struct html_page *page, size_t input_count, const char *filters)
{
	memset(page, 0, sizeof(*page));
	page->input_count = input_count;
	out_to_memory(&page->out, &page->data);
	json_begin(&page->out, "report");
	json_string(&page->out, "filters", filters);
	json_end(&page->out);
}

enum tw_status html_page_add_input(struct html_page *page, const char *name,
				   const struct tw_capture *capture,
				   const struct tw_decode_opts *opts)
{
	struct out *out = &page->out;

	json_begin(out, "input");
	json_string(out, "name", name);
	json_string(out, "format", capture->format);
	json_flag(out, "emulated", capture->emulated);
	json_number(out, "size", selected_trace_size(capture, opts, TRACE_FLOW | TRACE_SAMPLES));
	json_end(out);
	page->has_records |= capture_has_trace(capture, TRACE_RECORDS);
	page->has_saved_input |= capture->saved != NULL;
	if (!capture->saved && !capture_has_trace(capture, TRACE_SAMPLES))
		TRY(html_add_calls(page, capture, opts));
	page->inputs_added++;
	return TW_OK;
}

void html_page_add_loss(struct html_page *page, const struct tw_loss *loss, const char *what,
			const char *cause, const char *cure)
{
	struct out *out = &page->out;

	json_begin(out, "loss");
	json_string(out, "what", what);
	json_string(out, "binary", loss->binary ? tw_binary_path(loss->binary) : NULL);
	json_number(out, "count", loss->count);
	json_number(out, "size", loss->bytes);
	json_string(out, "cause", cause);
	json_string(out, "cure", cure);
	json_end(out);
}

static void add_code(struct html_page *page, const struct tw_binary *binary)
{
	json_begin(&page->out, "code");
	json_string(&page->out, "binary", tw_binary_path(binary));
	json_string(&page->out, "problem", binary_load(binary)->problem);
	json_flag(&page->out, "has_lines", source_has_dwarf(binary));
	json_end(&page->out);
}

/* Names can be long, so the rows are limited by their size too. The page sees what is missing. */
static enum tw_status add_ranking(struct html_page *page, struct report report, enum rank_by by,
				  uint64_t limit)
{
	struct bytes *data = &page->data;

	out_flush(&page->out);

	size_t most = data->count + MAX_RANKING_SIZE;

	report.out = &page->out;
	report.limit = limit;
	TRY(report_ranking(&report, by));
	if (out_flush(&page->out) && data->count > most)
		data->count =
			(size_t)((uint8_t *)memrchr(data->items, '\n', most) + 1 - data->items);
	return TW_OK;
}

/* Only "<" can end a script element, or change how it is parsed. In JSON it lies in a string. */
static enum tw_status write_page(struct html_page *page, struct out *out)
{
	if (!out_flush(&page->out))
		return TW_ENOMEM;
	out_text(out, html_before_data);
	ARRAY_FOR(byte, &page->data)
		if (*byte == '<')
			out_text(out, "\\u003c");
		else
			out_char(out, (char)*byte);
	out_text(out, html_after_data);
	return TW_OK;
}

enum tw_status html_page_write_counts(struct html_page *page, const struct report *report)
{
	if (page->has_records)
		HTML_OMIT(page, "%s",
			  "What an ITM or STM sent is not here; --section events shows it.");
	if (page->has_saved_input)
		HTML_OMIT(page, "%s", "Saved counts hold no calls, threads or times.");
	for (size_t i = 0; i < report->binary_count; i++)
		add_code(page, report->binaries[i].binary);
	TRY(add_ranking(page, *report, RANK_BY_BINARY, 0));
	TRY(add_ranking(page, *report, RANK_BY_INLINED, report->limit));
	TRY(add_ranking(page, *report, RANK_BY_BRANCH, BRANCH_ROWS));
	TRY(html_add_listings(page, report, MAX_DATA_SIZE));
	return write_page(page, report->out);
}

enum tw_status html_page_write_samples(struct html_page *page, const struct spe_report *report)
{
	struct spe_report rows = *report;

	if (report->report.limit)
		HTML_OMIT(page, "Each table holds at most its %zu busiest rows; --limit sets that.",
			  report_shown(&report->report, SIZE_MAX));
	ARRAY_FOR(binary, &report->samples->binaries.list)
		add_code(page, *binary);
	rows.report.out = &page->out;
	TRY(spe_report_print(&rows, SECTION_ALL));
	for (rows.by = RANK_BY_LINE; rows.by <= RANK_BY_ADDRESS; rows.by++)
		TRY(spe_report_print(&rows, SECTION_HOT_SPOTS));
	return write_page(page, report->report.out);
}

void html_page_free(struct html_page *page)
{
	ARRAY_FREE(&page->data);
}
