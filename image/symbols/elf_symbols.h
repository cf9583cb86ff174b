/* ELF symbol tables, and the functions that they name. */
#ifndef IMAGE_SYMBOLS_ELF_SYMBOLS_H
#define IMAGE_SYMBOLS_ELF_SYMBOLS_H

#include "image/code_file.h"
#include "image/symbols/symbols.h"

/* One symbol table of a file. All zeros is an empty one. */
struct symbol_table {
	Elf *elf;
	Elf_Data *data;
	Elf_Data *sections; /* SHT_SYMTAB_SHNDX: the indexes that a symbol has no room for */
	size_t names;	    /* the index of its string section */
};

/* The file's first table of a type: SHT_SYMTAB or SHT_DYNSYM. */
struct symbol_table symbol_table_of(const struct code_file *file, uint32_t type);

/* Reads an entry and returns its name, which is "" if it has none. NULL past the last. */
const char *symbol_table_get(const struct symbol_table *table, size_t index, GElf_Sym *symbol);

/* The section that an entry is defined in, with its header; or NULL. */
Elf_Scn *symbol_table_section(const struct symbol_table *table, size_t index, GElf_Shdr *header);

/* In a module, a symbol's value counts from its section. */
static inline uint64_t symbol_address(const struct code_file *file, const GElf_Sym *symbol,
				      const GElf_Shdr *section)
{
	return symbol->st_value + (file->header.e_type == ET_REL ? section->sh_addr : 0);
}

/* Is it a mapping symbol: $a, $t, $x or $d, which a dot and more may follow? Sets what it marks. */
bool parse_mark(const char *name, struct content_mark *mark);

/* Mapping symbols, sorted by address. All zeros is none. */
struct content_marks {
	struct content_mark *items;
	size_t count;
	size_t capacity;
};

/* Reads those of a file's code. False: no memory. */
MUST_CHECK bool marks_read(struct content_marks *marks, const struct code_file *file);

/* Each of these returns false if memory ran out. */

/* Offers the functions of a table, which may be a debug file's. */
MUST_CHECK bool symbols_offer_table(struct symbols *symbols, const struct code_file *file,
				    const struct symbol_table *table);

/* Offers the file's PLT stubs. */
MUST_CHECK bool symbols_offer_stubs(struct symbols *symbols, const struct code_file *file);

#endif
