/* The order of the sections, what they share, and the sections on latency and data sources. */
#include "formats/write/report/spe_report.h"

#include "analysis/names.h"
#include "analysis/spe/latency.h"
#include "formats/write/text/spe_words.h"

enum {
	BAR_WIDTH = 40
};

void spe_cell_weight(const struct spe_report *report, struct table_writer *table,
		     struct spe_weight weight, uint64_t total)
{
	cell_percent(table, weight.count, total);
	cell_count(table, weight.count);
	cell_count_if(table, report->samples->has_latency, spe_mean_latency(weight));
}

static void print_percentiles(struct table_writer *table, const char *counter, const char *op,
			      struct spe_distribution distribution)
{
	if (!distribution.all.count)
		return;
	cell_string(table, counter);
	cell_string(table, op);
	cell_count(table, distribution.all.count);
	cell_count(table, spe_mean_latency(distribution.all));
	for (size_t i = 0; i < SPE_PERCENTILE_COUNT; i++)
		cell_count(table, distribution.percentiles[i]);
}

static enum tw_status print_latency(struct spe_report *report)
{
	static const struct table_column columns[] = {
		{ "counter", "counter", false },
		{ "op", "op", false },
		{ "count", "count", true },
		{ "mean", "mean", true },
		{ "min", "min", true },
		{ "p50", "50%", true },
		{ "p90", "90%", true },
		{ "p99", "99%", true },
		{ "p999", "99.9%", true },
		{ "max", "max", true },
		{ 0 },
	};
	const struct spe_samples *samples = report->samples;
	struct table_writer table;

	report_title(&report->report, report->samples->has_latency
					      ? "Latency, in cycles"
					      : "No record has a total latency.");
	report_begin_table(&report->report, &table, "latency", columns);
	print_percentiles(&table, "total", "all", spe_distribution_of(samples, 0, SPE_LATENCY_OPS));
	for (size_t op = 0; op < SPE_LATENCY_OPS; op++)
		print_percentiles(&table, "total", spe_op_name(op),
				  spe_distribution_of(samples, op, 1));
	print_percentiles(&table, "issue", "all",
			  spe_distribution_of(samples, SPE_LATENCY_ISSUE, 1));
	print_percentiles(&table, "translation", "all",
			  spe_distribution_of(samples, SPE_LATENCY_TRANSLATION, 1));
	table_writer_end(&table);
	return TW_OK;
}

static enum tw_status print_histogram(struct spe_report *report)
{
	static const struct table_column columns[] = {
		{ "from", "from", true },   { "to", "to", true }, { "percent", "share", true },
		{ "count", "count", true }, { .heading = "" },	  { 0 },
	};
	static const char bar[BAR_WIDTH + 1] = "########################################";
	struct spe_distribution distribution =
		spe_distribution_of(report->samples, 0, SPE_LATENCY_OPS);
	const uint64_t *buckets = distribution.buckets;
	uint64_t total = distribution.all.count, most = 0, shown = 0;
	struct table_writer table;

	for (size_t i = 0; i < SPE_BUCKET_COUNT; i++)
		most = MAX(most, buckets[i]);
	if (total || !report->report.has_printed)
		report_title(&report->report, total ? "Histogram of total latency, in cycles"
						    : "No record has a total latency.");
	report_begin_table(&report->report, &table, "latency_bucket", columns);
	for (size_t i = 0; shown < total; shown += buckets[i++]) {
		if (!shown && !buckets[i])
			continue;
		cell_count(&table, BIT(i) / 2);
		cell_count(&table, BIT(i) - 1);
		cell_percent(&table, buckets[i], total);
		cell_count(&table, buckets[i]);
		cell_string(&table, bar + BAR_WIDTH - (buckets[i] * BAR_WIDTH + most - 1) / most);
	}
	table_writer_end(&table);
	return TW_OK;
}

static enum tw_status print_sources(struct spe_report *report)
{
	static const struct table_column columns[] = {
		SPE_WEIGHT_COLUMNS,
		{ "data_source", "value", true },
		{ .heading = "source" },
		{ .key = "source" },
		{ 0 },
	};
	struct spe_source_ranking ranking;
	struct table_writer table;

	TRY(spe_rank_sources(&ranking, report->samples));
	if (!ranking.any_stated)
		report_title(&report->report, "No load has a data source.");
	else
		report_title(
			&report->report, "Loads by data source%s",
			ranking.any_named
				? ""
				: " (--reg MIDR=VALUE names the CPU, if the capture does not)");
	report_begin_table(&report->report, &table, "data_source", columns);
	for (size_t i = 0;
	     ranking.any_stated && i < report_shown(&report->report, ranking.rows.count); i++) {
		const struct spe_source_count *row = &ranking.rows.items[i];

		spe_cell_weight(report, &table, row->weight, ranking.loads);
		cell_count_if(&table, row->stated, row->value);
		cell_string(&table, row->stated ? row->name : "[not stated]");
		cell_string(&table, row->name);
	}
	table_writer_end(&table);
	report_footer(&report->report, ranking.rows.count);
	ARRAY_FREE(&ranking.rows);
	return TW_OK;
}

static enum tw_status print_section(struct spe_report *report, enum report_section section)
{
	switch (section) {
	case SECTION_EVENTS:
		return spe_print_events(report);
	case SECTION_HOT_SPOTS:
		return spe_print_hot_spots(report);
	case SECTION_LATENCY:
		return print_latency(report);
	case SECTION_HISTOGRAM:
		return print_histogram(report);
	case SECTION_SOURCES:
		return print_sources(report);
	case SECTION_CACHE_LINES:
		return spe_print_memory(report, SPE_CACHE_LINES);
	case SECTION_SHARING:
		return spe_print_memory(report, SPE_CONTENDED_LINES);
	default:
		return spe_print_memory(report, SPE_PAGES);
	}
}

enum tw_status spe_report_print(struct spe_report *report, enum report_section section)
{
	for (enum report_section each = SECTION_EVENTS; each <= SECTION_PAGES; each++)
		if (section == SECTION_ALL || section == each)
			TRY(print_section(report, each));
	return TW_OK;
}
