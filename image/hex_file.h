/* Intel HEX and Motorola S-records: memory as lines of text, each with its address. */
#ifndef IMAGE_HEX_FILE_H
#define IMAGE_HEX_FILE_H

#include "image/code_file.h"

/* "Intel HEX" or "S-records" if the start of an open file is text with such a record; or NULL. */
const char *hex_file_kind(const struct code_file *file);

/* Replaces such a file's text by the bytes that it spells, with a segment for each region. */
MUST_CHECK enum tw_status hex_file_decode(struct code_file *file, const char *path,
					  struct tw_error *error);

#endif
