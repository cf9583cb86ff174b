/* A function's instructions with their source lines and counts. */
#ifndef FORMATS_REPORT_ANNOTATE_H
#define FORMATS_REPORT_ANNOTATE_H

#include "formats/report/report.h"

/*
 * Lists the functions of a name, the busiest first, as many as the limit allows. The name is a
 * symbol, or is demangled, with or without parameters; it covers clones such as name.cold. Those
 * that never ran are listed only if none did. Returns TW_OK, TW_END if no function has the name,
 * or TW_ENOMEM.
 */
MUST_CHECK enum tw_status report_annotation(const struct report *report, const char *name);

#endif
