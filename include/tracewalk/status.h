/*
 * What every layer shares: statuses, error messages and option structs.
 *
 * Conventions of the whole API:
 * - Results come last, and are written only on TW_OK.
 * - Every tw_*_free() accepts NULL.
 * - A struct that the library hands out is the library's, and may gain fields at its end, unless
 *   its size is said to be fixed. Enums may gain values. Skip what you do not know.
 * - An option struct begins with its own size, which TW_OPTS() fills in. Zero is each field's
 *   default, and a NULL pointer stands for all defaults. A struct from a newer release is refused
 *   with TW_EINVAL only if it sets a field that this release lacks.
 * - A handle belongs to one thread at a time, unless its header says otherwise.
 */
#ifndef TRACEWALK_STATUS_H
#define TRACEWALK_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TW_API extern "C" __attribute__((visibility("default")))
#else
#define TW_API __attribute__((visibility("default")))
#endif

/*
 * A pointer to an option struct: TW_OPTS(tw_open_opts, .sysroot = "/srv/target"). It is for C only;
 * in C++, zero the struct and set its size.
 */
#define TW_OPTS(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

enum tw_status {
	TW_END = 1, /* an iterator has nothing more */
	TW_OK = 0,
	TW_ENOMEM = -1,
	TW_EINVAL = -2,	      /* the call is wrong */
	TW_EIO = -3,	      /* a file could not be opened, read or written */
	TW_EFORMAT = -4,      /* the input is of another kind, or too damaged to begin */
	TW_EUNSUPPORTED = -5, /* the input is valid, but tracewalk cannot use it */
	TW_ELIMIT = -6,	      /* the input is past a stated limit */
	TW_ECANCELED = -7,    /* the caller's progress function asked to stop */
};

/*
 * Why a call failed: one line that names the file, the place, the cause and the cure. It can quote
 * text from the input, so escape it before it reaches a terminal. Wherever a function takes one,
 * the pointer may be NULL. Its size is fixed.
 */
struct tw_error {
	char message[1024];
};

/* A few static words for a status. */
TW_API const char *tw_status_text(enum tw_status status);

/* The library's version, such as "1.2.3". */
TW_API const char *tw_version(void);

#endif
