#include "formats/report/cells.h"

#include "formats/source/demangle.h"
#include "formats/text/names.h"

#include <errno.h>
#include <inttypes.h>

void sheet_binary(struct sheet *sheet, const struct tw_binary *binary)
{
	sheet_string(sheet, binary ? binary_short_name(binary) : NULL);
	sheet_string(sheet, binary ? tw_binary_path(binary) : NULL);
}

void sheet_function(struct sheet *sheet, const struct tw_symbol *symbol)
{
	struct demangled room, shorter;
	const char *name = symbol ? demangle(symbol->name, &room) : NULL;

	sheet_string(sheet, name ? abridge(name, &shorter) : "[no symbol]");
	sheet_string(sheet, name);
	sheet_string(sheet, symbol ? symbol->name : NULL);
}

void sheet_offset(struct sheet *sheet, const struct tw_binary *binary, uint64_t address)
{
	const struct tw_symbol *symbol = binary ? tw_binary_symbol(binary, address) : NULL;
	struct demangled room;

	if (!symbol) {
		if (binary)
			sheet_printf(sheet, "[0x%" PRIx64 "]", address);
		else
			sheet_string(sheet, "[no code]");
		sheet_blank(sheet);
		sheet_blank(sheet);
		sheet_blank(sheet);
		return;
	}

	const char *brief = abridge(demangle_briefly(symbol->name, &room), &room);

	if (address == symbol->address)
		sheet_string(sheet, brief);
	else
		sheet_printf(sheet, "%s+0x%" PRIx64, brief, address - symbol->address);
	sheet_string(sheet, demangle(symbol->name, &room));
	sheet_string(sheet, symbol->name);
	sheet_count(sheet, address - symbol->address);
}

void sheet_line(struct sheet *sheet, const struct source_line *line)
{
	if (line->file) {
		sheet_printf(sheet, "%s:%" PRIu32, basename(line->file), line->number);
		sheet_string(sheet, line->file);
		sheet_count(sheet, line->number);
	} else {
		sheet_blank(sheet);
		sheet_blank(sheet);
		sheet_blank(sheet);
	}
}

void sheet_place(struct sheet *sheet, struct source_lines *lines, const struct tw_binary *binary,
		 uint64_t address)
{
	struct source_line line = { 0 };

	if (source_lines_find(lines, binary, address, &line) != TW_OK)
		out_fail(sheet->out, ENOMEM);
	sheet_binary(sheet, binary);
	sheet_address(sheet, address);
	sheet_line(sheet, &line);
	sheet_offset(sheet, binary, address);
}
