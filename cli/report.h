/* What the files of the report command share. Each function that returns false has said why. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/job.h"
#include "formats/write/html/page.h"
#include "formats/write/report/record_report.h"
#include "formats/write/report/spe_report.h"

/* In report_html.c, for --format html. */

/* Begins job->page, before any input is read. The output is open. Free the page either way. */
bool page_begin(struct job *job);

/* Each prints it, with what the inputs have lost. */
bool page_print_counts(const struct job *job, const struct report *report);
bool page_print_samples(const struct job *job, const struct spe_report *report);

/* In report_records.c, for an ITM, its DWT or an STM. */

/* Adds up all the inputs. */
bool summarise_records(struct job *job, struct record_summary *summary);

/* Adds up job->first, whose instructions are to be counted next. That then reports all losses. */
bool summarise_records_beside_flow(struct job *job, struct record_summary *summary);

bool report_records(const struct job *job, struct report *report,
		    const struct record_summary *summary, enum report_section section,
		    enum rank_by by);

/* In report_spe.c. */

/* Adds up the operands and prints. The report's samples and events are filled in here. */
bool report_spe(struct job *job, struct spe_report *report, enum report_section section);

/* In report_timing.c, for --by time and --by cycles. */

struct timing_request {
	struct report report;
	bool in_cycles;
	bool has_inlined;
};

/* A capture_printer, whose values are such a request. */
bool report_on_timing(struct job *job, const void *values, const char *path,
		      const struct tw_capture *capture);

#endif
