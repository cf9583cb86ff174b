#include "formats/report/sheet.h"

#include "formats/text/json.h"
#include "formats/text/names.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *sheet_format_name(size_t format)
{
	static const char *const names[] = {
		[SHEET_TEXT] = "text",
		[SHEET_JSONL] = "jsonl",
		[SHEET_CSV] = "csv",
	};

	return NAME_AT(names, format);
}

const char *group_digits(uint64_t count, struct grouped *room)
{
	char *at = room->text + sizeof(room->text);

	*--at = '\0';
	for (unsigned digits = 0; count || !digits; digits++, count /= 10) {
		if (digits && digits % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + count % 10);
	}
	return at;
}

static bool is_column(const struct sheet_column *column)
{
	return column->key || column->heading;
}

/* Prints what goes before a value. False if this format leaves the cell out. */
static bool open_cell(struct sheet *sheet, bool blank)
{
	const struct sheet_column *column = sheet->next;

	if (sheet->format == SHEET_TEXT)
		return column->heading;
	if (sheet->format == SHEET_JSONL && column == sheet->columns)
		json_begin(sheet->out, sheet->kind);
	if (!column->key)
		return false;
	if (sheet->format == SHEET_JSONL && !blank)
		json_key(sheet->out, column->key);
	if (sheet->format == SHEET_CSV && sheet->row_has_field)
		out_char(sheet->out, ',');
	sheet->row_has_field = true;
	return !blank;
}

static void close_cell(struct sheet *sheet)
{
	if (is_column(++sheet->next))
		return;
	sheet->next = sheet->columns;
	sheet->row_has_field = false;
	if (sheet->format == SHEET_JSONL)
		json_end(sheet->out);
	else if (sheet->format == SHEET_CSV)
		out_char(sheet->out, '\n');
}

void sheet_string(struct sheet *sheet, const char *text)
{
	if (open_cell(sheet, !text)) {
		if (sheet->format == SHEET_TEXT)
			columns_add(&sheet->text, "%s", text ? text : "");
		else if (sheet->format == SHEET_JSONL)
			out_json_string(sheet->out, text);
		else
			out_csv_field(sheet->out, text);
	}
	close_cell(sheet);
}

void sheet_blank(struct sheet *sheet)
{
	sheet_string(sheet, NULL);
}

void sheet_printf(struct sheet *sheet, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0) {
		out_fail(sheet->out, ENOMEM);
		text = NULL;
	}
	va_end(arguments);
	sheet_string(sheet, text);
	free(text);
}

void sheet_count(struct sheet *sheet, uint64_t count)
{
	struct grouped room;

	if (sheet->format == SHEET_TEXT) {
		sheet_string(sheet, group_digits(count, &room));
		return;
	}
	if (open_cell(sheet, false))
		out_decimal(sheet->out, count);
	close_cell(sheet);
}

/* Printed as whole numbers, so that no locale can turn the point into a comma. */
void sheet_percent(struct sheet *sheet, uint64_t part, uint64_t whole)
{
	if (!whole) {
		sheet_blank(sheet);
		return;
	}

	unsigned hundredths = (unsigned)((double)MIN(part, whole) / (double)whole * 10000 + 0.5);

	if (sheet->format == SHEET_TEXT) {
		sheet_printf(sheet, "%u.%02u%%", hundredths / 100, hundredths % 100);
		return;
	}
	if (open_cell(sheet, false))
		out_format(sheet->out, "%u.%02u", hundredths / 100, hundredths % 100);
	close_cell(sheet);
}

void sheet_address(struct sheet *sheet, uint64_t address)
{
	char text[PUT_NUMBER_SIZE];

	*put_0x(text, address) = '\0';
	sheet_string(sheet, text);
}

void sheet_begin(struct sheet *sheet, struct out *out, enum sheet_format format, const char *kind,
		 const struct sheet_column *columns)
{
	size_t shown = 0;

	*sheet = (struct sheet){ .out = out,
				 .format = format,
				 .kind = kind,
				 .columns = columns,
				 .next = columns,
				 .text.layout = sheet->layout };
	for (const struct sheet_column *column = columns; is_column(column); column++) {
		if (column->heading)
			sheet->layout[shown++] = column->flush_right ? 'r' : 'l';
		if (format == SHEET_CSV)
			sheet_string(sheet, column->key);
	}
}

/* The headings are made last, when it is known which columns have anything in them. */
void sheet_end(struct sheet *sheet)
{
	struct columns headings = { .layout = sheet->layout };
	size_t *widths = sheet->text.widths;

	if (!sheet->text.cell_count)
		return;
	memcpy(headings.widths, widths, sizeof(headings.widths));
	for (const struct sheet_column *column = sheet->columns; is_column(column); column++)
		if (column->heading)
			columns_add(&headings, "%s",
				    widths[headings.cell_count] ? column->heading : "");
	memcpy(widths, headings.widths, sizeof(headings.widths));
	columns_print(sheet->out, &headings);
	columns_print(sheet->out, &sheet->text);
}
