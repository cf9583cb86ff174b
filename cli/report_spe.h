/* What report does with SPE. */
#ifndef CLI_REPORT_SPE_H
#define CLI_REPORT_SPE_H

#include "cli/job.h"
#include "formats/write/report/spe_report.h"

/*
 * Adds up the operands and prints. first is the capture of the first of them, and is freed. The
 * report's samples and events are filled in here. False after saying why.
 */
bool report_spe(struct job *job, struct tw_capture *first, struct spe_report *report,
		enum report_section section);

#endif
