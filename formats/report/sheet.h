/* Rows of a report, printed as aligned text, JSON Lines or CSV from one list of columns. */
#ifndef FORMATS_REPORT_SHEET_H
#define FORMATS_REPORT_SHEET_H

#include "formats/text/columns.h"

enum sheet_format {
	SHEET_TEXT,
	SHEET_JSONL,
	SHEET_CSV,
};

/* NULL past the last. */
const char *sheet_format_name(size_t format);

/* One with neither key nor heading ends a list. At most MAX_COLUMNS have a heading. */
struct sheet_column {
	const char *key;     /* in JSON Lines and CSV; NULL leaves it out of those */
	const char *heading; /* in text; NULL leaves it out of that */
	bool flush_right;
};

struct sheet {
	struct out *out;
	enum sheet_format format;
	const char *kind; /* of each JSON line */
	const struct sheet_column *columns;
	const struct sheet_column *next;
	bool row_has_field;
	char layout[MAX_COLUMNS + 1];
	struct columns text;
};

/* Then give every cell of each row in turn, and end. Failures are the stream's to tell. */
void sheet_begin(struct sheet *sheet, struct out *out, enum sheet_format format, const char *kind,
		 const struct sheet_column *columns);

/* An empty cell; in JSON its key is left out. Text drops a column whose cells are all empty. */
void sheet_blank(struct sheet *sheet);
/* In text, its digits are grouped. */
void sheet_count(struct sheet *sheet, uint64_t count);
/* A percentage. Blank if whole is 0. */
void sheet_percent(struct sheet *sheet, uint64_t part, uint64_t whole);
void sheet_address(struct sheet *sheet, uint64_t address);
/* Any bytes. NULL is blank. */
void sheet_string(struct sheet *sheet, const char *text);
PRINTF_LIKE(2) void sheet_printf(struct sheet *sheet, const char *format, ...);

void sheet_end(struct sheet *sheet);

struct grouped {
	char text[sizeof("18,446,744,073,709,551,615")];
};

/* "1,234,567", in room. */
const char *group_digits(uint64_t count, struct grouped *room);

#endif
