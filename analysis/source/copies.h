/* The copies of functions in a binary, as its DWARF tells them: those that stand alone, and
 * inlined. */
#ifndef ANALYSIS_SOURCE_COPIES_H
#define ANALYSIS_SOURCE_COPIES_H

#include "analysis/source/lines.h"

#define NO_COPY SIZE_MAX

struct source_position {
	const char *file; /* NULL: unknown */
	uint32_t line;
};

struct function_copy {
	const char *name; /* mangled, if the DWARF has that; or NULL */
	struct source_position declared;
	uint64_t entry;
	size_t caller; /* the index of the copy that it is inlined into, or NO_COPY */
	struct source_position called; /* where in that */
};

struct copy_range {
	uint64_t start;
	uint64_t end;
	size_t copy;
};

/* Its strings live as long as the source_lines that it was read from. All zeros is an empty one. */
struct function_copies {
	ARRAY(struct function_copy) copies;
	ARRAY(struct copy_range) ranges; /* by start; the outer before the inner */
	/* For function_copies_at(): */
	size_t next_range;
	ARRAY(size_t) open_ranges;
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. Split DWARF (.dwo) is not read. */
MUST_CHECK enum tw_status function_copies_read(struct function_copies *copies,
					       struct source_lines *lines,
					       const struct tw_binary *binary);

/* The innermost copy at an address, or NULL. Addresses must be asked for in rising order. */
const struct function_copy *function_copies_at(struct function_copies *copies, uint64_t address);

void function_copies_free(struct function_copies *copies);

#endif
