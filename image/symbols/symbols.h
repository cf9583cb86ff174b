/*
 * The names of a binary's functions. Each other file in this folder is a provider. Those that read
 * ELF offer candidates when a name is first wanted. The others fill a list, which a reader hands to
 * binary_add_symbols(), and which counts only if there is no full ELF symbol table.
 */
#ifndef IMAGE_SYMBOLS_SYMBOLS_H
#define IMAGE_SYMBOLS_SYMBOLS_H

#include "base/array.h"
#include "base/status.h"
#include "base/text_lines.h"

#include <tracewalk/code.h>

struct listed_symbol {
	uint64_t address;
	uint64_t size;
	size_t name; /* an offset into names */
};

/* Functions in any order, with copies of their names. All zeros is none. */
struct symbol_list {
	ARRAY(struct listed_symbol) symbols;
	struct bytes names;
	/* Address - file offset. A binary whose file is not at hand goes by its offsets. */
	uint64_t file_shift;
};

/* One without a name is left out. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status symbol_list_add(struct symbol_list *list, struct text_line name,
					  uint64_t address, uint64_t size);

static inline const char *symbol_list_name(const struct symbol_list *list,
					   const struct listed_symbol *symbol)
{
	return (const char *)list->names.items + symbol->name;
}

void symbol_list_free(struct symbol_list *list);

struct symbol_candidate {
	struct tw_symbol symbol;
	uint64_t section_end; /* one with no size runs at most to here */
	unsigned merit;	      /* among aliases, the highest is shown */
};

/* All zeros is none. Whatever holds the candidates' names must outlive it. */
struct symbols {
	ARRAY(struct symbol_candidate) candidates;
	ARRAY(struct tw_symbol) functions; /* once chosen: sorted by address, one name for each */
	ARRAY(char *) made_names;	   /* which it frees */
};

/* Offers all of a list, at its addresses less shift. False: no memory. */
MUST_CHECK bool symbols_offer_list(struct symbols *symbols, const struct symbol_list *list,
				   uint64_t shift);

/* Turns the candidates into functions. False: no memory. */
MUST_CHECK bool symbols_choose(struct symbols *symbols);

const struct tw_symbol *symbols_find(const struct symbols *symbols, uint64_t address);

void symbols_free(struct symbols *symbols);

#endif
