/* What the ITMs and STMs of any number of captures sent, added up. */
#ifndef ANALYSIS_RECORDS_SUMMARY_H
#define ANALYSIS_RECORDS_SUMMARY_H

#include "analysis/kept_binaries.h"
#include "analysis/ranking/ranking.h"
#include "analysis/records/exceptions.h"
#include "analysis/selection.h"

enum record_event {
	EVENT_PC_SAMPLE, /* with the next two */
	EVENT_ASLEEP,
	EVENT_PROHIBITED,
	EVENT_EXCEPTION,
	EVENT_WRITE,
	EVENT_WATCHPOINT,
	EVENT_COUNTER_WRAP,
	EVENT_OVERFLOW,
	RECORD_EVENTS,
};

/* All zeros is empty. */
struct record_summary {
	uint64_t events[RECORD_EVENTS];
	uint64_t ticks; /* of all local timestamps */
	ARRAY(struct pc_samples) pcs;
	struct exception_total exceptions[EXCEPTION_NUMBERS];
	struct kept_binaries binaries;
	struct table pc_index;
};

/* Adds what is selected, and to losses what was lost. Returns as tw_elements_next(), or TW_OK. */
MUST_CHECK enum tw_status record_summary_add(struct record_summary *summary,
					     const struct tw_capture *capture,
					     const struct selection *selection,
					     struct tw_losses *losses);

void record_summary_free(struct record_summary *summary);

#endif
