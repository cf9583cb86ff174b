/* The formats that counts are written in. A new one is a file here and a row in writers.c. */
#ifndef FORMATS_PROFILE_WRITERS_H
#define FORMATS_PROFILE_WRITERS_H

#include "base/status.h"
#include "formats/text/out.h"

#include <tracewalk/counts.h>

/* What goes into one file. */
struct profile {
	const struct tw_binary_counts *binaries; /* in the order of their paths */
	size_t count;
};

/* A failure to write is the stream's to tell, not the status's. */
typedef enum tw_status profile_write_fn(struct out *out, const struct profile *profile,
					struct tw_error *error);

struct profile_writer {
	const char *name;
	const char *extension; /* of its files in a folder */
	profile_write_fn *write;
	bool needs_lines; /* it is given only binaries that have debug information */
};

/* Writer number index, or NULL past the last. The first is the default. */
const struct profile_writer *profile_writer_at(size_t index);

profile_write_fn write_autofdo;
profile_write_fn write_lcov;
profile_write_fn write_profile_jsonl;

#endif
