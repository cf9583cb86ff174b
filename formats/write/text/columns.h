/* A table for people: its cells are gathered, and then printed in aligned columns. */
#ifndef FORMATS_WRITE_TEXT_COLUMNS_H
#define FORMATS_WRITE_TEXT_COLUMNS_H

#include "formats/write/text/out.h"

enum {
	MAX_COLUMNS = 16
};

/* Set layout; the rest starts as zeros. */
struct columns {
	const char *layout; /* a letter a column: l for flush left, r for flush right */
	size_t widths[MAX_COLUMNS];
	size_t cell_count;
	struct bytes cells; /* strings, row after row */
};

/* Adds the next cell. It is escaped when it is printed, so it may quote the input. */
PRINTF_LIKE(2) void columns_add(struct columns *columns, const char *format, ...);

/* Prints the rows, indented, without the columns that are empty, and frees them. */
void columns_print(struct out *out, struct columns *columns);

#endif
