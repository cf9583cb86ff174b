/* What the lines of every layer share: their first columns or keys, and some values. */
#ifndef FORMATS_WRITE_DUMP_LINE_H
#define FORMATS_WRITE_DUMP_LINE_H

#include "analysis/names.h"
#include "formats/write/text/json.h"
#include "formats/write/text/labels.h"

enum {
	RAW_ROW_BYTES = 16,
	PACKET_ROW_BYTES = 9, /* a 64-bit address; the few longer packets go on below */
	MAX_MEANING_SIZE = 512,
	BYTE_WIDTH = 3,
	MAX_BLANKS = 64,
};

/* A few words that were put together once. Copying a fixed size needs no branches. */
struct short_text {
	char text[31];
	uint8_t size;
};

static ALWAYS_INLINE char *put_short_text(char *at, const struct short_text *text)
{
	memcpy(at, text, sizeof(*text));
	return at + text->size;
}

/* As put_padding(), without branches, for a column that is at most MAX_BLANKS away. */
static ALWAYS_INLINE char *put_blanks(char *at, char *column)
{
	memset(at, ' ', MAX_BLANKS);
	return MAX(at, column);
}

struct printer {
	struct out *out;
	struct labels sources;
	/* The latest line's source, if its columns fit in a short text: */
	const char *buffer;
	const struct tw_unit *unit;
	struct short_text source;
	unsigned offset_digits;
	size_t buffer_width;
	size_t row_bytes; /* 0: there is no column of bytes */
	/*
	 * It is raw trace, and neither an ELF file nor an AArch64 context has told the core's
	 * profile.
	 */
	bool may_be_m_profile;
};

/* The unit, unless it is not known what its types of exception mean. */
static inline const struct tw_unit *unit_if_known(const struct printer *printer,
						  const struct tw_unit *unit)
{
	return printer->may_be_m_profile && unit->protocol == TW_PROTOCOL_ETM4 && !unit->m_profile
		       ? NULL
		       : unit;
}

/* Where a line's item came from. */
struct origin {
	const struct tw_run *run;
	const struct tw_unit *unit; /* NULL for frames */
	uint64_t offset;
};

void printer_init(struct printer *printer, struct out *out, const struct tw_capture *capture,
		  size_t row_bytes);
void printer_free(struct printer *printer);

void print_heading(struct printer *printer);

/* The column of a kind of line. */
struct short_text kind_column(const char *kind);

/* Bytes in hex, each followed by a space. */
static ALWAYS_INLINE char *put_spaced_bytes(char *at, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		uint8_t byte = bytes[i];

		*at++ = digits[byte >> 4];
		*at++ = digits[byte & 0xf];
		*at++ = ' ';
	}
	return at;
}

/* For begin_line_fast(). Commits up to at, prints the source and returns new room. */
char *switch_text_source(struct printer *printer, char *at, struct origin origin);

/* begin_text_line() for the lines that come in millions, with the result of kind_column(). */
static ALWAYS_INLINE char *begin_line_fast(struct printer *printer, struct origin origin,
					   const uint8_t *bytes, size_t size,
					   const struct short_text *kind)
{
	size_t row = printer->row_bytes;
	char *at = out_reserve(printer->out, OUT_MAX_RESERVE);

	at = put_hex_digits(at, origin.offset, printer->offset_digits);
	if (LIKELY(origin.run->buffer == printer->buffer && origin.unit == printer->unit))
		at = put_short_text(at, &printer->source);
	else
		at = switch_text_source(printer, at, origin);
	if (row) {
		char *column = put_blanks(at, at + row * BYTE_WIDTH + 1);

		put_spaced_bytes(at, bytes, MIN(size, row));
		at = column;
	}
	return put_short_text(at, kind);
}

/*
 * Prints the offset, the source, the first row of bytes and the kind. Returns room for
 * MAX_MEANING_SIZE bytes of meaning, which is to be committed before end_text_line().
 */
char *begin_text_line(struct printer *printer, const struct origin *origin, const uint8_t *bytes,
		      size_t size, const char *kind);

/* Spaces that were flushed already stay; no line's meaning is preceded by a flush. */
static ALWAYS_INLINE void end_row(struct out *out, char *at)
{
	while (at > out->buffer && at[-1] == ' ')
		at--;
	out_commit(out, at);
	out_char(out, '\n');
}

/* For end_text_line(). */
void print_further_rows(struct printer *printer, const uint8_t *bytes, size_t size);

/* Ends the line without trailing spaces, and prints the bytes that did not fit on it. */
static ALWAYS_INLINE void end_text_line(struct printer *printer, char *at, const uint8_t *bytes,
					size_t size)
{
	end_row(printer->out, at);
	if (UNLIKELY(size > printer->row_bytes))
		print_further_rows(printer, bytes, size);
}

/* Prints the kind, the offset and the source. */
void begin_json_line(struct printer *printer, const struct origin *origin, const char *kind);

void json_bytes(struct out *out, const char *key, const uint8_t *bytes, size_t size);

/* A word and a value, followed by a space. */
static ALWAYS_INLINE char *put_named_number(char *at, const char *name, uint64_t value)
{
	return put_text(put_decimal(put_text(put_text(at, name), "="), value), " ");
}

static ALWAYS_INLINE char *put_named_hex(char *at, const char *name, uint64_t value)
{
	return put_text(put_0x(put_text(put_text(at, name), "="), value), " ");
}

char *put_context(char *at, const struct tw_context *context);
void json_context(struct out *out, const struct tw_context *context);

/* With a NULL unit, the type has no name. */
char *put_exception(char *at, const struct tw_unit *unit, uint64_t type);
void json_exception(struct out *out, const struct tw_unit *unit, uint64_t type);

#endif
