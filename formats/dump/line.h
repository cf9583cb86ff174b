/* What the lines of every layer share: their first columns or keys, and some values. */
#ifndef FORMATS_DUMP_LINE_H
#define FORMATS_DUMP_LINE_H

#include "formats/text/json.h"
#include "formats/text/labels.h"
#include "formats/text/names.h"

enum {
	RAW_ROW_BYTES = 16,
	PACKET_ROW_BYTES = 9, /* a 64-bit address; the few longer packets go on below */
	MAX_MEANING_SIZE = 512,
};

struct printer {
	struct out *out;
	struct labels sources;
	unsigned offset_digits;
	size_t buffer_width;
	size_t row_bytes; /* 0: there is no column of bytes */
};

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

/*
 * Prints the offset, the source, the first row of bytes and the kind. Returns room for
 * MAX_MEANING_SIZE bytes of meaning, which is to be committed before end_text_line().
 */
char *begin_text_line(struct printer *printer, const struct origin *origin, const uint8_t *bytes,
		      size_t size, const char *kind);

/* Ends the line without trailing spaces, and prints the bytes that did not fit on it. */
void end_text_line(struct printer *printer, char *at, const uint8_t *bytes, size_t size);

/* Prints the kind, the offset and the source. */
void begin_json_line(struct printer *printer, const struct origin *origin, const char *kind);

/* Bytes in hex, each followed by a space. */
char *put_spaced_bytes(char *at, const uint8_t *bytes, size_t size);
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

char *put_exception(char *at, const struct tw_unit *unit, uint64_t type);
void json_exception(struct out *out, const struct tw_unit *unit, uint64_t type);

#endif
