/* Data in memory that xz, zstd or gzip has packed. */
#ifndef BASE_UNPACK_H
#define BASE_UNPACK_H

#include "base/array.h"
#include "base/status.h"

/* Does it begin as such data does? It looks at a few bytes only. */
bool is_packed(const uint8_t *data, size_t size);

/*
 * Unpacks one stream into empty bytes, which the caller frees either way. Returns TW_OK,
 * TW_EFORMAT, TW_ENOMEM or, if it gives more than limit bytes, TW_ELIMIT.
 */
MUST_CHECK enum tw_status unpack(const uint8_t *packed, size_t size, size_t limit,
				 struct bytes *plain);

#endif
