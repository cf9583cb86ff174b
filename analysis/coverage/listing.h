/* All of a binary's code with its counts, whether it ran or not, and the data among it. */
#ifndef ANALYSIS_COVERAGE_LISTING_H
#define ANALYSIS_COVERAGE_LISTING_H

#include "analysis/coverage/executed.h"

struct listing_item {
	struct counted_instruction instruction; /* of data, only the address and size are set */
	bool is_data;
};

/*
 * What begins at an address. It never reaches into an instruction that ran. Its size is 0 where the
 * binary has no bytes. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status listing_read(const struct executed *executed, uint64_t address,
				       struct listing_item *item);

/* Its disassembly or, of data, a directive. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status listing_text(const struct executed *executed,
				       const struct listing_item *item,
				       struct instruction_text *text);

/*
 * Puts the commonest edges from an address into top, in order. That has room for one more than are
 * wanted. Returns how many there are in all.
 */
size_t commonest_edges(const struct tw_binary_counts *counts, uint64_t from,
		       const struct tw_branch_count **top, size_t wanted);

#endif
