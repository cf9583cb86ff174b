/* Inlined functions, as every output words them. */
#ifndef FORMATS_WRITE_TEXT_INLINED_H
#define FORMATS_WRITE_TEXT_INLINED_H

#include "analysis/source/inline_stack.h"
#include "formats/write/text/out.h"

/* What follows the name of one, as in perf. */
#define INLINED_MARK " (inlined)"

/*
 * "inner (inlined at a.h:5) in outer (inlined at a.c:12) in ", for the name of the function that
 * holds them to follow. Each does nothing unless the instance is inlined; it may be NULL.
 */
void out_inlined_calls(struct out *out, const struct function_instance *instance);

/* The keys inlined_function and inlined_calls. */
void json_inlined_calls(struct out *out, const struct function_instance *instance);

#endif
