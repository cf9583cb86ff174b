/* Making the instructions of an ELF file those that a core fetched. The file is not written to. */
#ifndef IMAGE_PATCH_H
#define IMAGE_PATCH_H

#include "image/code_file.h"

bool needs_patching(const struct code_file *file);

/* Swaps BE32 instructions and links the branches of a module. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status patch_code(struct code_file *file);

#endif
