/*
 * The buffered stream that everything prints through. Errors are sticky, so a writer prints a whole
 * document and its caller checks once.
 *
 * A hot writer reserves room for a line, fills it with put_*(), and commits. The others use
 * out_*(). Text that comes from the input goes through escape.h or json.h.
 */
#ifndef FORMATS_WRITE_TEXT_OUT_H
#define FORMATS_WRITE_TEXT_OUT_H

#include "base/array.h"

enum {
	DECIMAL8_LIMIT = 100000000,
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

/* Not mempcpy(), which is a call even for a constant size in strict C11. */
static ALWAYS_INLINE char *put_bytes(char *at, const void *data, size_t size)
{
	memcpy(at, data, size);
	return at + size;
}

static ALWAYS_INLINE char *put_text(char *at, const char *text)
{
	return put_bytes(at, text, strlen(text));
}

/* Spaces up to column, if at has not passed it. */
static ALWAYS_INLINE char *put_padding(char *at, char *column)
{
	if (at >= column)
		return at;
	memset(at, ' ', (size_t)(column - at));
	return column;
}

/* All 16 hex digits at once: each nibble is spread to a byte, and those over 9 become letters. */
static ALWAYS_INLINE void store_hex16(char *at, uint64_t value)
{
	typedef uint8_t bytes8 __attribute__((vector_size(8)));
	typedef uint16_t pairs8 __attribute__((vector_size(16)));
	typedef int8_t digits16 __attribute__((vector_size(16)));

	pairs8 pairs = __builtin_convertvector((bytes8)htobe64(value), pairs8);
	digits16 digits = (digits16)((pairs >> 4) * htole16(1) | (pairs & 0xf) * htole16(1 << 8));

	digits += '0' + ((digits > 9) & ('a' - '0' - 10));
	memcpy(at, &digits, sizeof(digits));
}

static ALWAYS_INLINE unsigned hex_digits(uint64_t value)
{
	return (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
}

/* The low 1 to 16 digits of value. */
static ALWAYS_INLINE char *put_hex_digits(char *at, uint64_t value, unsigned digits)
{
	store_hex16(at, value << ((64 - 4 * digits) & 63));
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

/*
 * The eight decimal digits of a number under DECIMAL8_LIMIT, a byte each, the first one lowest.
 * Each step splits every part in two, dividing by 100 and then by 10 through their reciprocals.
 */
static ALWAYS_INLINE uint64_t decimal8(uint32_t value)
{
	uint64_t parts = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = parts * 10486 >> 20 & UINT64_C(0x0000007f0000007f);

	parts = high | (parts - 100 * high) << 16;
	high = parts * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	return high | (parts - 10 * high) << 8;
}

char *put_long_decimal(char *at, uint64_t value);

/* It does not branch on the number of digits, which no processor predicts. */
static ALWAYS_INLINE char *put_decimal(char *at, uint64_t value)
{
	if (UNLIKELY(value >= DECIMAL8_LIMIT))
		return put_long_decimal(at, value);

	uint64_t digits = decimal8((uint32_t)value);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | BIT(56)) / 8;

	store_le((uint8_t *)at, (digits + '0' * EACH_BYTE) >> 8 * zeros, sizeof(digits));
	return at + sizeof(digits) - zeros;
}

void out_long_bytes(struct out *out, const void *data, size_t size);

static ALWAYS_INLINE void out_bytes(struct out *out, const void *data, size_t size)
{
	if (LIKELY(size <= OUT_MAX_RESERVE))
		out_commit(out, put_bytes(out_reserve(out, size), data, size));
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

/* Two digits a byte. */
void out_hex_bytes(struct out *out, const uint8_t *bytes, size_t size);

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
