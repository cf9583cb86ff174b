/* Prints rankings. */
#include "analysis/instructions.h"
#include "analysis/source/demangle.h"
#include "analysis/source/text.h"
#include "formats/write/report/cells.h"
#include "formats/write/report/report.h"

struct ranking_writer {
	struct ranking ranking;
	struct table_writer table;
	struct source_lines lines;
	struct source_texts texts;
	struct scanner *scanner;
};

/* clang-format off */
#define WEIGHT_COLUMNS(name) { "percent", "share", true }, { name, name, true }

static const struct table_column function_columns[] = {
	WEIGHT_COLUMNS("instructions"),
	{ "entries", "entries", true },
	BINARY_COLUMNS("", "binary"),
	{ .key = "address" },
	FUNCTION_COLUMNS("", "function"),
	{ 0 },
};

static const struct table_column inlined_columns[] = {
	WEIGHT_COLUMNS("instructions"),
	{ "entries", "entries", true },
	BINARY_COLUMNS("", "binary"),
	INLINED_FUNCTION_COLUMNS,
	{ 0 },
};

static const struct table_column binary_columns[] = {
	WEIGHT_COLUMNS("instructions"),
	{ .key = "binary", .heading = "binary" },
	{ .key = "build_id" },
	{ 0 },
};

static const struct table_column line_columns[] = {
	WEIGHT_COLUMNS("instructions"),
	BINARY_COLUMNS("", "binary"),
	LINE_COLUMNS("line"),
	{ .heading = "source" },
	{ .key = "function" },
	{ .key = "symbol" },
	{ 0 },
};

static const struct table_column address_columns[] = {
	WEIGHT_COLUMNS("count"),
	PLACE_COLUMNS,
	{ .key = "text", .heading = "instruction" },
	INLINED_NAME_COLUMNS,
	{ 0 },
};

static const struct table_column branch_columns[] = {
	WEIGHT_COLUMNS("minority"),
	{ "taken", "taken", true },
	{ "not_taken", "not taken", true },
	PLACE_COLUMNS,
	INLINED_NAME_COLUMNS,
	{ 0 },
};

static const struct table_column target_columns[] = {
	{ "count", "calls", true },
	{ "percent_of_site", "of site", true },
	PLACE_COLUMNS,
	OFFSET_COLUMNS("to_", "target"),
	BINARY_COLUMNS("to_", "in"),
	{ .key = "to" },
	INLINED_NAME_COLUMNS,
	{ 0 },
};
/* clang-format on */

static void print_weight(struct ranking_writer *writer, const struct ranking_row *row)
{
	cell_percent(&writer->table, row->weight, writer->ranking.total);
	cell_count(&writer->table, row->weight);
}

static enum tw_status print_function(struct ranking_writer *writer, const struct ranking_row *row)
{
	const struct tw_symbol *symbol = row->group.symbol;
	struct table_writer *table = &writer->table;

	print_weight(writer, row);
	cell_count_if(table, symbol, row->group.entries);
	cell_binary(table, row->binary);
	if (table->columns == inlined_columns) {
		cell_inlined_function(table, symbol, row->group.inlined, row->address);
	} else {
		cell_function_address(table, symbol);
		cell_function(table, symbol);
	}
	return TW_OK;
}

static enum tw_status print_binary(struct ranking_writer *writer, const struct ranking_row *row)
{
	const char *build_id = tw_binary_build_id(row->binary);

	print_weight(writer, row);
	cell_string(&writer->table, tw_binary_path(row->binary));
	cell_string(&writer->table, *build_id ? build_id : NULL);
	return TW_OK;
}

static enum tw_status print_line(struct ranking_writer *writer, const struct ranking_row *row)
{
	struct source_line line = { .file = row->group.file, .number = row->group.line };
	const struct tw_symbol *symbol = row->group.symbol;
	struct table_writer *table = &writer->table;
	struct demangled room, shorter;
	const char *name = symbol ? demangle(symbol->name, &room) : NULL;
	const char *text = NULL;

	if (line.file && table->format == TABLE_TEXT)
		TRY(source_texts_line(&writer->texts, line.file, line.number, &text));
	print_weight(writer, row);
	cell_binary(table, row->binary);
	cell_line(table, &line);
	if (line.file)
		cell_string(table, text ? source_excerpt(text, &(struct excerpt){ 0 }) : NULL);
	else
		cell_printf(table, "[no line%s%s]", name ? ", in " : "",
			    name ? abridge(name, &shorter) : "");
	cell_string(table, name);
	cell_string(table, symbol ? symbol->name : NULL);
	return TW_OK;
}

static enum tw_status print_address(struct ranking_writer *writer, const struct ranking_row *row)
{
	struct instruction_text text;

