/* Rows of a report, printed as aligned text, JSON Lines or CSV from one list of columns. */
#ifndef FORMATS_WRITE_TEXT_TABLE_WRITER_H
#define FORMATS_WRITE_TEXT_TABLE_WRITER_H

#include "formats/write/text/columns.h"

enum table_format {
	TABLE_TEXT,
	TABLE_JSONL,
	TABLE_CSV,
};

/* NULL past the last. */
const char *table_format_name(size_t format);

/* One with neither key nor heading ends a list. At most MAX_COLUMNS have a heading. */
struct table_column {
	const char *key;     /* in JSON Lines and CSV; NULL leaves it out of those */
	const char *heading; /* in text; NULL leaves it out of that */
	bool flush_right;
};

struct table_writer {
	struct out *out;
	enum table_format format;
	const char *kind; /* of each JSON line */
	const struct table_column *columns;
	const struct table_column *next;
	bool row_has_field;
	char layout[MAX_COLUMNS + 1];
	struct columns text;
};

/* Then give every cell of each row in turn, and end. Failures are the stream's to tell. */
void table_writer_begin(struct table_writer *table, struct out *out, enum table_format format,
			const char *kind, const struct table_column *columns);

/* An empty cell; in JSON its key is left out. Text drops a column whose cells are all empty. */
void cell_blank(struct table_writer *table);
void cell_blanks(struct table_writer *table, size_t count);
/* In text, its digits are grouped. */
void cell_count(struct table_writer *table, uint64_t count);
void cell_count_if(struct table_writer *table, bool is_known, uint64_t count);
/* after - before, which may be negative. */
void cell_change(struct table_writer *table, uint64_t before, uint64_t after);
/* In JSON and CSV, true or blank. It has no heading. */
void cell_flag(struct table_writer *table, bool flag);
/* A percentage. Blank if whole is 0. */
void cell_percent(struct table_writer *table, uint64_t part, uint64_t whole);
void cell_address(struct table_writer *table, uint64_t address);
/* Any bytes. NULL is blank. */
void cell_string(struct table_writer *table, const char *text);
PRINTF_LIKE(2) void cell_printf(struct table_writer *table, const char *format, ...);

void table_writer_end(struct table_writer *table);

struct grouped {
	char text[sizeof("18,446,744,073,709,551,615")];
};

/* "1,234,567", in room. */
const char *group_digits(uint64_t count, struct grouped *room);

#endif
