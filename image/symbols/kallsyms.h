/* The kernel's symbols, as /proc/kallsyms or System.map lists them. */
#ifndef IMAGE_SYMBOLS_KALLSYMS_H
#define IMAGE_SYMBOLS_KALLSYMS_H

#include "image/pieces.h"
#include "image/symbols/symbol_file.h"

struct kernel_symbol {
	uint64_t address;
	struct text_line name;
	struct text_line module; /* without its brackets; empty for the kernel's own */
	uint8_t type;		 /* nm's letter */
};

bool kernel_symbol_is_function(const struct kernel_symbol *symbol);

/* All zeros is an empty one. */
struct kallsyms {
	struct symbol_file file;
	ARRAY(struct kernel_symbol) symbols; /* by address; of aliases, the best name is first */
};

/*
 * Reads the text of its file. Returns TW_OK, TW_ENOMEM or TW_EFORMAT, after which it has the
 * symbols of the lines that were sound.
 */
MUST_CHECK enum tw_status kallsyms_parse(struct kallsyms *kallsyms, struct tw_error *error);

/* The address of one of the kernel's own symbols. False if there is none. */
bool kallsyms_value(const struct kallsyms *kallsyms, const char *name, uint64_t *address);

/* The index of the first symbol at or above an address, or their count. */
size_t kallsyms_from(const struct kallsyms *kallsyms, uint64_t address);

/* Lists the functions that begin in an extent, at their addresses + shift. TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status kallsyms_list(const struct kallsyms *kallsyms, struct extent extent,
					uint64_t shift, struct symbol_list *list);

/* Forgets all but the kernel's own symbols. */
void kallsyms_drop_modules(struct kallsyms *kallsyms);

void kallsyms_free(struct kallsyms *kallsyms);

#endif
