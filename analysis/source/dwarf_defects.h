/* Whether a tool that reads a binary's DWARF can make a right sample profile of its counts. */
#ifndef ANALYSIS_SOURCE_DWARF_DEFECTS_H
#define ANALYSIS_SOURCE_DWARF_DEFECTS_H

#include "analysis/source/lines.h"

#include <tracewalk/counts.h>

enum dwarf_defect {
	DWARF_IS_USABLE,
	/*
	 * A sample profile counts lines from where functions are declared. That is missing after
	 * clang's -gline-tables-only, or without a .dwo file.
	 */
	DWARF_LACKS_DECLARATIONS,
	DWARF_OVERLAPS_LIVE_CODE, /* a function that the linker discarded lies over code that ran */
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status find_dwarf_defect(const struct tw_binary_counts *counts,
					    enum dwarf_defect *defect);

/*
 * For an address whose line has been looked up: false if its unit has the first defect, or a line
 * table that cannot be read. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status unit_has_declarations(struct source_lines *lines,
						const struct tw_binary *binary, uint64_t address,
						bool *answer);

#endif
