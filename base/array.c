#include "base/array.h"

enum {
	FIRST_CAPACITY = 8
};

void *array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
	size_t wanted = MAX(add_saturating(count, extra), MAX(*capacity * 2, FIRST_CAPACITY));
	void *grown = wanted > PTRDIFF_MAX / item_size ? NULL : realloc(items, wanted * item_size);

	if (!grown)
		return items;
	*capacity = wanted;
	return grown;
}

/* The place for size more bytes; NULL if there is nothing to fill. */
static uint8_t *extend(struct bytes *bytes, size_t size)
{
	if (!size)
		return NULL;
	if (!ARRAY_RESERVE(bytes, size)) {
		bytes->failed = true;
		return NULL;
	}
	bytes->count += size;
	return bytes->items + bytes->count - size;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
	uint8_t *place = extend(bytes, size);

	if (place)
		memcpy(place, data, size);
}

void bytes_put_zeros(struct bytes *bytes, size_t size)
{
	uint8_t *place = extend(bytes, size);

	if (place)
		memset(place, 0, size);
}
