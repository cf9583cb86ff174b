/* Prints the sections on events and on hot spots. */
#include "analysis/spe/hot_spots.h"
#include "formats/write/report/cells.h"
#include "formats/write/report/spe_report.h"
#include "formats/write/text/spe_words.h"

struct named_event {
	uint32_t bit;
	const char *name;
	struct spe_weight weight;
};

struct hot_spot_writer {
	struct spe_report *report;
	struct spe_hot_spots hot;
	struct source_lines lines;
	struct table_writer table;
};

/* The events that happened, with perf's two that stand for kinds of record. Returns how many. */
static size_t list_events(const struct spe_samples *samples,
			  struct named_event events[SPE_EVENT_BITS])
{
	struct spe_weight totals[SPE_EVENT_BITS];
	const struct spe_event_words *words;
	size_t count = 0, kept = 0;

	spe_event_totals(samples, totals);
	events[count++] = (struct named_event){ SPE_ANY_RECORD, .name = "instructions" };
	events[count++] = (struct named_event){ SPE_MEMORY_RECORD, .name = "memory" };
	for (size_t i = 0; (words = spe_event_at(i)); i++)
		events[count++] = (struct named_event){ words->event, .name = words->name };
	for (size_t i = 0; i < count; i++) {
		events[kept] = events[i];
		events[kept].weight = totals[FIELD_SHIFT(events[i].bit)];
		kept += events[kept].weight.count != 0;
	}
	return kept;
}

enum tw_status spe_print_events(struct spe_report *report)
{
	static const struct table_column columns[] = { SPE_WEIGHT_COLUMNS,
						       { "name", "event", false },
						       { 0 } };
	struct named_event events[SPE_EVENT_BITS];
	size_t count = list_events(report->samples, events);
	struct grouped room;
	struct table_writer table;

	report_title(&report->report, "Events in %s record%s",
		     group_digits(report->samples->kept, &room), plural(report->samples->kept));
	report_begin_table(&report->report, &table, "event_total", columns);
	for (size_t i = 0; i < count; i++) {
		spe_cell_weight(report, &table, events[i].weight, report->samples->kept);
		cell_string(&table, events[i].name);
	}
	table_writer_end(&table);
	return TW_OK;
}

/* clang-format off */
static const struct table_column *const columns_by[] = HOT_SPOT_COLUMNS(
	{ .key = "event" }, SPE_WEIGHT_COLUMNS, { .heading = "command" }, { .key = "command" },
	{ .key = "commands" });
/* clang-format on */

static enum tw_status print_row(struct hot_spot_writer *writer, const struct named_event *event,
				const struct spe_hot_spot *row)
{
	struct table_writer *table = &writer->table;
	const char *command = row->command;

	cell_string(table, event->name);
	spe_cell_weight(writer->report, table, row->weight, event->weight.count);
	if (row->commands > 1)
		cell_printf(table, "%s +%zu", command, (size_t)row->commands - 1);
	else
		cell_string(table, command);
	cell_string(table, *command ? command : NULL);
	cell_count(table, row->commands);
	return cell_hot_spot(table, &writer->lines, writer->report->by, row->binary, row->address);
}

static void begin_table(struct hot_spot_writer *writer)
{
	const struct spe_report *report = writer->report;

	report_begin_table(&report->report, &writer->table, rank_by_name(report->by),
			   columns_by[report->by]);
}

/* In text each event has a table. Otherwise they share one, so that CSV has one heading. */
static enum tw_status print_event(struct hot_spot_writer *writer, const struct named_event *event)
{
	struct spe_report *report = writer->report;
	bool own_table = report->report.format == TABLE_TEXT;
	size_t count = spe_hot_spots_rank(&writer->hot, event->bit,
					  report_shown(&report->report, SIZE_MAX));
	size_t shown = report_shown(&report->report, count);
	enum tw_status status = TW_OK;
	struct grouped room;

	report_title(&report->report, "%s: %s record%s, by %s", event->name,
		     group_digits(event->weight.count, &room), plural(event->weight.count),
		     rank_by_name(report->by));
	if (own_table)
		begin_table(writer);
	for (size_t i = 0; i < shown && status == TW_OK && !report->report.out->error; i++)
		status = print_row(writer, event, &writer->hot.rows[i]);
	if (own_table)
		table_writer_end(&writer->table);
	report_footer(&report->report, count);
	return status;
}

enum tw_status spe_print_hot_spots(struct spe_report *report)
{
	struct hot_spot_writer writer = { .report = report };
	struct named_event events[SPE_EVENT_BITS];
	size_t count = list_events(report->samples, events);
	enum tw_status status =
		spe_hot_spots_init(&writer.hot, report->samples, report->by, &writer.lines);

	if (report->report.format != TABLE_TEXT)
		begin_table(&writer);
	for (size_t i = 0; i < count && status == TW_OK; i++)
		if (!report->events || report->events & events[i].bit)
			status = print_event(&writer, &events[i]);
	if (report->report.format != TABLE_TEXT)
		table_writer_end(&writer.table);
	source_lines_free(&writer.lines);
	spe_hot_spots_free(&writer.hot);
	return status;
}
