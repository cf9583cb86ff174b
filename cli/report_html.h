/* What report does for --format html. Each function that returns false has said why. */
#ifndef CLI_REPORT_HTML_H
#define CLI_REPORT_HTML_H

#include "cli/job.h"
#include "formats/write/html/page.h"

/* Begins job->page, before any input is read. The output is open. Free the page either way. */
bool page_begin(struct job *job);

/* Each prints it, with what the inputs have lost. */
bool page_print_counts(const struct job *job, const struct report *report);
bool page_print_samples(const struct job *job, const struct spe_report *report);

#endif
