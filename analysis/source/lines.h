/* Source lines, from the DWARF of binaries or of their separate debug files. */
#ifndef ANALYSIS_SOURCE_LINES_H
#define ANALYSIS_SOURCE_LINES_H

#include "analysis/source/paths.h"
#include "base/status.h"

#include <tracewalk/code.h>

/* Code of one line, in ELF virtual addresses. */
struct source_line {
	uint64_t start;
	uint64_t end;	  /* exclusive */
	const char *file; /* NULL if the code has no line; equal paths are equal pointers */
	uint32_t number;  /* from 1 */
	uint32_t discriminator;
};

struct debug_info;

/*
 * The lines of any number of binaries, which must outlive it. A compilation unit is read when it
 * is first asked about. All zeros is an empty one. It belongs to one thread.
 */
struct source_lines {
	struct table numbers; /* of a binary: 1 + its index */
	ARRAY(struct debug_info *) binaries;
	struct string_set paths;
};

/*
 * The line at an address, and how far from there it reaches. Where there is none, file is NULL and
 * end says where to ask again. Inlined code has the line of the inlined function. Damaged DWARF has
 * no lines. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status source_lines_find(struct source_lines *lines,
					    const struct tw_binary *binary, uint64_t address,
					    struct source_line *line);

typedef enum tw_status source_line_visitor(void *context, const struct source_line *line);

/* Visits all of a binary's lines in the order of their addresses, until a visit fails. */
MUST_CHECK enum tw_status source_lines_walk(struct source_lines *lines,
					    const struct tw_binary *binary,
					    source_line_visitor *visit, void *context);

void source_lines_free(struct source_lines *lines);

/* Has a binary debug information that can be read? */
bool source_has_dwarf(const struct tw_binary *binary);

#endif
