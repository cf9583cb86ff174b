/* The report on an ITM, its DWT or an STM. Each function that returns false has said why. */
#ifndef CLI_REPORT_RECORDS_H
#define CLI_REPORT_RECORDS_H

#include "cli/job.h"
#include "formats/write/report/record_report.h"

/* Adds up all the inputs, of which the first is open. It frees that. */
bool summarise_records(struct job *job, struct tw_capture *first, struct record_summary *summary);

/* Adds up an input whose instructions are to be counted next. That then reports all losses. */
bool summarise_records_beside_flow(struct job *job, struct tw_capture *capture,
				   struct record_summary *summary);

bool report_records(const struct job *job, struct report *report,
		    const struct record_summary *summary, enum report_section section,
		    enum rank_by by);

#endif
