#include "formats/read/zeros.h"

enum {
	PIECE_SIZE = 32 << 10
};

size_t size_less_zeros(const uint8_t *bytes, size_t size)
{
	/* Each byte equals the next, which memcmp() tells far sooner than a loop would. */
	if (!size || (!bytes[size - 1] && !memcmp(bytes, bytes + 1, size - 1)))
		return 0;
	while (!bytes[size - 1])
		size--;
	return size;
}

enum tw_status find_end_of_data(const struct store *store, uint64_t *end)
{
	uint8_t bytes[PIECE_SIZE];
	uint64_t at = store->size;
	size_t kept = 0;

	while (at && !kept) {
		size_t size = (size_t)MIN(at, sizeof(bytes));

		at -= size;
		TRY(store_read(store, at, bytes, size));
		kept = size_less_zeros(bytes, size);
	}
	*end = at + kept;
	return TW_OK;
}
