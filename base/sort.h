/* Sorting of large arrays whose order is mostly decided by one number. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/bits.h"

enum {
	SORT_MAX_ITEM_SIZE = 128
};

/*
 * Sorts items that begin with a uint64_t and are a whole number of those. compare orders by that
 * number first and settles ties; it may be NULL. Items that are in order already cost one pass.
 * False if memory ran out.
 */
MUST_CHECK bool sort_by_first_word(void *array, size_t count, size_t item_size,
				   int (*compare)(const void *, const void *));

/*
 * Binary search. Sets the variable index to the first value below count for which is_before, an
 * expression in index, is false; or to count.
 */
#define PARTITION_POINT(index, count, is_before)                       \
	for (__typeof__(index) first_ = 0, past_ = (count);            \
	     (index) = first_ + (past_ - first_) / 2, first_ < past_;) \
	(is_before) ? (first_ = (index) + 1) : (past_ = (index))

/* Puts the first wanted items of qsort()'s order at the front. The others are overwritten. */
void sort_first(void *array, size_t count, size_t item_size, size_t wanted,
		int (*compare)(const void *, const void *));

#endif
