/* What the reports that have several tables share. */
#include "analysis/names.h"
#include "formats/write/report/report.h"

enum {
	MAX_TITLE_SIZE = 256
};

const char *report_section_name(size_t section)
{
	static const char *const names[] = {
		[SECTION_ALL] = "all",
		[SECTION_EVENTS] = "events",
		[SECTION_HOT_SPOTS] = "hot-spots",
		[SECTION_LATENCY] = "latency",
		[SECTION_HISTOGRAM] = "histogram",
		[SECTION_SOURCES] = "sources",
		[SECTION_CACHE_LINES] = "cache-lines",
		[SECTION_SHARING] = "sharing",
		[SECTION_PAGES] = "pages",
		[SECTION_EXCEPTIONS] = "exceptions",
	};

	return NAME_AT(names, section);
}

void report_title(struct report *report, const char *format, ...)
{
	if (report->format != TABLE_TEXT)
		return;
	FORMAT_INTO(title, MAX_TITLE_SIZE, format);
	out_format(report->out, "%s%s\n", report->has_printed ? "\n" : "", title);
	report->has_printed = true;
}

void report_footer(const struct report *report, size_t rows)
{
	size_t shown = report_shown(report, rows);
	struct grouped room;

	if (report->format == TABLE_TEXT && shown < rows)
		out_format(report->out, "(%zu of %s; --limit 0 shows all)\n", shown,
			   group_digits(rows, &room));
}
