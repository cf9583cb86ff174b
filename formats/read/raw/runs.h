/* Cuts raw trace, whose units are known, into runs. raw_grow() goes on where that stopped. */
#ifndef FORMATS_READ_RAW_RUNS_H
#define FORMATS_READ_RAW_RUNS_H

#include "formats/read/input.h"
#include "formats/read/raw/detect.h"

#define RAW_BUFFER_NAME "raw"

/* Each returns TW_OK, TW_EIO or TW_ENOMEM. */

/* Sets its end. The zeros of an unfilled buffer are left out, but for those of the last packet. */
MUST_CHECK enum tw_status raw_find_end(const struct store *store, struct layout *layout);

MUST_CHECK enum tw_status raw_add_runs(const struct input *input, struct tw_capture *capture,
				       struct layout layout, int32_t cpu);

/* The file of an open run now has this size. Iterators that have ended can go on. */
MUST_CHECK enum tw_status raw_grow(struct tw_capture *capture, uint64_t size, bool stays_open);

#endif