	TRY(disassemble(writer->scanner, row->binary, row->isa, row->address, &text));
	print_weight(writer, row);
	cell_place(&writer->table, &writer->lines, row->binary, row->address);
	cell_string(&writer->table, text.text);
	cell_inlined_name(&writer->table, &writer->lines, row->binary, row->address);
	return TW_OK;
}

static enum tw_status print_branch(struct ranking_writer *writer, const struct ranking_row *row)
{
	struct table_writer *table = &writer->table;

	print_weight(writer, row);
	cell_count(table, row->outcomes.taken);
	cell_count(table, row->outcomes.not_taken);
	cell_place(table, &writer->lines, row->binary, row->address);
	cell_inlined_name(table, &writer->lines, row->binary, row->address);
	return TW_OK;
}

static enum tw_status print_target(struct ranking_writer *writer, const struct ranking_row *row)
{
	const struct tw_branch_count *edge = row->edge;
	struct table_writer *table = &writer->table;

	cell_count(table, row->weight);
	cell_percent(table, row->weight, row->rank);
	cell_place(table, &writer->lines, row->binary, row->address);
	cell_offset(table, edge->to_binary, edge->to);
	/* People are told the target's binary only where it is another. */
	cell_binary(table, table->format == TABLE_TEXT && edge->to_binary == row->binary
				   ? NULL
				   : edge->to_binary);
	if (edge->to_binary)
		cell_address(table, edge->to);
	else
		cell_blank(table);
	cell_inlined_name(table, &writer->lines, row->binary, row->address);
	return TW_OK;
}

/* clang-format off */
static const struct ranking_layout {
	const char *name;
	const char *rows_noun;	 /* what its rows are, in the plural */
	const char *weight_noun; /* and what it counts */
	const struct table_column *columns;
	enum tw_status (*print)(struct ranking_writer *writer, const struct ranking_row *row);
} layouts[] = {
	[RANK_BY_FUNCTION] = { "function", "functions", "instructions", function_columns,
			       print_function },
	[RANK_BY_BINARY] = { "binary", "binaries", "instructions", binary_columns, print_binary },
	[RANK_BY_LINE] = { "line", "lines", "instructions", line_columns, print_line },
	[RANK_BY_ADDRESS] = { "address", "addresses", "instructions", address_columns, print_address },
	[RANK_BY_BRANCH] = { "branch", "branches", "minority outcomes", branch_columns, print_branch },
	[RANK_BY_TARGET] = { "target", "targets", "indirect calls", target_columns, print_target },
	[RANK_BY_INLINED] = { "function", "functions", "instructions", inlined_columns,
			      print_function },
};
/* clang-format on */

const char *rank_by_name(size_t by)
{
	return by < ARRAY_SIZE(layouts) ? layouts[by].name : NULL;
}

static void print_footer(struct out *out, const struct ranking *ranking,
			 const struct ranking_layout *layout, size_t shown)
{
	struct grouped total, rows;

	if (!ranking->rows.count) {
		out_format(out, "No %s.\n", layout->weight_noun);
		return;
	}
	out_format(out, "\nTotal %s: %s.", layout->weight_noun,
		   group_digits(ranking->total, &total));
	if (shown < ranking->rows.count)
		out_format(out, " Shown: %zu of %s %s; --limit 0 shows all.", shown,
			   group_digits(ranking->rows.count, &rows), layout->rows_noun);
	out_char(out, '\n');
}

static enum tw_status print_rows(struct ranking_writer *writer, const struct report *report,
				 const struct ranking_layout *layout)
{
	size_t shown = report_shown(report, writer->ranking.rows.count);
	enum tw_status status = TW_OK;

	report_begin_table(report, &writer->table, layout->name, layout->columns);
	for (size_t i = 0; i < shown && status == TW_OK && !report->out->error; i++)
		status = layout->print(writer, &writer->ranking.rows.items[i]);
	table_writer_end(&writer->table);
	if (status == TW_OK && report->format == TABLE_TEXT)
		print_footer(report->out, &writer->ranking, layout, shown);
	return status;
}

enum tw_status report_ranking(const struct report *report, enum rank_by by)
{
	struct ranking_writer writer = { .scanner = scanner_new(TW_WALKER_FAST) };
	enum tw_status status = ranking_make(&writer.ranking, by, report->binaries,
					     report->binary_count, &writer.lines);

	if (status == TW_OK)
		status = writer.scanner ? print_rows(&writer, report, &layouts[by]) : TW_ENOMEM;
	ARRAY_FREE(&writer.ranking.rows);
	source_texts_free(&writer.texts);
	source_lines_free(&writer.lines);
	scanner_free(writer.scanner);
	return status;
}
