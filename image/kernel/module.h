/*
 * A kernel module, or any other relocatable file: where its sections go, and its relocations.
 *
 * Its addresses are offsets from .text as the kernel lays it out, so code before that wraps below
 * 0. What the kernel frees once the module has started, and its data, lie well above the rest.
 */
#ifndef IMAGE_KERNEL_MODULE_H
#define IMAGE_KERNEL_MODULE_H

#include "image/symbols/elf_symbols.h"

enum {
	PLT_ENTRY_SIZE = 12
};

struct relocation {
	uint64_t offset; /* in the section that it changes */
	uint64_t addend;
	uint64_t address; /* of its symbol, if that has a section */
	const char *name; /* of its symbol */
	Elf_Scn *section; /* of its symbol; NULL if another file is to define that */
	uint32_t symbol;
	uint32_t type;
};

/* Goes through a file's sections of relocations. Any name will do: sh_info says whose they are. */
struct relocation_cursor {
	const struct code_file *file;
	struct symbol_table symbols;
	uint64_t room;
	Elf_Scn *own;
	Elf_Scn *target; /* the section that they change, with its header: */
	GElf_Shdr header;
	bool has_addends;
	ARRAY(struct relocation) list;
	bool failed; /* memory ran out */
};

struct relocation_cursor relocations_of(const struct code_file *file);
/* Moves to the next of those sections. False past the last, when it has freed the list. */
bool relocations_next(struct relocation_cursor *cursor);
/* Fills the list, in the order in which the kernel gives out entries of the PLT. */
void relocations_read(struct relocation_cursor *cursor);

/* Would the kernel let this branch use the PLT? */
bool relocation_may_use_plt(const struct relocation_cursor *cursor,
			    const struct relocation *relocation);

/* Gives every section its address, and notes the layout in the file. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status module_lay_out(struct code_file *file);

/* Does an address lie in the code that stays loaded? */
static inline bool module_keeps(const struct module_layout *layout, uint64_t address)
{
	return address - layout->start < layout->size;
}

/* Relocates the DWARF of a file that is wholly in memory. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status module_relocate_dwarf(Elf *elf);

#endif
