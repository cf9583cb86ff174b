#include "formats/write/report/record_report.h"

#include "analysis/names.h"
#include "formats/write/report/cells.h"

static void print_events(struct report *report, const struct record_summary *summary)
{
	static const struct table_column columns[] = { { "count", "count", true },
						       { "percent", "of samples", true },
						       { "name", "event", false },
						       { 0 } };
	static const char *const names[RECORD_EVENTS] = {
		[EVENT_PC_SAMPLE] = "pc-sample",       [EVENT_ASLEEP] = "asleep",
		[EVENT_PROHIBITED] = "prohibited",     [EVENT_EXCEPTION] = "exception",
		[EVENT_WRITE] = "stimulus-write",      [EVENT_WATCHPOINT] = "watchpoint",
		[EVENT_COUNTER_WRAP] = "counter-wrap", [EVENT_OVERFLOW] = "overflow",
	};
	const uint64_t *events = summary->events;
	struct table_writer table;

	report_title(report, "Events");
	report_begin_table(report, &table, "event_total", columns);
	for (enum record_event event = 0; event < RECORD_EVENTS; event++) {
		/* That none were lost is worth a row. */
		if (!events[event] && event != EVENT_OVERFLOW)
			continue;
		cell_count(&table, events[event]);
		cell_percent(&table, events[event],
			     event <= EVENT_PROHIBITED ? events[EVENT_PC_SAMPLE] : 0);
		cell_string(&table, names[event]);
	}
	table_writer_end(&table);
}

static const struct table_column *const hot_spot_columns[] =
	HOT_SPOT_COLUMNS({ "percent", "share", true }, { "count", "samples", true });

/* A share is of all samples, so those that found the core asleep count too. */
static enum tw_status print_hot_spots(struct report *report, const struct record_summary *summary,
				      enum rank_by by)
{
	struct source_lines lines = { 0 };
	struct table_writer table;
	struct ranking ranking;
	enum tw_status status =
		ranking_of_samples(&ranking, by, summary->pcs.items, summary->pcs.count, &lines);

	report_title(report, "PC samples, by %s", rank_by_name(by));
	report_begin_table(report, &table, "pc_samples", hot_spot_columns[by]);
	for (size_t i = 0; i < report_shown(report, ranking.rows.count) && status == TW_OK; i++) {
		const struct ranking_row *row = &ranking.rows.items[i];

		cell_percent(&table, row->weight, summary->events[EVENT_PC_SAMPLE]);
		cell_count(&table, row->weight);
		status = cell_hot_spot(&table, &lines, by, row->binary, row->address);
	}
	table_writer_end(&table);
	report_footer(report, ranking.rows.count);
	ARRAY_FREE(&ranking.rows);
	source_lines_free(&lines);
	return status;
}

static void print_exception(struct table_writer *table, const struct exception_total *row,
			    uint64_t ticks)
{
	const uint64_t times[] = { row->self, row->total, row->total / MAX(row->timed, 1),
				   row->least, row->most };
	char room[EXCEPTION_NAME_SIZE];

	cell_percent(table, row->self, row->timed ? ticks : 0);
	cell_count(table, row->count);
	cell_count(table, row->timed);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		cell_count_if(table, row->timed, times[i]);
	cell_count(table, row->number);
	cell_string(table, exception_number_name(row->number, room));
}

static void print_exceptions(struct report *report, const struct record_summary *summary)
{
	static const struct table_column columns[] = {
		{ "percent", "share", true },
		{ "count", "count", true },
		{ "timed", "timed", true },
		{ "self_ticks", "self", true },
		{ "ticks", "total", true },
		{ "mean_ticks", "mean", true },
		{ "least_ticks", "least", true },
		{ "most_ticks", "most", true },
		{ "type", "number", true },
		{ "name", "exception", false },
		{ 0 },
	};
	struct exception_total rows[EXCEPTION_NUMBERS];
	const size_t count = exceptions_rank(summary->exceptions, rows);
	struct table_writer table;
	struct grouped room;

	if (summary->ticks)
		report_title(report, "Exceptions, in %s ticks of local timestamps",
			     group_digits(summary->ticks, &room));
	else
		report_title(report, "Exceptions (for their times, turn on ITMTCR.TSENA)");
	report_begin_table(report, &table, "exception_total", columns);
	for (size_t i = 0; i < report_shown(report, count); i++)
		print_exception(&table, &rows[i], summary->ticks);
	table_writer_end(&table);
	report_footer(report, count);
}

enum tw_status record_report_print(struct report *report, const struct record_summary *summary,
				   enum report_section section, enum rank_by by)
{
	const bool all = section == SECTION_ALL;

	if (all || section == SECTION_EVENTS)
		print_events(report, summary);
	if (all ? summary->pcs.count != 0 : section == SECTION_HOT_SPOTS)
		TRY(print_hot_spots(report, summary, by));
	if (all ? summary->events[EVENT_EXCEPTION] != 0 : section == SECTION_EXCEPTIONS)
		print_exceptions(report, summary);
	return TW_OK;
}
