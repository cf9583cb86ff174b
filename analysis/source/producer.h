/* Which compiler built some code, by its DWARF. */
#ifndef ANALYSIS_SOURCE_PRODUCER_H
#define ANALYSIS_SOURCE_PRODUCER_H

#include "analysis/source/lines.h"

enum compiler_family {
	COMPILER_UNKNOWN,
	COMPILER_LLVM,
	COMPILER_GCC,
};

struct compiler {
	enum compiler_family family;
	uint32_t version; /* GCC's major one, or 0 */
};

/* That of the unit that holds an address. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status producer_find(struct source_lines *lines, const struct tw_binary *binary,
					uint64_t address, struct compiler *producer);

#endif
