#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

/* A size beyond any option struct's: the caller left the field unset. */
enum {
	MAX_OPTS_SIZE = 4096
};

const char *tw_version(void)
{
	return TRACEWALK_VERSION;
}

const char *tw_status_text(enum tw_status status)
{
	switch (status) {
	case TW_END:
		return "nothing more";
	case TW_OK:
		return "success";
	case TW_ENOMEM:
		return "out of memory";
	case TW_EINVAL:
		return "invalid argument";
	case TW_EIO:
		return "a file could not be read or written";
	case TW_EFORMAT:
		return "malformed input";
	case TW_EUNSUPPORTED:
		return "unsupported input";
	case TW_ELIMIT:
		return "input past a limit";
	case TW_ECANCELED:
		return "canceled";
	}
	return "unknown status";
}

void error_set(struct tw_error *error, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
}

enum tw_status opts_copy(void *ours, size_t our_size, const void *theirs)
{
	const uint8_t *bytes = theirs;
	size_t their_size;

	memset(ours, 0, our_size);
	if (!theirs)
		return TW_OK;
	memcpy(&their_size, theirs, sizeof(their_size));
	if (their_size < sizeof(their_size) || their_size > MAX_OPTS_SIZE)
		return TW_EINVAL;
	for (size_t at = our_size; at < their_size; at++)
		if (bytes[at])
			return TW_EINVAL;
	memcpy(ours, theirs, MIN(our_size, their_size));
	return TW_OK;
}
