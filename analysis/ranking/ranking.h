/* Counts of instructions and branches, summed up by one thing and sorted. */
#ifndef ANALYSIS_RANKING_RANKING_H
#define ANALYSIS_RANKING_RANKING_H

#include "analysis/source/inline_stack.h"

#include <tracewalk/counts.h>

/* Each names the member of struct ranking_row that it sets, and what the weight counts. */
enum rank_by {
	RANK_BY_FUNCTION, /* group; instructions */
	RANK_BY_BINARY,	  /* instructions */
	RANK_BY_LINE,	  /* group; instructions. Code without a line goes by its function */
	RANK_BY_ADDRESS,  /* address and isa; runs */
	RANK_BY_BRANCH,	  /* address and outcomes; the rarer outcome */
	RANK_BY_TARGET,	  /* address and edge; indirect calls. Those of one site rank as one */
	/* As by function, but inlined code has a row for its own, at its busiest instruction. */
	RANK_BY_INLINED,
};

struct ranking_row {
	uint64_t weight;
	uint64_t rank; /* the weight or, of a target, that of its whole call site */
	size_t serial; /* settles ties */
	const struct tw_binary *binary;
	uint64_t address;
	union {
		struct {
			const struct tw_symbol *symbol; /* or NULL */
			const char *file;		/* or NULL */
			uint32_t line;
			uint64_t entries;			 /* of a function */
			const struct function_instance *inlined; /* in place of a symbol; or NULL */
			uint64_t busiest; /* the weight at the row's address */
		} group;
		struct {
			uint64_t taken;
			uint64_t not_taken;
		} outcomes;
		enum tw_isa isa;
		const struct tw_branch_count *edge;
	};
};

struct ranking {
	ARRAY(struct ranking_row) rows; /* the highest rank first; free it with ARRAY_FREE */
	uint64_t total; /* of the weights, and of instructions whose code is not at hand */
};

/* The rows point into the counts and the lines. Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status ranking_make(struct ranking *ranking, enum rank_by by,
				       const struct tw_binary_counts *binaries, size_t count,
				       struct source_lines *lines);

/* How often a program counter was sampled. */
struct pc_samples {
	const struct tw_binary *binary; /* NULL if no code is known; address is then the PC */
	uint64_t address;
	uint64_t count;
};

/* The same, but not by branch or target. Each row has an address that was sampled. */
MUST_CHECK enum tw_status ranking_of_samples(struct ranking *ranking, enum rank_by by,
					     const struct pc_samples *pcs, size_t count,
					     struct source_lines *lines);

#endif
