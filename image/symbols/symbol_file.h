/* What the providers share that read a text file with one symbol on each line. */
#ifndef IMAGE_SYMBOLS_SYMBOL_FILE_H
#define IMAGE_SYMBOLS_SYMBOL_FILE_H

#include "image/symbols/symbols.h"

/* Start with the path, and otherwise all zeros. Free the text with ARRAY_FREE. */
struct symbol_file {
	const char *path; /* for messages too */
	struct bytes text;
	/* Private: */
	size_t at;
	size_t line;
	size_t bad_lines;
	size_t first_bad_line;
};

/*
 * Reads it to its end, since a file in /proc has no size. Only a path that the user gave may be a
 * pipe. Returns TW_OK, TW_EIO, TW_ELIMIT or TW_ENOMEM.
 */
MUST_CHECK enum tw_status symbol_file_load(struct symbol_file *file, bool is_given,
					   struct tw_error *error);

/* Takes the next line that is neither empty nor a comment. False at the end. */
bool symbol_file_next(struct symbol_file *file, struct text_line *line);

/* Notes that the latest line is malformed. */
void symbol_file_reject(struct symbol_file *file);

/* Returns TW_EFORMAT if any was, and says that lines have this form. */
MUST_CHECK enum tw_status symbol_file_check(const struct symbol_file *file, const char *form,
					    struct tw_error *error);

#endif
