/* All of a binary's code with its counts, whether it ran or not, and the data among it. */
#ifndef ANALYSIS_COVERAGE_LISTING_H
#define ANALYSIS_COVERAGE_LISTING_H

#include "analysis/coverage/executed.h"

struct listing {
	struct executed executed;
};

struct listing_item {
	struct counted_instruction instruction; /* of data, only the address and size are set */
	bool is_data;
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status listing_init(struct listing *listing,
				       const struct tw_binary_counts *counts);
void listing_free(struct listing *listing);

/*
 * What begins at an address. It never reaches into an instruction that ran. Its size is 0 where the
 * binary has no bytes. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status listing_read(const struct listing *listing, uint64_t address,
				       struct listing_item *item);

#endif
