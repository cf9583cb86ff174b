/* Reports on counts, for people and for their scripts. */
#ifndef FORMATS_WRITE_REPORT_REPORT_H
#define FORMATS_WRITE_REPORT_REPORT_H

#include "analysis/ranking/ranking.h"
#include "formats/write/text/table_writer.h"

enum report_section {
	SECTION_ALL,
	SECTION_EVENTS,
	SECTION_HOT_SPOTS,
	SECTION_LATENCY,
	SECTION_HISTOGRAM,
	SECTION_SOURCES,
	SECTION_CACHE_LINES,
	SECTION_SHARING,
	SECTION_PAGES,
	SECTION_EXCEPTIONS, /* only a DWT has this one, and only SPE the six before it */
};

/* NULL past the last. */
const char *report_section_name(size_t section);

struct report {
	struct out *out;
	enum table_format format;
	uint64_t limit;				 /* of rows; 0: all */
	const struct tw_binary_counts *binaries; /* in the order of their paths */
	size_t binary_count;
	bool has_printed; /* a table, so that the next title needs a blank line */
};

/* NULL past the last. */
const char *rank_by_name(size_t by);

/* Prints a ranking. Returns TW_OK or TW_ENOMEM; a failure to write is the stream's to tell. */
MUST_CHECK enum tw_status report_ranking(const struct report *report, enum rank_by by);

/*
 * Lists the functions that matches_find() finds for a name, as many as the limit allows. Those that
 * never ran are listed only if none did. Returns TW_OK, TW_END if there is none, or TW_ENOMEM.
 */
MUST_CHECK enum tw_status report_annotation(const struct report *report, const char *name);

static inline void report_begin_table(const struct report *report, struct table_writer *table,
				      const char *kind, const struct table_column *columns)
{
	table_writer_begin(table, report->out, report->format, kind, columns);
}

/* A line above a table, in text only. */
PRINTF_LIKE(2) void report_title(struct report *report, const char *format, ...);

/* Says, in text, that the limit has left rows out. */
void report_footer(const struct report *report, size_t rows);

/* How many of so many rows the limit leaves. */
static inline size_t report_shown(const struct report *report, size_t rows)
{
	return report->limit ? (size_t)MIN(report->limit, rows) : rows;
}

#endif
