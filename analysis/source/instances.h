/* DWARF's concrete instances of functions in a binary: those that stand alone, and inlined. */
#ifndef ANALYSIS_SOURCE_INSTANCES_H
#define ANALYSIS_SOURCE_INSTANCES_H

#include "analysis/source/lines.h"

#define NO_INSTANCE SIZE_MAX

struct source_position {
	const char *file; /* NULL: unknown */
	uint32_t line;
};

struct function_instance {
	const char *name; /* mangled, if the DWARF has that; or NULL */
	struct source_position declared;
	uint64_t entry;
	size_t caller; /* the index of the instance that it is inlined into, or NO_INSTANCE */
	struct source_position called; /* where in that */
};

struct instance_range {
	uint64_t start;
	uint64_t end;
	size_t instance;
};

/* Its strings live as long as the source_lines that it was read from. All zeros is an empty one. */
struct function_instances {
	ARRAY(struct function_instance) instances;
	ARRAY(struct instance_range) ranges; /* by start; the outer before the inner */
	/* For function_instances_at(): */
	size_t next_range;
	ARRAY(size_t) open_ranges;
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status function_instances_read(struct function_instances *instances,
						  struct source_lines *lines,
						  const struct tw_binary *binary);

/* The innermost instance at an address, or NULL. Addresses must be asked for in rising order. */
const struct function_instance *function_instances_at(struct function_instances *instances,
						      uint64_t address);

void function_instances_free(struct function_instances *instances);

#endif
