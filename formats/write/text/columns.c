#include "formats/write/text/columns.h"

#include "formats/write/text/escape.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum {
	GUTTER = 2,
	MAX_COLUMN_WIDTH = 60, /* a wider cell pushes only its own row to the right */
};

void columns_add(struct columns *columns, const char *format, ...)
{
	size_t *width = &columns->widths[columns->cell_count++ % strlen(columns->layout)];
	va_list arguments;
	char *cell;

	va_start(arguments, format);
	int size = vasprintf(&cell, format, arguments);
	va_end(arguments);

	if (size < 0) {
		columns->cells.failed = true;
		return;
	}

	size_t cell_width = safe_width(cell);

	*width = MAX(*width, MIN(cell_width, MAX_COLUMN_WIDTH));
	bytes_put(&columns->cells, cell, strlen(cell) + 1);
	free(cell);
}

/* Spaces are owed until text follows them, so that no row ends in any. Returns the next row. */
static const char *print_row(struct out *out, const struct columns *columns, const char *cell)
{
	size_t owed = 0;

	for (size_t i = 0; columns->layout[i]; i++, cell += strlen(cell) + 1) {
		size_t width = safe_width(cell);
		size_t slack = columns->widths[i] - MIN(width, columns->widths[i]);
		size_t before = columns->layout[i] == 'r' ? slack : 0;

		if (!columns->widths[i])
			continue;
		owed += GUTTER + before;
		if (width) {
			out_padding(out, 0, owed);
			out_safe(out, cell);
			owed = 0;
		}
		owed += slack - before;
	}
	out_char(out, '\n');
	return cell;
}

void columns_print(struct out *out, struct columns *columns)
{
	const char *cell = (const char *)columns->cells.items;
	size_t rows = columns->cells.failed ? 0 : columns->cell_count / strlen(columns->layout);

	if (columns->cells.failed)
		out_fail(out, ENOMEM);
	while (rows--)
		cell = print_row(out, columns, cell);
	ARRAY_FREE(&columns->cells);
}
