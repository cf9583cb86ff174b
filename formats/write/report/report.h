/* Reports on counts, for people and for their scripts. */
#ifndef FORMATS_WRITE_REPORT_REPORT_H
#define FORMATS_WRITE_REPORT_REPORT_H

#include "base/status.h"
#include "formats/write/text/table_writer.h"

#include <tracewalk/counts.h>

struct report {
	struct out *out;
	enum table_format format;
	uint64_t limit;				 /* of rows; 0: all */
	const struct tw_binary_counts *binaries; /* in the order of their paths */
	size_t binary_count;
};

enum report_by {
	REPORT_BY_FUNCTION,
	REPORT_BY_BINARY,
	REPORT_BY_LINE,
	REPORT_BY_ADDRESS,
	REPORT_BY_BRANCH,
	REPORT_BY_TARGET,
	REPORT_BY_COUNT,
};

/* NULL past the last. */
const char *report_by_name(size_t by);

/* Prints a ranking. Returns TW_OK or TW_ENOMEM; a failure to write is the stream's to tell. */
MUST_CHECK enum tw_status report_ranking(const struct report *report, enum report_by by);

/* How many of so many rows the limit leaves. */
static inline size_t report_shown(const struct report *report, size_t rows)
{
	return report->limit ? (size_t)MIN(report->limit, rows) : rows;
}

#endif
