#include "formats/write/text/table_writer.h"

#include "analysis/names.h"
#include "formats/write/text/json.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *table_format_name(size_t format)
{
	static const char *const names[] = {
		[TABLE_TEXT] = "text",
		[TABLE_JSONL] = "jsonl",
		[TABLE_CSV] = "csv",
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

static bool is_column(const struct table_column *column)
{
	return column->key || column->heading;
}

/* Prints what goes before a value. False if this format leaves the cell out. */
static bool open_cell(struct table_writer *table, bool blank)
{
	const struct table_column *column = table->next;

	if (table->format == TABLE_TEXT)
		return column->heading;
	if (table->format == TABLE_JSONL && column == table->columns)
		json_begin(table->out, table->kind);
	if (!column->key)
		return false;
	if (table->format == TABLE_JSONL && !blank)
		json_key(table->out, column->key);
	if (table->format == TABLE_CSV && table->row_has_field)
		out_char(table->out, ',');
	table->row_has_field = true;
	return !blank;
}

static void close_cell(struct table_writer *table)
{
	if (is_column(++table->next))
		return;
	table->next = table->columns;
	table->row_has_field = false;
	if (table->format == TABLE_JSONL)
		json_end(table->out);
	else if (table->format == TABLE_CSV)
		out_char(table->out, '\n');
}

void cell_string(struct table_writer *table, const char *text)
{
	if (open_cell(table, !text)) {
		if (table->format == TABLE_TEXT)
			columns_add(&table->text, "%s", text ? text : "");
		else if (table->format == TABLE_JSONL)
			out_json_string(table->out, text);
		else
			out_csv_field(table->out, text);
	}
	close_cell(table);
}

void cell_blank(struct table_writer *table)
{
	cell_string(table, NULL);
}

void cell_blanks(struct table_writer *table, size_t count)
{
	while (count--)
		cell_blank(table);
}

void cell_count_if(struct table_writer *table, bool is_known, uint64_t count)
{
	if (is_known)
		cell_count(table, count);
	else
		cell_blank(table);
}

void cell_printf(struct table_writer *table, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0) {
		out_fail(table->out, ENOMEM);
		text = NULL;
	}
	va_end(arguments);
	cell_string(table, text);
	free(text);
}

void cell_count(struct table_writer *table, uint64_t count)
{
	struct grouped room;

	if (table->format == TABLE_TEXT) {
		cell_string(table, group_digits(count, &room));
		return;
	}
	if (open_cell(table, false))
		out_decimal(table->out, count);
	close_cell(table);
}

void cell_change(struct table_writer *table, uint64_t before, uint64_t after)
{
	uint64_t size = MAX(before, after) - MIN(before, after);
	const char *sign = after < before ? "-" : "";
	struct grouped room;

	if (table->format == TABLE_TEXT) {
		cell_printf(table, "%s%s", after > before ? "+" : sign, group_digits(size, &room));
		return;
	}
	if (open_cell(table, false)) {
		out_text(table->out, sign);
		out_decimal(table->out, size);
	}
	close_cell(table);
}

void cell_flag(struct table_writer *table, bool flag)
{
	if (open_cell(table, !flag))
		out_text(table->out, "true");
	close_cell(table);
}

/* Printed as whole numbers, so that no locale can turn the point into a comma. */
void cell_percent(struct table_writer *table, uint64_t part, uint64_t whole)
{
	if (!whole) {
		cell_blank(table);
		return;
	}

	unsigned hundredths = (unsigned)((double)MIN(part, whole) / (double)whole * 10000 + 0.5);

	if (table->format == TABLE_TEXT) {
		cell_printf(table, "%u.%02u%%", hundredths / 100, hundredths % 100);
		return;
	}
	if (open_cell(table, false))
		out_format(table->out, "%u.%02u", hundredths / 100, hundredths % 100);
	close_cell(table);
}

void cell_address(struct table_writer *table, uint64_t address)
{
	char text[PUT_NUMBER_SIZE];

	*put_0x(text, address) = '\0';
	cell_string(table, text);
}

void table_writer_begin(struct table_writer *table, struct out *out, enum table_format format,
			const char *kind, const struct table_column *columns)
{
	size_t shown = 0;

	*table = (struct table_writer){ .out = out,
					.format = format,
					.kind = kind,
					.columns = columns,
					.next = columns,
					.text.layout = table->layout };
	for (const struct table_column *column = columns; is_column(column); column++) {
		if (column->heading)
			table->layout[shown++] = column->flush_right ? 'r' : 'l';
		if (format == TABLE_CSV)
			cell_string(table, column->key);
	}
}

/* The headings are made last, when it is known which columns have anything in them. */
void table_writer_end(struct table_writer *table)
{
	struct columns headings = { .layout = table->layout };
	size_t *widths = table->text.widths;

	if (!table->text.cell_count)
		return;
	memcpy(headings.widths, widths, sizeof(headings.widths));
	for (const struct table_column *column = table->columns; is_column(column); column++)
		if (column->heading)
			columns_add(&headings, "%s",
				    widths[headings.cell_count] ? column->heading : "");
	memcpy(widths, headings.widths, sizeof(headings.widths));
	columns_print(table->out, &headings);
	columns_print(table->out, &table->text);
}
