/*
 * The library's side of <tracewalk/status.h>: failing with a message, and taking options.
 *
 * A function that can fail returns a status. It takes a struct tw_error as well only if it knows
 * more than the status says: a file, a place, a cure. What is filled piece by piece (a byte reader,
 * a buffer, a stream) keeps its first failure instead, which its owner checks once.
 */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include "base/bits.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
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

/*
 * libelf, libdw and json-c answer a failed allocation as they answer damage, or not at all. errno
 * tells the two apart: call the first of these before using them, and the second after.
 */
static inline void memory_watch(void)
{
	errno = 0;
}

static inline bool memory_ran_out(void)
{
	return errno == ENOMEM;
}

/* Copies a caller's option struct, which may be NULL or of another release, into ours. */
MUST_CHECK enum tw_status opts_copy(void *ours, size_t our_size, const void *theirs);

/* Declares text, and fills it from the calling function's format and arguments. */
#define FORMAT_INTO(text, size, format)                   \
	char text[size];                                  \
	va_list arguments;                                \
	va_start(arguments, format);                      \
	vsnprintf(text, sizeof(text), format, arguments); \
	va_end(arguments)

#endif
