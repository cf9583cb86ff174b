/* DWARF's concrete instances of functions in a binary: those that stand alone, and inlined. */
#ifndef ANALYSIS_SOURCE_INSTANCES_H
#define ANALYSIS_SOURCE_INSTANCES_H

#include "analysis/source/lines.h"

struct source_position {
	const char *file;	/* NULL: unknown. Equal paths are equal pointers */
	uint32_t line;		/* 0: unknown, or code that belongs to no one line */
	uint32_t discriminator; /* tells apart the blocks of one line; as the compiler wrote it */
};

struct code_range {
	uint64_t start;
	uint64_t end; /* exclusive */
};

/* It lives, with its strings, as long as the source_lines that it was found in. */
struct function_instance {
	const char *name;	  /* as in the source, without its scope; or NULL */
	const char *linkage_name; /* mangled. NULL in C, and for what GCC keeps within a unit */
	struct source_position declared;
	const struct function_instance *caller; /* that it is inlined into, or NULL */
	struct source_position called;		/* where in that */
	uint64_t entry;
	const struct code_range *ranges; /* with the code of what is inlined into it */
	size_t range_count;
};

/* The name that compilers know it by, or NULL. */
static inline const char *instance_name(const struct function_instance *instance)
{
	return instance->linkage_name ? instance->linkage_name : instance->name;
}

/* Code whose innermost instance is one and the same. */
struct instance_range {
	uint64_t start;
	uint64_t end;				  /* exclusive */
	const struct function_instance *instance; /* NULL if the DWARF tells of none */
};

/*
 * The innermost instance at an address, and how far from there it stays so. A compilation unit is
 * read when it is first asked about. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status function_instances_find(struct source_lines *lines,
						  const struct tw_binary *binary, uint64_t address,
						  struct instance_range *found);

typedef enum tw_status instance_visitor(void *context, const struct function_instance *instance);

/*
 * Visits all of a binary's instances, until a visit fails. Every unit that has an inline function
 * can describe the one copy that the linker kept. The description that is found comes first.
 */
MUST_CHECK enum tw_status function_instances_walk(struct source_lines *lines,
						  const struct tw_binary *binary,
						  instance_visitor *visit, void *context);

#endif
