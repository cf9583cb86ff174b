/* Instructions by function, binary, line and address. */
#include "analysis/coverage/listing.h"
#include "analysis/source/demangle.h"
#include "formats/write/report/ranking.h"
#include "image/binary.h"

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
	{ 0 },
};
/* clang-format on */

static void print_weight(struct ranking *ranking, const struct ranking_row *row)
{
	cell_percent(&ranking->table, row->weight, ranking->total);
	cell_count(&ranking->table, row->weight);
}

/* Adds a row's weight to its group's row: that of its line if it has one, else of its function. */
static enum tw_status add_to_group(struct ranking *ranking, struct table *groups,
				   struct ranking_row row)
{
	uint64_t *number = row.group.file
				   ? table_put(groups, (uintptr_t)row.group.file, row.group.line)
				   : table_put(groups, (uintptr_t)row.group.symbol, 0);

	if (!number)
		return TW_ENOMEM;
	if (!*number) {
		TRY(ranking_add(ranking, row));
		*number = ranking->rows.count;
	}

	struct ranking_row *sum = &ranking->rows.items[*number - 1];

	sum->rank = sum->weight = add_saturating(sum->rank, row.weight);
	return TW_OK;
}

static enum tw_status fill_groups(struct ranking *ranking, const struct executed *executed,
				  struct table *groups, bool by_line)
{
	const struct tw_binary *binary = executed->counts->binary;
	struct source_line line = { 0 };

	ARRAY_FOR(instruction, &executed->instructions) {
		struct ranking_row row = { .weight = instruction->count, .binary = binary };

		if (by_line && instruction->address >= line.end)
			TRY(source_lines_find(&ranking->lines, binary, instruction->address,
					      &line));
		row.group.file = line.file;
		row.group.line = line.number;
		row.group.symbol =
			line.file ? NULL : tw_binary_symbol(binary, instruction->address);
		TRY(add_to_group(ranking, groups, row));
	}
	if (executed->unplaced)
		TRY(add_to_group(
			ranking, groups,
			(struct ranking_row){ .weight = executed->unplaced, .binary = binary }));
	return TW_OK;
}

static enum tw_status gather_groups(struct ranking *ranking, const struct executed *executed,
				    bool by_line)
{
	struct table groups = { 0 };
	enum tw_status status = fill_groups(ranking, executed, &groups, by_line);

	table_free(&groups);
	return status;
}

static enum tw_status gather_functions(struct ranking *ranking, const struct executed *executed)
{
	size_t first = ranking->rows.count;

	TRY(gather_groups(ranking, executed, false));
	for (size_t i = first; i < ranking->rows.count; i++) {
		struct ranking_row *row = &ranking->rows.items[i];

		if (row->group.symbol)
			row->group.entries = executed_entries(executed, row->group.symbol);
	}
	return TW_OK;
}

static enum tw_status print_function(struct ranking *ranking, const struct ranking_row *row)
{
	const struct tw_symbol *symbol = row->group.symbol;
	struct table_writer *table = &ranking->table;

	print_weight(ranking, row);
	if (symbol)
		cell_count(table, row->group.entries);
	else
		cell_blank(table);
	cell_binary(table, row->binary);
	if (symbol)
		cell_address(table, symbol->address);
	else
		cell_blank(table);
	cell_function(table, symbol);
	return TW_OK;
}

static enum tw_status gather_binary(struct ranking *ranking, const struct executed *executed)
{
	uint64_t total = instruction_total(executed->counts);

	return ranking_add(ranking, (struct ranking_row){ .rank = total,
							  .weight = total,
							  .binary = executed->counts->binary });
}

static enum tw_status print_binary(struct ranking *ranking, const struct ranking_row *row)
{
	const char *build_id = tw_binary_build_id(row->binary);

	print_weight(ranking, row);
	cell_string(&ranking->table, tw_binary_path(row->binary));
	cell_string(&ranking->table, *build_id ? build_id : NULL);
	return TW_OK;
}

static enum tw_status gather_lines(struct ranking *ranking, const struct executed *executed)
{
	return gather_groups(ranking, executed, true);
}

static enum tw_status print_line(struct ranking *ranking, const struct ranking_row *row)
{
	struct source_line line = { .file = row->group.file, .number = row->group.line };
	const struct tw_symbol *symbol = row->group.symbol;
	struct table_writer *table = &ranking->table;
	struct demangled room, shorter;
	const char *name = symbol ? demangle(symbol->name, &room) : NULL;
	const char *text = NULL;

	if (line.file && table->format == TABLE_TEXT)
		TRY(source_texts_line(&ranking->texts, line.file, line.number, &text));
	print_weight(ranking, row);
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

static enum tw_status gather_addresses(struct ranking *ranking, const struct executed *executed)
{
	ARRAY_FOR(instruction, &executed->instructions)
		TRY(ranking_add(ranking, (struct ranking_row){ .rank = instruction->count,
							       .weight = instruction->count,
							       .binary = executed->counts->binary,
							       .address = instruction->address,
							       .isa = instruction->isa }));
	ranking->total = add_saturating(ranking->total, executed->unplaced);
	return TW_OK;
}

static enum tw_status print_address(struct ranking *ranking, const struct ranking_row *row)
{
	struct instruction_text text;

	TRY(disassemble(ranking->scanner, row->binary, row->isa, row->address, &text));
	print_weight(ranking, row);
	cell_place(&ranking->table, &ranking->lines, row->binary, row->address);
	cell_string(&ranking->table, text.text);
	return TW_OK;
}

const struct ranking_type function_ranking = {
	"function", "functions", "instructions", function_columns, gather_functions, print_function,
};

const struct ranking_type binary_ranking = {
	"binary", "binaries", "instructions", binary_columns, gather_binary, print_binary,
};

const struct ranking_type line_ranking = {
	"line", "lines", "instructions", line_columns, gather_lines, print_line,
};

const struct ranking_type address_ranking = {
	"address", "addresses", "instructions", address_columns, gather_addresses, print_address,
};
