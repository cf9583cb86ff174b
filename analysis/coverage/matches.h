/* The functions that a name stands for. */
#ifndef ANALYSIS_COVERAGE_MATCHES_H
#define ANALYSIS_COVERAGE_MATCHES_H

#include "analysis/coverage/listing.h"
#include "analysis/source/lines.h"

struct match {
	const struct executed *executed;
	const struct tw_symbol *symbol;
	uint64_t entries;
	uint64_t instructions;
	uint64_t highest_count;
	size_t serial;
};

struct matches {
	ARRAY(struct match) list;  /* the busiest first */
	size_t ran;		   /* so many of those ran at all */
	struct executed *binaries; /* each is made only if it is needed */
	size_t binary_count;
};

/*
 * The name is a symbol, or is demangled. Parameters and a template's arguments may be left out. It
 * covers clones such as name.cold. If none of those ran, it stands for the functions that ran it
 * inlined. Returns TW_OK, TW_END if there is none, or TW_ENOMEM. Free the matches either way.
 */
MUST_CHECK enum tw_status matches_find(struct matches *matches,
				       const struct tw_binary_counts *binaries, size_t count,
				       const char *name, struct source_lines *lines);

void matches_free(struct matches *matches);

#endif
