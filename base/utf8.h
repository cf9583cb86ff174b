/* Text that may or may not be UTF-8, as a path is. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/bits.h"

#define UTF8_TAIL_MARK GENMASK(7, 6)
#define UTF8_TAIL_BITS GENMASK(5, 0)

enum {
	NOT_UTF8 = 0x110000 /* past the last code point */
};

struct character {
	uint32_t code;
	unsigned size;
};

/* The size of the sequence that a byte begins; 1 if it begins none. */
static inline unsigned announced_size(uint8_t byte)
{
	return byte < 0xc0 || byte >= 0xf8 ? 1 : 2U + (byte >= 0xe0) + (byte >= 0xf0);
}

/* A byte that begins no valid sequence is NOT_UTF8, of size 1. */
static inline struct character character_at(const char *text)
{
	static const uint32_t least_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const struct character invalid = { NOT_UTF8, 1 };
	const uint8_t *bytes = (const uint8_t *)text;

	if (bytes[0] < 0x80)
		return (struct character){ bytes[0], 1 };

	unsigned size = announced_size(bytes[0]);
	uint32_t code = bytes[0] & 0x7fU >> size;

	if (size == 1)
		return invalid;
	for (unsigned i = 1; i < size; i++) {
		if ((bytes[i] & UTF8_TAIL_MARK) != 0x80)
			return invalid;
		code = code << 6 | (uint32_t)FIELD_GET(UTF8_TAIL_BITS, bytes[i]);
	}
	if (code < least_code[size] || code >= NOT_UTF8 || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){ code, size };
}

static inline bool is_utf8(const char *text)
{
	for (; *text; text += character_at(text).size)
		if (character_at(text).code == NOT_UTF8)
			return false;
	return true;
}

#endif
