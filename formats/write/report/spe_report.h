/* Reports on SPE records. */
#ifndef FORMATS_WRITE_REPORT_SPE_REPORT_H
#define FORMATS_WRITE_REPORT_SPE_REPORT_H

#include "analysis/spe/memory.h"
#include "formats/write/report/report.h"

static inline bool spe_section_needs_usages(enum report_section section)
{
	return section == SECTION_ALL || section >= SECTION_CACHE_LINES;
}

struct spe_report {
	struct report report; /* it has no binaries */
	const struct spe_samples *samples;
	enum rank_by by; /* function, binary, line or address */
	uint32_t events; /* the only ones whose hot spots are wanted; 0: all */
};

/* Returns TW_OK or TW_ENOMEM; a failure to write is the stream's to tell. */
MUST_CHECK enum tw_status spe_report_print(struct spe_report *report, enum report_section section);

/* For the sections: */

MUST_CHECK enum tw_status spe_print_events(struct spe_report *report);
MUST_CHECK enum tw_status spe_print_hot_spots(struct spe_report *report);
MUST_CHECK enum tw_status spe_print_memory(struct spe_report *report, enum spe_memory_view view);

/* clang-format off */
#define SPE_WEIGHT_COLUMNS \
	{ "percent", "share", true }, { "count", "count", true }, { "mean_latency", "latency", true }
/* clang-format on */
void spe_cell_weight(const struct spe_report *report, struct table_writer *table,
		     struct spe_weight weight, uint64_t total);

#endif
