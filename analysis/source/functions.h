/* Whether DWARF tells where functions begin, from which a sample profile counts its lines. */
#ifndef ANALYSIS_SOURCE_FUNCTIONS_H
#define ANALYSIS_SOURCE_FUNCTIONS_H

#include "base/status.h"

#include <tracewalk/counts.h>

/*
 * Does it for some of the code that ran, and for all compiled code that has lines? It does not
 * after clang's -gline-tables-only, or without a .dwo file. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status source_declares_functions(const struct tw_binary_counts *counts,
						    bool *answer);

#endif
