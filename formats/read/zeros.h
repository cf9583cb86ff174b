/* The zeros that follow the data in a buffer that was saved whole, but not filled. */
#ifndef FORMATS_READ_ZEROS_H
#define FORMATS_READ_ZEROS_H

#include "base/store.h"

/* How many bytes come before the zeros at the end. */
size_t size_less_zeros(const uint8_t *bytes, size_t size);

/* The same of a store. Returns TW_OK or TW_EIO. */
MUST_CHECK enum tw_status find_end_of_data(const struct store *store, uint64_t *end);

#endif
