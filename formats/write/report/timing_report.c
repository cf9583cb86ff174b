#include "formats/write/report/timing_report.h"

#include "formats/write/report/cells.h"
#include "formats/write/text/json.h"

/* clang-format off */
static const struct table_column columns[] = {
	{ "percent", "share", true },
	{ "self", "self", true },
	{ "total", "total", true },
	{ "calls", "calls", true },
	{ "shortest", "shortest", true },
	{ "median", "median", true },
	{ "longest", "longest", true },
	{ .key = "unit" },
	{ .key = "resolution" },
	BINARY_COLUMNS("", "binary"),
	INLINED_FUNCTION_COLUMNS,
	{ 0 },
};
/* clang-format on */

static uint64_t mean(uint64_t sum, uint64_t count)
{
	return (sum + count / 2) / count;
}

static void print_coarseness(const struct report *report, const struct timing *timing,
			     const char *unit)
{
	struct out *out = report->out;
	struct grouped rooms[4];

	if (report->format == TABLE_JSONL) {
		json_begin(out, "timing");
		json_name(out, "unit", unit);
		json_number(out, "total", timing->durations.now);
		json_number(out, "readings", timing->readings);
		json_number(out, "instructions", timing->measured);
		json_number(out, "widest", timing->widest);
		json_number(out, "unmeasured", timing->unmeasured);
		json_end(out);
	}
	if (report->format != TABLE_TEXT)
		return;
	out_format(out, "%s %s%s, by %s %s%s.\n", group_digits(timing->durations.now, &rooms[0]),
		   unit, timing->in_cycles ? "" : " on and off the CPU",
		   group_digits(timing->readings, &rooms[1]),
		   timing->in_cycles ? "cycle count" : "timestamp", plural(timing->readings));
	out_format(
		out,
		"On average they are %s %s and %s instructions apart, and at most %s instructions.\n"
		"Between two, instructions share evenly, so shorter calls are estimates.\n",
		group_digits(mean(timing->durations.now, timing->readings), &rooms[0]), unit,
		group_digits(mean(timing->measured, timing->readings), &rooms[1]),
		group_digits(timing->widest, &rooms[2]));
	if (timing->unmeasured)
		out_format(out, "Not measured: %s instruction%s.\n",
			   group_digits(timing->unmeasured, &rooms[0]), plural(timing->unmeasured));
	out_char(out, '\n');
}

static void print_function(struct table_writer *table, const struct function *function)
{
	cell_binary(table, function->binary);
	if (function->kind == FUNCTION_NAMED || function->inlined) {
		cell_inlined_function(table, tw_binary_symbol(function->binary, function->address),
				      function->inlined, function->address);
		return;
	}
	if (function_has_code(function))
		cell_address(table, function->address);
	else
		cell_blank(table);
	cell_string(table, function->name);
	cell_string(table, function->name);
	while (table->next != table->columns)
		cell_blank(table);
}

void report_timing(struct report *report, const struct timing *timing, enum tw_time_unit time_unit)
{
	const char *unit = timing->in_cycles		? "cycles"
			   : time_unit == TW_TIME_TICKS ? "ticks"
							: "nanoseconds";
	const struct durations *durations = &timing->durations;
	struct table_writer table;

	print_coarseness(report, timing, unit);
	report_begin_table(report, &table, "function_time", columns);
	for (size_t i = 0; i < report_shown(report, durations->rows.count); i++) {
		const struct function_durations *row = &durations->rows.items[i];
		const uint64_t of_calls[] = { row->shortest, row->median, row->longest };

		cell_percent(&table, row->self, durations->now);
		cell_count(&table, row->self);
		cell_count(&table, row->total);
		cell_count(&table, row->calls);
		for (size_t j = 0; j < ARRAY_SIZE(of_calls); j++)
			cell_count_if(&table, row->calls, of_calls[j]);
		cell_string(&table, unit);
		cell_count(&table, mean(durations->now, timing->readings));
		print_function(&table, row->function);
	}
	table_writer_end(&table);
	report_footer(report, durations->rows.count);
}
