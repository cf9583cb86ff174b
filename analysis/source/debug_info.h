/* A binary's DWARF, opened, with an index from addresses to compilation units. */
#ifndef ANALYSIS_SOURCE_DEBUG_INFO_H
#define ANALYSIS_SOURCE_DEBUG_INFO_H

#include "analysis/source/instances.h"

#include <elfutils/libdw.h>

struct debug_unit {
	Dwarf_Die die;
	const char *folder; /* where it was compiled, or NULL */
	bool has_read_lines;
	bool has_read_instances;
	bool has_sought_declarations;
	bool has_declarations;
	ARRAY(struct source_line) lines; /* by address */
	ARRAY(struct function_instance) instances;
	ARRAY(struct code_range) code;		/* the ranges of those */
	ARRAY(struct instance_range) innermost; /* sorted, and apart */
};

struct unit_range {
	uint64_t start;
	uint64_t end;
	size_t unit;
};

struct dwarf_file {
	char *bytes;
	Elf *elf;
	Dwarf *dwarf;
	ARRAY(uint8_t *) unpacked; /* sections that were under zstd */
};

struct debug_info {
	const struct tw_binary *binary;
	struct dwarf_file own;
	Dwarf *dwarf;		      /* NULL if there is none */
	struct dwarf_file supplement; /* of dwz */
	ARRAY(struct debug_unit) units;
	ARRAY(struct unit_range) ranges; /* sorted, and apart */
	struct table wide_discriminators;
};

/* Opens it, the first time. NULL if memory ran out. */
struct debug_info *debug_info_of(struct source_lines *lines, const struct tw_binary *binary);

/* The unit that has an address, or NULL. *end is where that answer ceases to hold. */
struct debug_unit *debug_unit_at(const struct debug_info *info, uint64_t address, uint64_t *end);

/* The DIE whose children are a unit's functions: its own, or that of its .dwo file. */
Dwarf_Die debug_unit_scopes(const struct debug_info *info, struct debug_unit *unit);

/* Is this the address of code? Linkers leave the DWARF of what they discard at 0, or at -1. */
bool debug_info_is_live(const struct debug_info *info, uint64_t start);

#endif
