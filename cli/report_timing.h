/* report --by time and --by cycles. */
#ifndef CLI_REPORT_TIMING_H
#define CLI_REPORT_TIMING_H

#include "cli/job.h"
#include "formats/write/report/report.h"

struct timing_request {
	struct report report;
	bool in_cycles;
	bool has_inlined;
};

/* A capture_printer, whose values are such a request. */
bool report_on_timing(struct job *job, const void *values, const char *path,
		      const struct tw_capture *capture);

#endif
