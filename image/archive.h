/*
 * Android's APK files: zip archives whose libraries are stored whole, so that they can be mapped.
 */
#ifndef IMAGE_ARCHIVE_H
#define IMAGE_ARCHIVE_H

#include "base/text_lines.h"
#include "image/code_file.h"

bool is_archive(const struct code_file *file);

/* Narrows the bytes of a file to one member. path is for the error. */
MUST_CHECK enum tw_status archive_select(struct code_file *file, const char *path,
					 const char *member, struct tw_error *error);

struct archive_member {
	struct text_line name; /* it lies in the file */
	uint64_t offset;
};

/* The ELF file that is stored whole at an offset. False if there is none. */
bool archive_member_at(const struct code_file *file, uint64_t offset,
		       struct archive_member *member);

#endif
