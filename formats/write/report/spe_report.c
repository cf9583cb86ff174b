/* The table of sections, what they share, and the sections on latency and data sources. */
#include "formats/write/report/spe_report.h"

#include "formats/write/text/spe_words.h"

#include <stdarg.h>
#include <stdio.h>

enum {
	BAR_WIDTH = 40,
	BUCKET_COUNT = 17, /* 0, and one for each bit of a counter */
	MAX_TITLE_SIZE = 256,
};

static const struct {
	const char *name;
	spe_section_printer *print;
} sections[] = {
	[SPE_SECTION_ALL] = { "all", NULL },
	[SPE_SECTION_EVENTS] = { "events", spe_print_events },
	[SPE_SECTION_HOT_SPOTS] = { "hot-spots", spe_print_hot_spots },
	[SPE_SECTION_LATENCY] = { "latency", spe_print_latency },
	[SPE_SECTION_HISTOGRAM] = { "histogram", spe_print_histogram },
	[SPE_SECTION_SOURCES] = { "sources", spe_print_sources },
	[SPE_SECTION_CACHE_LINES] = { "cache-lines", spe_print_cache_lines },
	[SPE_SECTION_SHARING] = { "sharing", spe_print_sharing },
	[SPE_SECTION_PAGES] = { "pages", spe_print_pages },
};

const char *spe_section_name(size_t section)
{
	return section < ARRAY_SIZE(sections) ? sections[section].name : NULL;
}

enum tw_status spe_report_print(struct spe_report *report, enum spe_section section)
{
	if (section != SPE_SECTION_ALL)
		return sections[section].print(report);
	for (size_t i = SPE_SECTION_ALL + 1; i < ARRAY_SIZE(sections); i++)
		TRY(sections[i].print(report));
	return TW_OK;
}

void spe_title(struct spe_report *report, const char *format, ...)
{
	char title[MAX_TITLE_SIZE];
	va_list arguments;

	if (report->report.format != TABLE_TEXT)
		return;
	va_start(arguments, format);
	vsnprintf(title, sizeof(title), format, arguments);
	va_end(arguments);
	out_format(report->report.out, "%s%s\n", report->has_printed ? "\n" : "", title);
	report->has_printed = true;
}

void spe_footer(const struct spe_report *report, size_t rows)
{
	size_t shown = report_shown(&report->report, rows);
	struct grouped room;

	if (report->report.format == TABLE_TEXT && shown < rows)
		out_format(report->report.out, "(%zu of %s; --limit 0 shows all)\n", shown,
			   group_digits(rows, &room));
}

static uint64_t mean_latency(struct spe_weight weight)
{
	return (weight.latency + weight.count / 2) / weight.count;
}

void spe_cell_weight(const struct spe_report *report, struct table_writer *table,
		     struct spe_weight weight, uint64_t total)
{
	cell_percent(table, weight.count, total);
	cell_count(table, weight.count);
	if (report->samples->has_latency)
		cell_count(table, mean_latency(weight));
	else
		cell_blank(table);
}

/* Some histograms side by side, taken as one. */
struct histogram {
	uint64_t (*parts)[SPE_LATENCY_VALUES];
	size_t part_count;
	size_t bound; /* nothing is counted above it */
};

static uint64_t count_at(struct histogram histogram, size_t cycles)
{
	uint64_t count = 0;

	for (size_t i = 0; i < histogram.part_count; i++)
		count += histogram.parts[i][cycles];
	return count;
}

static void print_percentiles(struct table_writer *table, const char *counter, const char *op,
			      struct histogram histogram)
{
	static const unsigned permilles[] = { 0, 500, 900, 990, 999, 1000 };
	struct spe_weight all = { 0 };
	uint64_t below = 0;
	size_t next = 0;

	for (size_t cycles = 0; cycles <= histogram.bound; cycles++) {
		uint64_t count = count_at(histogram, cycles);

		spe_weight_add(&all, (struct spe_weight){ count, count * cycles });
	}
	if (!all.count)
		return;
	cell_string(table, counter);
	cell_string(table, op);
	cell_count(table, all.count);
	cell_count(table, mean_latency(all));
	/* Each is the least value that so many of the records do not exceed. */
	for (size_t i = 0; i < ARRAY_SIZE(permilles); i++) {
		while (!below || below * 1000 < all.count * permilles[i])
			below += count_at(histogram, next++);
		cell_count(table, next - 1);
	}
}

