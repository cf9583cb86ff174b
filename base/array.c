#include "base/array.h"

#include "base/pages.h"

enum {
	FIRST_CAPACITY = 8,
	/* Beyond this, realloc() is better: it moves pages, where a copy would need them twice. */
	MAX_COPIED_SIZE = 4 * 1024 * 1024,
	FIRST_LARGE_SIZE = 2 * MAX_COPIED_SIZE,
};

static void *resize(void *items, size_t old_size, size_t size)
{
	void *grown;

	if (size < PAGES_LARGE_SIZE || old_size > MAX_COPIED_SIZE)
		return realloc(items, size);
	grown = pages_alloc(size);
	if (grown && items) {
		memcpy(grown, items, old_size);
		free(items);
	}
	return grown;
}

/* An array that becomes large skips some copies. Its spare room costs only address space. */
static size_t next_capacity(size_t capacity, size_t item_size)
{
	size_t doubled = MAX(capacity * 2, FIRST_CAPACITY);

	return doubled < PAGES_LARGE_SIZE / item_size ? doubled
						      : MAX(doubled, FIRST_LARGE_SIZE / item_size);
}

void *array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
	size_t wanted = MAX(add_saturating(count, extra), next_capacity(*capacity, item_size));
	size_t size = wanted > PTRDIFF_MAX / item_size ? 0 : pages_size(wanted * item_size);
	void *grown = size ? resize(items, *capacity * item_size, size) : NULL;

	if (!grown)
		return items;
	*capacity = size / item_size;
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
