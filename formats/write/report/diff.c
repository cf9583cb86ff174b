#include "formats/write/report/diff.h"

#include "analysis/names.h"
#include "formats/write/report/cells.h"

#include <stdio.h>

/* clang-format off */
#define SIDES_COLUMNS(name, before, after) { name "_before", before, true }, { name "_after", after, true }
#define CHANGE_COLUMNS(name, title) \
	{ name "_change", title, true }, { .heading = "%", .flush_right = true }, \
	SIDES_COLUMNS(name, "before", "after")
#define WHERE_COLUMNS BINARY_COLUMNS("", "binary"), { "address", "address", true }, \
	LINE_COLUMNS("line"), FUNCTION_COLUMNS("", "function")

static const struct table_column instruction_columns[] = {
	CHANGE_COLUMNS("instructions", "instructions"),
	{ "taken_change", "taken", true },
	SIDES_COLUMNS("taken", NULL, NULL),
	{ "entries_change", "entries", true },
	SIDES_COLUMNS("entries", NULL, NULL),
	WHERE_COLUMNS,
	{ 0 },
};

static const struct table_column branch_columns[] = {
	CHANGE_COLUMNS("taken", "taken"),
	{ "not_taken_change", "not taken", true },
	SIDES_COLUMNS("not_taken", NULL, NULL),
	WHERE_COLUMNS,
	{ 0 },
};

static const struct table_column total_columns[] = {
	CHANGE_COLUMNS("instructions", NULL),
	{ .key = "taken_change" },
	SIDES_COLUMNS("taken", NULL, NULL),
	{ 0 },
};
/* clang-format on */

const char *diff_by_name(size_t by)
{
	static const char *const names[] = {
		[DIFF_BY_FUNCTION] = "function",
		[DIFF_BY_LINE] = "line",
		[DIFF_BY_BRANCH] = "branch",
	};

	return NAME_AT(names, by);
}

struct percentage {
	char text[32];
};

static const char *percent_change(uint64_t before, uint64_t after, struct percentage *room)
{
	if (!before)
		return after ? "from 0" : "0%";
	snprintf(room->text, sizeof(room->text), "%+.1f%%",
		 ((double)after - (double)before) / (double)before * 100);
	return room->text;
}

static void cell_sides(struct table_writer *table, uint64_t before, uint64_t after)
{
	cell_count(table, before);
	cell_count(table, after);
}

static void cell_main_change(struct table_writer *table, uint64_t before, uint64_t after)
{
	cell_change(table, before, after);
	cell_string(table, percent_change(before, after, &(struct percentage){ 0 }));
	cell_sides(table, before, after);
}

static void cell_other_change(struct table_writer *table, uint64_t before, uint64_t after)
{
	cell_change(table, before, after);
	cell_sides(table, before, after);
}

static void cell_instructions(struct table_writer *table,
			      const struct diff_counts sides[SIDE_COUNT])
{
	cell_main_change(table, sides[BEFORE].instructions, sides[AFTER].instructions);
	cell_other_change(table, sides[BEFORE].taken, sides[AFTER].taken);
}

static void print_row(struct table_writer *table, const struct diff_row *row, enum diff_by by)
{
	const struct diff_counts *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
	const struct tw_symbol *function =
		row->function ? &(struct tw_symbol){ .name = row->function } : NULL;

	if (by == DIFF_BY_BRANCH) {
		cell_main_change(table, before->taken, after->taken);
		cell_other_change(table, before->not_taken, after->not_taken);
	} else {
		cell_instructions(table, row->sides);
		if (by == DIFF_BY_FUNCTION && function)
			cell_other_change(table, before->entries, after->entries);
		else
			cell_blanks(table, 3);
	}
	cell_binary(table, row->binary);
	if (row->has_address)
		cell_address(table, row->address);
	else
		cell_blank(table);
	cell_line(table, &(struct source_line){ .file = row->file, .number = row->line });
	if (function || !row->file)
		cell_function(table, function);
	else
		cell_blanks(table, 3);
}

static void print_total(struct out *out, const char *what, uint64_t before, uint64_t after)
{
	struct grouped from, to;

	out_format(out, "%s: %s -> %s (%s)\n", what, group_digits(before, &from),
		   group_digits(after, &to),
		   percent_change(before, after, &(struct percentage){ 0 }));
}

static void print_footer(struct out *out, const struct diff *diff, enum diff_by by, size_t shown)
{
	const struct diff_counts *totals = diff->totals;

	if (!diff->rows.count)
		out_format(out, "No %s changed.\n", diff_by_name(by));
	if (shown < diff->rows.count)
		out_format(out, "\nShown: %zu of %zu changes; --limit 0 shows all.", shown,
			   diff->rows.count);
	out_char(out, '\n');
	print_total(out, "Instructions", totals[BEFORE].instructions, totals[AFTER].instructions);
	print_total(out, "Taken branches", totals[BEFORE].taken, totals[AFTER].taken);
}

void report_diff(const struct report *report, const struct diff *diff, enum diff_by by)
{
	size_t shown = report_shown(report, diff->rows.count);
	struct table_writer table;

	report_begin_table(report, &table, diff_by_name(by),
			   by == DIFF_BY_BRANCH ? branch_columns : instruction_columns);
	for (size_t i = 0; i < shown && !report->out->error; i++)
		print_row(&table, &diff->rows.items[i], by);
	table_writer_end(&table);
	if (report->format == TABLE_TEXT)
		print_footer(report->out, diff, by, shown);
	if (report->format == TABLE_JSONL) {
		report_begin_table(report, &table, "total", total_columns);
		cell_instructions(&table, diff->totals);
		table_writer_end(&table);
	}
}
