/* Code that is given as a picture of memory: plain bytes, Intel HEX or S-records. */
#ifndef IMAGE_IMAGE_FILE_H
#define IMAGE_IMAGE_FILE_H

#include "image/code_file.h"

/* Which bytes of a file lay where. */
struct image_place {
	uint64_t offset;
	uint64_t size; /* 0: the rest of the file */
	uint64_t address;
	bool has_address;
};

static inline struct image_place image_place_of(const struct tw_code_file *file)
{
	return (struct image_place){ .address = file->address, .has_address = file->has_address };
}

/*
 * Opens it and finds its segments. A file that does not show what lay at that place, such as other
 * text, is an error. It leaves the file for the caller to close.
 */
MUST_CHECK enum tw_status image_file_load(struct code_file *file, const char *path,
					  struct image_place place, struct tw_error *error);

/* Is it text, to which no address needs to be given? */
bool image_file_is_text(const char *path);

#endif
