/* Prints what changed between two sets of counts. */
#ifndef FORMATS_WRITE_REPORT_DIFF_H
#define FORMATS_WRITE_REPORT_DIFF_H

#include "analysis/diff/diff.h"
#include "formats/write/report/report.h"

/* NULL past the last. */
const char *diff_by_name(size_t by);

/* The report's own binaries are not used. A failure is the stream's to tell. */
void report_diff(const struct report *report, const struct diff *diff, enum diff_by by);

#endif
