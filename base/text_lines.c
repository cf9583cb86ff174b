#include "base/text_lines.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define DOS_END	 0x1a

static bool is_blank(uint8_t c)
{
	return c <= ' ' && (c == ' ' || c == '\t' || c == DOS_END || !c);
}

static struct text_line after(struct text_line line, size_t size)
{
	return (struct text_line){ line.text + size, line.size - size };
}

static struct text_line after_blanks(struct text_line line)
{
	while (line.size && is_blank(*line.text))
		line = after(line, 1);
	return line;
}

struct text_line next_line(struct reader *text)
{
	struct text_line line = { text->data + text->at, 0 };
	const size_t left = reader_left(text);

	while (line.size < left && line.text[line.size] != '\n' && line.text[line.size] != '\r')
		line.size++;
	text->at += line.size;
	if (reader_left(text) && reader_u8(text) == '\r')
		text->at += reader_left(text) && text->data[text->at] == '\n';
	if (line.size >= strlen(UTF8_BOM) && !memcmp(line.text, UTF8_BOM, strlen(UTF8_BOM)))
		line = after(line, strlen(UTF8_BOM));
	while (line.size && is_blank(line.text[line.size - 1]))
		line.size--;
	return after_blanks(line);
}

struct text_line next_word(struct text_line *line)
{
	struct text_line word = { line->text, 0 };

	while (word.size < line->size && !is_blank(word.text[word.size]))
		word.size++;
	*line = after_blanks(after(*line, word.size));
	return word;
}

bool next_hex(struct text_line *line, uint64_t *value)
{
	struct text_line word = next_word(line);
	uint64_t sum = 0;

	if (word.size > 2 && word.text[0] == '0' && (word.text[1] == 'x' || word.text[1] == 'X'))
		word = after(word, 2);
	for (size_t i = 0; i < word.size; i++) {
		int digit = digit_value(word.text[i]);

		if (digit < 0 || sum > UINT64_MAX >> 4)
			return false;
		sum = sum << 4 | (uint64_t)digit;
	}
	*value = sum;
	return word.size;
}
