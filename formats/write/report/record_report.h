/* Reports on what an ITM, its DWT or an STM sent. */
#ifndef FORMATS_WRITE_REPORT_RECORD_REPORT_H
#define FORMATS_WRITE_REPORT_RECORD_REPORT_H

#include "analysis/records/summary.h"
#include "formats/write/report/report.h"

static inline bool is_record_section(enum report_section section)
{
	return section <= SECTION_HOT_SPOTS || section == SECTION_EXCEPTIONS;
}

/*
 * Prints a section, or all that have rows. Hot spots go by function, binary, line or address.
 * Returns TW_OK or TW_ENOMEM; a failure to write is the stream's to tell.
 */
MUST_CHECK enum tw_status record_report_print(struct report *report,
					      const struct record_summary *summary,
					      enum report_section section, enum rank_by by);

#endif