enum tw_status spe_print_latency(struct spe_report *report)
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
	uint64_t(*latencies)[SPE_LATENCY_VALUES] = report->samples->latencies;
	size_t bound = report->samples->latency_bound;
	struct table_writer table;

	spe_title(report, report->samples->has_latency ? "Latency, in cycles"
						       : "No record has a total latency.");
	table_writer_begin(&table, report->report.out, report->report.format, "latency", columns);
	print_percentiles(&table, "total", "all",
			  (struct histogram){ latencies, SPE_LATENCY_OPS, bound });
	for (size_t op = 0; op < SPE_LATENCY_OPS; op++)
		print_percentiles(&table, "total", spe_op_name(op),
				  (struct histogram){ latencies + op, 1, bound });
	print_percentiles(&table, "issue", "all",
			  (struct histogram){ latencies + SPE_LATENCY_ISSUE, 1, bound });
	print_percentiles(&table, "translation", "all",
			  (struct histogram){ latencies + SPE_LATENCY_TRANSLATION, 1, bound });
	table_writer_end(&table);
	return TW_OK;
}

enum tw_status spe_print_histogram(struct spe_report *report)
{
	static const struct table_column columns[] = {
		{ "from", "from", true },   { "to", "to", true }, { "percent", "share", true },
		{ "count", "count", true }, { .heading = "" },	  { 0 },
	};
	static const char bar[BAR_WIDTH + 1] = "########################################";
	struct histogram histogram = { report->samples->latencies, SPE_LATENCY_OPS,
				       report->samples->latency_bound };
	uint64_t buckets[BUCKET_COUNT] = { 0 };
	uint64_t total = 0, most = 0, shown = 0;
	struct table_writer table;

	for (size_t i = 0; i < BUCKET_COUNT; i++) {
		for (size_t cycles = BIT(i) / 2; cycles < MIN(BIT(i), histogram.bound + 1);
		     cycles++)
			buckets[i] += count_at(histogram, cycles);
		total += buckets[i];
		most = MAX(most, buckets[i]);
	}
	if (total || !report->has_printed)
		spe_title(report, total ? "Histogram of total latency, in cycles"
					: "No record has a total latency.");
	table_writer_begin(&table, report->report.out, report->report.format, "latency_bucket",
			   columns);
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

static int compare_supplies(const void *left, const void *right)
{
	const struct spe_supply *a = left, *b = right;

	if (a->weight.count != b->weight.count)
		return COMPARE(b->weight.count, a->weight.count);
	if (a->value != b->value || a->stated != b->stated)
		return a->stated != b->stated ? COMPARE(b->stated, a->stated)
					      : COMPARE(a->value, b->value);
	return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

enum tw_status spe_print_sources(struct spe_report *report)
{
	static const struct table_column columns[] = {
		SPE_WEIGHT_COLUMNS,
		{ "data_source", "value", true },
		{ .heading = "source" },
		{ .key = "source" },
		{ 0 },
	};
	ARRAY(struct spe_supply) rows = { 0 };
	bool any_stated = false, any_named = false;
	uint64_t total = 0;
	struct table_writer table;

	if (!ARRAY_RESERVE(&rows, report->samples->supplies.count))
		return TW_ENOMEM;
	ARRAY_FOR(supply, &report->samples->supplies) {
		rows.items[rows.count++] = *supply;
		total += supply->weight.count;
		any_stated |= supply->stated;
		any_named |= supply->name != NULL;
	}
	ARRAY_SORT(&rows, compare_supplies);
	if (!any_stated)
		spe_title(report, "No load has a data source.");
	else
		spe_title(report, "Loads by data source%s",
			  any_named ? ""
				    : " (--reg MIDR=VALUE names the CPU, if the capture does not)");
	table_writer_begin(&table, report->report.out, report->report.format, "data_source",
			   columns);
	for (size_t i = 0; any_stated && i < report_shown(&report->report, rows.count); i++) {
		const struct spe_supply *row = &rows.items[i];

		spe_cell_weight(report, &table, row->weight, total);
		if (row->stated)
			cell_count(&table, row->value);
		else
			cell_blank(&table);
		cell_string(&table, row->stated ? row->name : "[not stated]");
		cell_string(&table, row->name);
	}
	table_writer_end(&table);
	spe_footer(report, rows.count);
	ARRAY_FREE(&rows);
	return TW_OK;
}
