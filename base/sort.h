/* Sorting of large arrays whose order is mostly decided by one number. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/bits.h"

/*
 * Sorts items that begin with a uint64_t, as qsort() would. compare must order by that number
 * first. Items that are in order already cost one pass. False if memory ran out.
 */
MUST_CHECK bool sort_by_first_word(void *items, size_t count, size_t item_size,
				   int (*compare)(const void *, const void *));

#endif
