/* What sample profiles are made of: counted pairs of addresses, sorted and without repeats. */
#ifndef ANALYSIS_PROFILE_ADDRESS_PAIRS_H
#define ANALYSIS_PROFILE_ADDRESS_PAIRS_H

#include "analysis/counts/incoming_edges.h"
#include "analysis/coverage/executed.h"

struct address_pair {
	uint64_t first;
	uint64_t second;
	uint64_t count;
	uint64_t mispredicted;
};

/* All zeros is an empty one. When memory runs out, failed is set and stays set. */
struct address_pairs {
	ARRAY(struct address_pair) list;
	bool unsorted;
	bool failed;
};

static inline int compare_pairs(const void *left, const void *right)
{
	const struct address_pair *a = left;
	const struct address_pair *b = right;

	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

/* Appends a pair, or adds it to an equal one just before. One that counts nothing is dropped. */
static ALWAYS_INLINE void pairs_add(struct address_pairs *pairs, struct address_pair pair)
{
	if (!pair.count && !pair.mispredicted)
		return;
	if (pairs->list.count) {
		struct address_pair *last = ARRAY_LAST(&pairs->list);
		int order = compare_pairs(last, &pair);

		if (!order) {
			last->count = add_saturating(last->count, pair.count);
			last->mispredicted = add_saturating(last->mispredicted, pair.mispredicted);
			return;
		}
		pairs->unsorted |= order > 0;
	}
	pairs->failed |= !ARRAY_PUSH(&pairs->list, pair);
}

void pairs_sort(struct address_pairs *pairs);

/* Adds a binary's ranges, from their first instruction to their last. */
void pairs_add_ranges(struct address_pairs *pairs, const struct tw_binary_counts *counts);

/* Are the counts samples from a CPU that does not name the previous branch target? */
bool lacks_ranges(const struct tw_binary_counts *counts, bool sampled);

/*
 * Adds each sampled branch as a range of one instruction. Without ranges a compiler learns nothing;
 * from these it learns the weight of every block that ends in a branch.
 */
void pairs_add_lone_branches(struct address_pairs *pairs, const struct tw_binary_counts *counts);

/* As executed_init(), but samples that lack ranges give those lone branches. */
MUST_CHECK enum tw_status executed_init_samples(struct executed *executed,
						const struct tw_binary_counts *counts,
						bool sampled);

/* Adds the taken edges that leave or enter a binary. An end in another binary is 0. */
void pairs_add_edges(struct address_pairs *pairs, const struct tw_binary_counts *counts,
		     const struct incoming_edges *all_incoming);

/* Adds the branches that fell through. With counted false, only their mispredictions are added. */
void pairs_add_not_taken(struct address_pairs *pairs, const struct tw_binary_counts *counts,
			 bool counted);

/* Adds the steps to the next instruction after a call, an ISB or an exception. */
void pairs_add_resumptions(struct address_pairs *pairs, const struct tw_binary_counts *counts);

/* Frees them. Returns TW_OK or, if memory ever ran out, TW_ENOMEM. */
MUST_CHECK enum tw_status pairs_finish(struct address_pairs *pairs);

#endif
