#include "analysis/source/lines.h"
#include "decoder/core/capture.h"
#include "decoder/stream/run_input.h"
#include "formats/write/html/parts.h"
#include "image/binary.h"

/* These and the limits on calls keep a page under 20 MB. */
enum {
	MAX_RANKING_SIZE = 4 << 20,
	MAX_SECTION_SIZE = 3 << 20, /* six of them can grow */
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

size_t html_data_size(struct html_page *page)
{
	out_flush(&page->out);
	return page->data.count;
}

bool html_cut_data(struct html_page *page, size_t size)
{
	const uint8_t *data;

	if (html_data_size(page) <= size)
		return false;
	data = page->data.items;
	page->data.count = (size_t)((const uint8_t *)memrchr(data, '\n', size) + 1 - data);
	return true;
}

/* The page sees from the totals what is missing. */
static enum tw_status add_ranking(struct html_page *page, struct report report, enum rank_by by,
				  uint64_t limit)
{
	size_t most = html_data_size(page) + MAX_RANKING_SIZE;

	report.out = &page->out;
	report.limit = limit;
	TRY(report_ranking(&report, by));
	html_cut_data(page, most);
	return TW_OK;
}

static enum tw_status add_section(struct html_page *page, struct spe_report report,
				  enum report_section section, enum rank_by by)
{
	size_t most = html_data_size(page) + MAX_SECTION_SIZE;

	report.report.out = &page->out;
	report.by = by;
	TRY(spe_report_print(&report, section));
	if (html_cut_data(page, most))
		HTML_OMIT(page, "A table is cut short; --section %s shows all of it.",
			  report_section_name(section));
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
	if (page->lacks_timing)
		HTML_OMIT(page, "%s", "Cycles and time by function need a page of one input.");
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
	if (report->report.limit)
		HTML_OMIT(page, "Each table holds at most its %zu busiest rows; --limit sets that.",
			  report_shown(&report->report, SIZE_MAX));
	ARRAY_FOR(binary, &report->samples->binaries.list)
		add_code(page, *binary);
	for (enum report_section section = SECTION_EVENTS; section <= SECTION_PAGES; section++)
		TRY(add_section(page, *report, section, RANK_BY_INLINED));
	TRY(add_section(page, *report, SECTION_HOT_SPOTS, RANK_BY_LINE));
	TRY(add_section(page, *report, SECTION_HOT_SPOTS, RANK_BY_ADDRESS));
	return write_page(page, report->report.out);
}

void html_page_free(struct html_page *page)
{
	ARRAY_FREE(&page->data);
}
