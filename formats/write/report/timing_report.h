/* The report of cycles or time by function. */
#ifndef FORMATS_WRITE_REPORT_TIMING_REPORT_H
#define FORMATS_WRITE_REPORT_TIMING_REPORT_H

#include "analysis/calls/timing.h"
#include "formats/write/report/report.h"

/* The durations are finished, and have at least one reading. */
void report_timing(struct report *report, const struct timing *timing, enum tw_time_unit time_unit);

#endif
