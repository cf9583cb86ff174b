/* Groups of cells that say where code is: briefly for people, and in full for programs. */
#ifndef FORMATS_WRITE_REPORT_CELLS_H
#define FORMATS_WRITE_REPORT_CELLS_H

#include "analysis/ranking/ranking.h"
#include "formats/write/text/table_writer.h"

/* Each list of columns is filled by the function below it. A prefix goes before each key. */
/* clang-format off */

#define BINARY_COLUMNS(prefix, title) { .heading = (title) }, { .key = prefix "binary" }
/* binary may be NULL. */
void cell_binary(struct table_writer *table, const struct tw_binary *binary);

#define FUNCTION_COLUMNS(prefix, title) \
	{ .heading = (title) }, { .key = prefix "function" }, { .key = prefix "symbol" }
/* The demangled name, with its parameters. symbol may be NULL. */
void cell_function(struct table_writer *table, const struct tw_symbol *symbol);
/* One cell, for where it begins. */
void cell_function_address(struct table_writer *table, const struct tw_symbol *symbol);

#define OFFSET_COLUMNS(prefix, title) \
	FUNCTION_COLUMNS(prefix, title), { .key = prefix "symbol_offset" }
/* The function that holds an address, and how far in. binary may be NULL. */
void cell_offset(struct table_writer *table, const struct tw_binary *binary, uint64_t address);

#define LINE_COLUMNS(title) { .heading = (title) }, { .key = "file" }, { .key = "line" }
/* line->file may be NULL. */
void cell_line(struct table_writer *table, const struct source_line *line);

#define PLACE_COLUMNS \
	BINARY_COLUMNS("", "binary"), { "address", "address", true }, LINE_COLUMNS("line"), \
	OFFSET_COLUMNS("", "function")
/* All that is known of an address. */
void cell_place(struct table_writer *table, struct source_lines *lines, const struct tw_binary *binary,
		 uint64_t address);

#define INLINED_FUNCTION_COLUMNS \
	{ .key = "address" }, FUNCTION_COLUMNS("", "function"), { .key = "inlined" }, \
	{ .key = "file" }, { .key = "line" }
/* The innermost function at an address and, if it is inlined, where it is declared. */
void cell_inlined_function(struct table_writer *table, const struct tw_symbol *symbol,
			   const struct function_instance *inlined, uint64_t address);

#define INLINED_NAME_COLUMNS { .heading = "inlined" }, { .key = "inlined_function" }
/* The name of the innermost inlined function at an address, if any. binary may be NULL. */
void cell_inlined_name(struct table_writer *table, struct source_lines *lines,
		       const struct tw_binary *binary, uint64_t address);

/* A list of columns for each enum rank_by that samples have. They follow those that are given. */
#define COLUMN_LIST(...) (const struct table_column[]){ __VA_ARGS__, { 0 } }
#define HOT_SPOT_COLUMNS(...) { \
	[RANK_BY_FUNCTION] = COLUMN_LIST(__VA_ARGS__, BINARY_COLUMNS("", "binary"), \
		{ .key = "address" }, FUNCTION_COLUMNS("", "function")), \
	[RANK_BY_BINARY] = COLUMN_LIST(__VA_ARGS__, BINARY_COLUMNS("", "binary")), \
	[RANK_BY_LINE] = COLUMN_LIST(__VA_ARGS__, BINARY_COLUMNS("", "binary"), \
		LINE_COLUMNS("line"), FUNCTION_COLUMNS("", "function")), \
	[RANK_BY_ADDRESS] = COLUMN_LIST(__VA_ARGS__, BINARY_COLUMNS("", "binary"), \
		{ "address", "address", true }, OFFSET_COLUMNS("", "function"), \
		INLINED_NAME_COLUMNS), \
	[RANK_BY_INLINED] = COLUMN_LIST(__VA_ARGS__, BINARY_COLUMNS("", "binary"), \
		INLINED_FUNCTION_COLUMNS) }
/* What holds a sampled address. binary may be NULL. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status cell_hot_spot(struct table_writer *table, struct source_lines *lines,
					enum rank_by by, const struct tw_binary *binary,
					uint64_t address);

/* clang-format on */

#endif
