/* Reports on SPE records. */
#ifndef FORMATS_WRITE_REPORT_SPE_REPORT_H
#define FORMATS_WRITE_REPORT_SPE_REPORT_H

#include "analysis/spe/memory.h"
#include "formats/write/report/report.h"

enum spe_section {
	SPE_SECTION_ALL,
	SPE_SECTION_EVENTS,
	SPE_SECTION_HOT_SPOTS,
	SPE_SECTION_LATENCY,
	SPE_SECTION_HISTOGRAM,
	SPE_SECTION_SOURCES,
	SPE_SECTION_CACHE_LINES,
	SPE_SECTION_SHARING,
	SPE_SECTION_PAGES,
};

/* NULL past the last. */
const char *spe_section_name(size_t section);

static inline bool spe_section_needs_usages(enum spe_section section)
{
	return section == SPE_SECTION_ALL || section >= SPE_SECTION_CACHE_LINES;
}

struct spe_report {
	struct report report; /* it has no binaries */
	const struct spe_samples *samples;
	enum rank_by by; /* function, binary, line or address */
	uint32_t events; /* the only ones whose hot spots are wanted; 0: all */
	bool has_printed;
};

/* Returns TW_OK or TW_ENOMEM; a failure to write is the stream's to tell. */
MUST_CHECK enum tw_status spe_report_print(struct spe_report *report, enum spe_section section);

/* For the sections: */

MUST_CHECK enum tw_status spe_print_events(struct spe_report *report);
MUST_CHECK enum tw_status spe_print_hot_spots(struct spe_report *report);
MUST_CHECK enum tw_status spe_print_memory(struct spe_report *report, enum spe_memory_view view);

/* A line above a table, in text only. */
PRINTF_LIKE(2) void spe_title(struct spe_report *report, const char *format, ...);

/* Says, in text, that the limit has left rows out. */
void spe_footer(const struct spe_report *report, size_t rows);

/* clang-format off */
#define SPE_WEIGHT_COLUMNS \
	{ "percent", "share", true }, { "count", "count", true }, { "mean_latency", "latency", true }
/* clang-format on */
void spe_cell_weight(const struct spe_report *report, struct table_writer *table,
		     struct spe_weight weight, uint64_t total);

#endif
