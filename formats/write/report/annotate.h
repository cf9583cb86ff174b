/* A function's instructions with their source lines and counts. */
#ifndef FORMATS_WRITE_REPORT_ANNOTATE_H
#define FORMATS_WRITE_REPORT_ANNOTATE_H

#include "formats/write/report/report.h"

/*
 * Lists the functions that matches_find() finds for a name, as many as the limit allows. Those that
 * never ran are listed only if none did. Returns TW_OK, TW_END if there is none, or TW_ENOMEM.
 */
MUST_CHECK enum tw_status report_annotation(const struct report *report, const char *name);

#endif
