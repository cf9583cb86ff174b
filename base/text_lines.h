/* Lines and words of text that is in memory, however it was saved. Nothing is copied. */
#ifndef BASE_TEXT_LINES_H
#define BASE_TEXT_LINES_H

#include "base/reader.h"

/* A line, or a part of one. It does not end in a NUL. */
struct text_line {
	const uint8_t *text;
	size_t size;
};

static inline struct text_line line_of_string(const char *string)
{
	return (struct text_line){ (const uint8_t *)string, strlen(string) };
}

static inline bool lines_equal(struct text_line a, struct text_line b)
{
	return a.size == b.size && (!a.size || !memcmp(a.text, b.text, a.size));
}

/* Of a hex digit; -1 for any other character. */
static inline int digit_value(uint8_t c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Takes a line, however it ends, and trims it. Files that are joined can each bring a BOM. */
struct text_line next_line(struct reader *text);

/* Takes a word off the front of a trimmed line, and the blanks after it. */
struct text_line next_word(struct text_line *line);

/* The same for a hex number of up to 64 bits, with or without 0x. False if the word is none. */
bool next_hex(struct text_line *line, uint64_t *value);

#endif
