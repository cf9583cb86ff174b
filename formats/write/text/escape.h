/* Text from the input, printed so that it stays text. Any bytes are accepted. */
#ifndef FORMATS_WRITE_TEXT_ESCAPE_H
#define FORMATS_WRITE_TEXT_ESCAPE_H

#include "formats/write/text/out.h"

/*
 * For a terminal, or one line of a file. Control characters, those that turn the direction of
 * writing, and invalid UTF-8 become \xNN. Returns the number of characters printed.
 */
size_t out_safe(struct out *out, const char *text);

/*
 * A path that a program will open, as one line of a file. Only ASCII's control characters
 * become \xNN. On a terminal it is out_safe().
 */
void out_path(struct out *out, const char *path);

/* What out_safe() would return. */
size_t safe_width(const char *text);

/* A JSON string, with its quotes. Each byte of invalid UTF-8 becomes U+FFFD. */
void out_json_string(struct out *out, const char *text);

/*
 * A CSV field, as safe as out_safe(). An apostrophe goes before what a spreadsheet would compute.
 */
void out_csv_field(struct out *out, const char *text);

/* The text of an XML element, or of an attribute in double quotes. It is as safe as out_safe(). */
void out_markup(struct out *out, const char *text);

/* One word of a shell command, quoted if it needs it: as $'...' if it holds control characters. */
void out_shell_word(struct out *out, const char *text);

#endif
