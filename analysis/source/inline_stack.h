/*
 * The inline stack of an address: the function whose code it is, and those that it is inlined into.
 *
 *	TRY(inline_stack_find(lines, binary, address, &stack));
 *	for (struct inline_frame frame = stack.innermost; frame.function;
 *	     frame = inline_frame_caller(frame))
 *		show(frame.function->name, frame.at.file, frame.at.line);
 */
#ifndef ANALYSIS_SOURCE_INLINE_STACK_H
#define ANALYSIS_SOURCE_INLINE_STACK_H

#include "analysis/source/demangle.h"
#include "analysis/source/instances.h"

struct inline_frame {
	const struct function_instance
		*function;	   /* its names and declaration; NULL past the last */
	struct source_position at; /* of the address, or of the inlined call */
};

struct inline_stack {
	/* Code can have a line and no function: assembly, or that of a missing .dwo file. */
	struct inline_frame innermost;
	uint64_t end; /* every address up to this one has the same stack */
};

/*
 * Addresses may be asked for in any order. Once their compilation unit is read, each takes a few
 * binary searches, whatever its depth. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status inline_stack_find(struct source_lines *lines,
					    const struct tw_binary *binary, uint64_t address,
					    struct inline_stack *stack);

static inline struct inline_frame inline_frame_caller(struct inline_frame frame)
{
	return (struct inline_frame){ frame.function->caller, frame.function->called };
}

/* The function that stands alone, at the bottom of the stack; or NULL. */
const struct function_instance *inline_stack_root(const struct inline_stack *stack);

static inline bool instance_is_inlined(const struct function_instance *instance)
{
	return instance && instance->caller;
}

/* The innermost inlined function at an address, or NULL. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status inlined_function_at(struct source_lines *lines,
					      const struct tw_binary *binary, uint64_t address,
					      const struct function_instance **inlined);

/* What the copies of an inlined function share: its name and declaration. a is odd. */
struct string_key inlined_function_key(const struct tw_binary *binary,
				       const struct function_instance *inlined);

/* Its name as demangle() and demangle_briefly() give a symbol's. */
const char *instance_full_name(const struct function_instance *instance, struct demangled *room);
const char *instance_brief_name(const struct function_instance *instance, struct demangled *room);

/* Without its scope and its template's arguments, for a line that holds many. */
const char *instance_short_name(const struct function_instance *instance, struct demangled *room);

#endif
