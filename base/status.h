/* The library's side of <tracewalk/status.h>: failing with a message, and taking options. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include "base/bits.h"

#include <tracewalk/status.h>

/* Returns from the calling function unless the call gives TW_OK. */
#define TRY(call)                              \
	do {                                   \
		enum tw_status tried = (call); \
		if (tried != TW_OK)            \
			return tried;          \
	} while (0)

/* Writes the message, if there is an error to hold it, and gives status. */
#define FAIL(error, status, ...) (error_set(error, __VA_ARGS__), (status))

PRINTF_LIKE(2) void error_set(struct tw_error *error, const char *format, ...);

/* Copies a caller's option struct, which may be NULL or of another release, into ours. */
MUST_CHECK enum tw_status opts_copy(void *ours, size_t our_size, const void *theirs);

#endif
