/*
 * A sample profile, as clang and GCC read one: counts by source line, within each function that
 * stands alone and each that is inlined into it.
 */
#ifndef ANALYSIS_PROFILE_SAMPLE_PROFILE_H
#define ANALYSIS_PROFILE_SAMPLE_PROFILE_H

#include "analysis/source/producer.h"

struct call_target {
	const char *name;
	uint64_t count;
};

struct sample_function;

/* A line of a function, or one of the blocks that share a line. */
struct sample_site {
	uint32_t discriminator;
	uint16_t offset; /* from the line that declares the function, modulo 2^16 */
	bool has_code;	 /* otherwise only inlined functions are here */
	/* That of its commonest instruction, and at least the sum of its targets. */
	uint64_t count;
	ARRAY(struct call_target) targets;	 /* by falling count, then by name */
	ARRAY(struct sample_function *) inlined; /* by name */
};

struct sample_function {
	const char *name;
	struct sample_function *caller; /* that it is inlined into, or NULL */
	uint64_t total;			/* bytes of code run, with those of what is inlined */
	uint64_t entries;		/* if it stands alone: the head count */
	ARRAY(struct sample_site)
	sites; /* by offset and discriminator; with those that never ran */
};

/* All zeros is an empty one. */
struct sample_profile {
	ARRAY(struct sample_function *) roots;	   /* by falling total, then by name */
	ARRAY(struct sample_function *) functions; /* all of them */
	struct string_set names;
	struct compiler reader;	  /* that it is for */
	struct compiler producer; /* of the code that ran most */
	bool is_flow_sensitive;	  /* LLVM's other encoding of discriminators */
	bool has_declarations;	  /* some function that ran has the line that it begins at */
	bool lacks_declarations;  /* code is left out, because its unit has no such lines */
};

/* name is one of the profile's. NULL if memory ran out. */
struct sample_function *sample_function_new(struct sample_profile *profile, const char *name,
					    struct sample_function *caller);

/* Sorts it, adds up the targets of one name, and gives callers the totals of what they hold. */
void sample_profile_finish(struct sample_profile *profile);

void sample_profile_free(struct sample_profile *profile);

#endif
