#include "formats/write/text/escape.h"

#include "base/utf8.h"

#include <unistd.h>

enum {
	ESCAPED_BYTE_WIDTH = 4
};

/* All but C0, DEL and C1; line separators and directional overrides; and directional isolates. */
static bool is_printable(uint32_t code)
{
	return code >= ' ' && !(code >= 0x7f && code <= 0x9f) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069) &&
	       code != NOT_UTF8;
}

/* As out_safe(), and puts escape before each character of special. */
static size_t out_escaped(struct out *out, const char *text, const char *special, char escape)
{
	size_t width = 0;

	while (*text) {
		struct character character = character_at(text);
		char *at = out_reserve(out, PUT_NUMBER_SIZE);

		if (is_printable(character.code)) {
			if (*special && strchr(special, *text))
				*at++ = escape;
			at = put_bytes(at, text, character.size);
			text += character.size;
			width++;
		} else {
			at = put_hex_digits(put_text(at, "\\x"), (uint8_t)*text++, 2);
			width += ESCAPED_BYTE_WIDTH;
		}
		out_commit(out, at);
	}
	return width;
}

size_t out_safe(struct out *out, const char *text)
{
	return out_escaped(out, text, "", 0);
}

void out_path(struct out *out, const char *path)
{
	if (!out->memory && isatty(out->fd)) {
		out_safe(out, path);
		return;
	}
	for (; *path; path++)
		if (is_printable((uint8_t)*path) || (uint8_t)*path >= 0x80)
			out_char(out, *path);
		else
			out_format(out, "\\x%02x", *path);
}

size_t safe_width(const char *text)
{
	size_t width = 0;

	while (*text) {
		struct character character = character_at(text);

		width += is_printable(character.code) ? 1 : ESCAPED_BYTE_WIDTH * character.size;
		text += character.size;
	}
	return width;
}

void out_markup(struct out *out, const char *text)
{
	while (*text) {
		struct character character = character_at(text);

		/* XML has no U+FFFE or U+FFFF. */
		if (!is_printable(character.code) || (character.code | 1) == 0xffff) {
			out_format(out, "\\x%02x", (uint8_t)*text++);
		} else if (strchr("&<>\"", *text)) {
			out_format(out, "&#%d;", *text++);
		} else {
			out_bytes(out, text, character.size);
			text += character.size;
		}
	}
}

void out_json_string(struct out *out, const char *text)
{
	out_char(out, '"');
	while (*text) {
		struct character character = character_at(text);
		char *at = out_reserve(out, PUT_NUMBER_SIZE);

		if (character.code == '"' || character.code == '\\')
			*at++ = '\\';
		if (is_printable(character.code))
			at = put_bytes(at, text, character.size);
		else if (character.code == NOT_UTF8)
			at = put_text(at, "\\ufffd");
		else
			at = put_hex_digits(put_text(at, "\\u"), character.code, 4);
		out_commit(out, at);
		text += character.size;
	}
	out_char(out, '"');
}

void out_csv_field(struct out *out, const char *text)
{
	bool quoted = strpbrk(text, ",;\"");
	char first = text[strspn(text, " ")];

	if (quoted)
		out_char(out, '"');
	if (first && strchr("=+-@", first))
		out_char(out, '\'');
	out_escaped(out, text, "\"", '"');
	if (quoted)
		out_char(out, '"');
}

static bool is_all_printable(const char *text)
{
	for (; *text; text += character_at(text).size)
		if (!is_printable(character_at(text).code))
			return false;
	return true;
}

void out_shell_word(struct out *out, const char *text)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				    "0123456789_-+=.,/:@%";

	if (*text && !text[strspn(text, plain)]) {
		out_text(out, text);
		return;
	}
	if (is_all_printable(text)) {
		out_char(out, '\'');
		for (; *text; text++)
			if (*text == '\'')
				out_text(out, "'\\''");
			else
				out_char(out, *text);
	} else {
		out_text(out, "$'");
		out_escaped(out, text, "'\\", '\\');
	}
	out_char(out, '\'');
}
