#ifndef BASE_XZ_H
#define BASE_XZ_H

#include "base/array.h"
#include "base/status.h"

/*
 * Unpacks an xz stream into empty bytes, which the caller frees either way. Returns TW_OK,
 * TW_EFORMAT, TW_ENOMEM or, if it gives more than limit bytes, TW_ELIMIT.
 */
MUST_CHECK enum tw_status xz_unpack(const uint8_t *packed, size_t size, size_t limit,
				    struct bytes *plain);

#endif
