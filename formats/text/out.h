/*
 * The buffered stream that everything prints through. Errors are sticky, so a writer prints a whole
 * document and its caller checks once.
 *
 * A hot writer reserves room for a line, fills it with put_*(), and commits. The others use
 * out_*(). Text that comes from the input goes through escape.h or json.h.
 */
#ifndef FORMATS_TEXT_OUT_H
#define FORMATS_TEXT_OUT_H

#include "base/array.h"

enum {
	OUT_BUFFER_SIZE = 64 * 1024,
	OUT_MAX_RESERVE = 1024,
	PUT_NUMBER_SIZE = 24, /* the room that any number needs; all of it may be written on */
};

struct out {
	char *at;
	struct bytes *memory; /* takes the text if not NULL; otherwise fd does */
	int fd;
	int error; /* errno of the first failure. What is printed after it is dropped */
	char buffer[OUT_BUFFER_SIZE];
};

void out_to_fd(struct out *out, int fd);
void out_to_memory(struct out *out, struct bytes *memory);

/* Passes on what is buffered. False if anything has failed. */
bool out_flush(struct out *out);

/* Fails the stream with an errno, unless it has failed already. */
static inline void out_fail(struct out *out, int error)
{
	if (!out->error)
		out->error = error;
}

/* Room for up to OUT_MAX_RESERVE bytes. It never fails. */
static ALWAYS_INLINE char *out_reserve(struct out *out, size_t size)
{
	if (UNLIKELY((size_t)(out->buffer + OUT_BUFFER_SIZE - out->at) < size))
		out_flush(out);
	return out->at;
}

/* Keeps what was put in the reserved room, up to end. */
static ALWAYS_INLINE void out_commit(struct out *out, char *end)
{
	out->at = end;
}

/* Each put_*() returns the end of what it wrote. */

static ALWAYS_INLINE char *put_text(char *at, const char *text)
{
	return mempcpy(at, text, strlen(text));
}

/* Spaces up to column, if at has not passed it. */
static ALWAYS_INLINE char *put_padding(char *at, char *column)
{
	if (at >= column)
		return at;
	memset(at, ' ', (size_t)(column - at));
	return column;
}

/* Eight hex digits at once: each nibble is spread to a byte, and those over 9 become letters. */
static ALWAYS_INLINE void store_hex8(char *at, uint32_t value)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t digits = value;

	digits = (digits | digits << 16) & UINT64_C(0x0000ffff0000ffff);
	digits = (digits | digits << 8) & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits | digits << 4) & 0x0f * ones;
	digits += '0' * ones + ((digits + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
	digits = htobe64(digits);
	memcpy(at, &digits, sizeof(digits));
}

static ALWAYS_INLINE unsigned hex_digits(uint64_t value)
{
	return (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
}

/* The low 1 to 16 digits of value. */
static ALWAYS_INLINE char *put_hex_digits(char *at, uint64_t value, unsigned digits)
{
	value <<= (64 - 4 * digits) & 63;
	store_hex8(at, (uint32_t)(value >> 32));
	if (digits > 8)
		store_hex8(at + 8, (uint32_t)value);
	return at + digits;
}

/* Lower-case, without prefix or leading zeros. */
static ALWAYS_INLINE char *put_hex(char *at, uint64_t value)
{
	return put_hex_digits(at, value, hex_digits(value));
}

static ALWAYS_INLINE char *put_0x(char *at, uint64_t value)
{
	return put_hex(put_text(at, "0x"), value);
}

char *put_long_decimal(char *at, uint64_t value);

static ALWAYS_INLINE char *put_decimal(char *at, uint64_t value)
{
	if (value > 9)
		return put_long_decimal(at, value);
	*at = (char)('0' + value);
	return at + 1;
}

void out_long_bytes(struct out *out, const void *data, size_t size);

static ALWAYS_INLINE void out_bytes(struct out *out, const void *data, size_t size)
{
	if (LIKELY(size <= OUT_MAX_RESERVE))
		out_commit(out, mempcpy(out_reserve(out, size), data, size));
	else
		out_long_bytes(out, data, size);
}

static ALWAYS_INLINE void out_text(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

static ALWAYS_INLINE void out_char(struct out *out, char character)
{
	out_bytes(out, &character, 1);
}

static inline void out_0x(struct out *out, uint64_t value)
{
	out_commit(out, put_0x(out_reserve(out, PUT_NUMBER_SIZE), value));
}

static inline void out_decimal(struct out *out, uint64_t value)
{
	out_commit(out, put_decimal(out_reserve(out, PUT_NUMBER_SIZE), value));
}

/* Fills a column of this width, of which some is used. */
void out_padding(struct out *out, size_t used, size_t width);

/* For lines that are few. */
PRINTF_LIKE(2) void out_format(struct out *out, const char *format, ...);

/* The ending of a regular noun that is counted. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
