/* What the frames of a call stack are called. */
#ifndef ANALYSIS_CALLS_FUNCTIONS_H
#define ANALYSIS_CALLS_FUNCTIONS_H

#include "analysis/source/inline_stack.h"

#include <tracewalk/capture.h>

enum function_kind {
	FUNCTION_NAMED,
	FUNCTION_UNNAMED,    /* known only by the address at which it was entered */
	FUNCTION_UNREADABLE, /* all of a binary whose code is missing */
	FUNCTION_EXCEPTION,
	FUNCTION_GAP,	  /* whatever callers the trace does not show */
	FUNCTION_INLINED, /* all its copies in one binary */
};

struct function {
	const char *name;		/* any text */
	const struct tw_binary *binary; /* or NULL */
	uint64_t address;		/* of code: an ELF virtual address */
	uint64_t size; /* without a symbol: as far as the next, or the segment, ends it */
	enum function_kind kind;
	const struct function_instance *inlined; /* one of those copies */
	size_t frames;				 /* on the stack now */
	size_t outermost;			 /* 1 + the index of the first of those */
};

static inline bool function_has_code(const struct function *function)
{
	return function->kind == FUNCTION_NAMED || function->kind == FUNCTION_UNNAMED;
}

/* All zeros is an empty set. */
struct functions {
	ARRAY(struct function *) all;
	struct table places; /* to 1 + an index into all */
	struct source_lines lines;
	ARRAY(struct instance_range) inlined; /* from the addresses that were asked about */
	struct table inlined_numbers;
	const struct tw_binary *without_dwarf; /* the last that was met */
};

/* Each gives the same function for the same thing, or NULL if memory ran out. */
struct function *function_at(struct functions *functions, const struct tw_binary *binary,
			     uint64_t address);
struct function *function_of_unreadable(struct functions *functions,
					const struct tw_binary *binary);
struct function *function_of_exception(struct functions *functions, const struct tw_unit *unit,
				       uint16_t type);
struct function *function_of_inlined(struct functions *functions, const struct tw_binary *binary,
				     const struct function_instance *inlined);
struct function *function_of_gap(struct functions *functions);

/* function_instances_find(), remembered. The result lasts until the next call. NULL likewise. */
const struct instance_range *functions_instance_at(struct functions *functions,
						   const struct tw_binary *binary,
						   uint64_t address);

void functions_free(struct functions *functions);

#endif
