/* The inside of tw_counts, for all that adds to it: decoders, and readers of profiles. */
#ifndef ANALYSIS_COUNTS_COUNTS_H
#define ANALYSIS_COUNTS_COUNTS_H

#include "analysis/counts/count_table.h"
#include "decoder/core/losses.h"

struct tw_counts {
	ARRAY(struct count_part) sums; /* sorted, without repeats; each holds a reference */
	struct table identities;       /* a build ID or path to 1 + an index into sums */
	ARRAY(struct tw_binary_counts) results;
	struct tw_losses losses; /* of the latest input: whoever adds one empties and fills it */
	bool sampled;
};

/* Adds a table in. It can then only be freed. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status counts_merge(struct tw_counts *counts, struct count_table *table);

/* A table that borrows their sums, to be merged into others. Free them, and not it. */
struct count_table counts_as_table(struct tw_counts *counts);

/* As counts_merge(), for other counts. */
MUST_CHECK enum tw_status counts_move(struct tw_counts *counts, struct tw_counts *from);

/* About how much work it is to merge into them. */
size_t counts_weight(const struct tw_counts *counts);

/* Equal for two names of one binary. */
struct string_key identity_of(const struct tw_binary *binary);

/* Which of two names for one binary to keep: the one with code, then the first by path. */
bool is_better_name(const struct tw_binary *a, const struct tw_binary *b);

#endif
