#include "formats/write/report/cells.h"

#include "analysis/names.h"
#include "formats/write/text/inlined.h"

#include <errno.h>
#include <inttypes.h>

void cell_binary(struct table_writer *table, const struct tw_binary *binary)
{
	cell_string(table, binary ? binary_short_name(binary) : NULL);
	cell_string(table, binary ? tw_binary_path(binary) : NULL);
}

void cell_function(struct table_writer *table, const struct tw_symbol *symbol)
{
	struct demangled room, shorter;
	const char *name = symbol ? demangle(symbol->name, &room) : NULL;

	cell_string(table, name ? abridge(name, &shorter) : "[no symbol]");
	cell_string(table, name);
	cell_string(table, symbol ? symbol->name : NULL);
}

void cell_function_address(struct table_writer *table, const struct tw_symbol *symbol)
{
	if (symbol)
		cell_address(table, symbol->address);
	else
		cell_blank(table);
}

void cell_offset(struct table_writer *table, const struct tw_binary *binary, uint64_t address)
{
	const struct tw_symbol *symbol = binary ? tw_binary_symbol(binary, address) : NULL;
	struct demangled room;

	if (!symbol) {
		if (binary)
			cell_printf(table, "[0x%" PRIx64 "]", address);
		else
			cell_string(table, "[no code]");
		cell_blanks(table, 3);
		return;
	}

	const char *brief = abridge(demangle_briefly(symbol->name, &room), &room);

	if (address == symbol->address)
		cell_string(table, brief);
	else
		cell_printf(table, "%s+0x%" PRIx64, brief, address - symbol->address);
	cell_string(table, demangle(symbol->name, &room));
	cell_string(table, symbol->name);
	cell_count(table, address - symbol->address);
}

void cell_line(struct table_writer *table, const struct source_line *line)
{
	if (line->file) {
		cell_printf(table, "%s:%" PRIu32, basename(line->file), line->number);
		cell_string(table, line->file);
		cell_count(table, line->number);
	} else {
		cell_blanks(table, 3);
	}
}

void cell_place(struct table_writer *table, struct source_lines *lines,
		const struct tw_binary *binary, uint64_t address)
{
	struct source_line line = { 0 };

	if (source_lines_find(lines, binary, address, &line) != TW_OK)
		out_fail(table->out, ENOMEM);
	cell_binary(table, binary);
	cell_address(table, address);
	cell_line(table, &line);
	cell_offset(table, binary, address);
}

void cell_inlined_function(struct table_writer *table, const struct tw_symbol *symbol,
			   const struct function_instance *inlined, uint64_t address)
{
	struct demangled room, shorter;

	if (inlined) {
		const char *name = instance_full_name(inlined, &room);

		cell_address(table, address);
		cell_printf(table, "%s" INLINED_MARK, abridge(name, &shorter));
		cell_string(table, name);
		cell_string(table, instance_name(inlined));
	} else {
		cell_function_address(table, symbol);
		cell_function(table, symbol);
	}
	cell_flag(table, inlined);
	cell_string(table, inlined ? inlined->declared.file : NULL);
	if (inlined && inlined->declared.line)
		cell_count(table, inlined->declared.line);
	else
		cell_blank(table);
}

void cell_inlined_name(struct table_writer *table, struct source_lines *lines,
		       const struct tw_binary *binary, uint64_t address)
{
	const struct function_instance *inlined = NULL;
	struct demangled room;

	if (binary && inlined_function_at(lines, binary, address, &inlined) != TW_OK)
		out_fail(table->out, ENOMEM);
	cell_string(table, inlined ? abridge(instance_brief_name(inlined, &room), &room) : NULL);
	cell_string(table, inlined ? instance_full_name(inlined, &room) : NULL);
}

enum tw_status cell_hot_spot(struct table_writer *table, struct source_lines *lines,
			     enum rank_by by, const struct tw_binary *binary, uint64_t address)
{
	const struct tw_symbol *function = binary ? tw_binary_symbol(binary, address) : NULL;
	const struct function_instance *inlined = NULL;
	struct source_line line = { 0 };

	cell_binary(table, binary);
	if (by == RANK_BY_ADDRESS) {
		cell_address(table, address);
		cell_offset(table, binary, address);
		cell_inlined_name(table, lines, binary, address);
	} else if (by == RANK_BY_INLINED) {
		if (binary)
			TRY(inlined_function_at(lines, binary, address, &inlined));
		cell_inlined_function(table, function, inlined, address);
	} else if (by != RANK_BY_BINARY) {
		if (by == RANK_BY_LINE && binary)
			TRY(source_lines_find(lines, binary, address, &line));
		if (by == RANK_BY_LINE)
			cell_line(table, &line);
		else
			cell_function_address(table, function);
		cell_function(table, function);
	}
	return TW_OK;
}
