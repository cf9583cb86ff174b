/* Growable arrays. All zeros is an empty one. The macros evaluate the array more than once. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/bits.h"

#include <stdlib.h>

#define ARRAY(type)                      \
	struct {                         \
		__typeof__(type) *items; \
		size_t count;            \
		size_t capacity;         \
	}

/* Makes room for extra more items. False if memory ran out; the array is then as it was. */
#define ARRAY_RESERVE(array, extra)                                                              \
	((array)->capacity - (array)->count >= (extra) ||                                        \
	 ((array)->items = array_grow((array)->items, &(array)->capacity, (array)->count, extra, \
				      sizeof(*(array)->items)),                                  \
	  (array)->capacity - (array)->count >= (extra)))

/* Appends a value. False if memory ran out. */
#define ARRAY_PUSH(array, ...) \
	(ARRAY_RESERVE(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define ARRAY_LAST(array) (&(array)->items[(array)->count - 1])

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name that the macro declares. */
#define ARRAY_FOR(item, array)                                   \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     (array)->count && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ARRAY_SORT(array, compare)                                                                \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) \
			: (void)0)

#define ARRAY_FREE(array) (free((array)->items), (void)memset(array, 0, sizeof(*(array))))

/* For ARRAY_RESERVE. Returns the items, moved or not; *capacity grows unless memory ran out. */
void *array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);

/*
 * Bytes being put together. When memory runs out, failed is set and stays set, so a writer puts a
 * whole structure and checks once. Free it with ARRAY_FREE.
 */
struct bytes {
	uint8_t *items;
	size_t count;
	size_t capacity;
	bool failed;
};

void bytes_put(struct bytes *bytes, const void *data, size_t size);
void bytes_put_zeros(struct bytes *bytes, size_t size);

/* Appends the low size bytes of value, little-endian. */
static inline void bytes_put_le(struct bytes *bytes, uint64_t value, size_t size)
{
	if (UNLIKELY(!ARRAY_RESERVE(bytes, sizeof(value)))) {
		bytes->failed = true;
		return;
	}
	store_le(bytes->items + bytes->count, value, sizeof(value));
	bytes->count += size;
}

#endif
