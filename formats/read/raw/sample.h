/* Finds the sources in raw trace, and takes a little of each one's from all over the file. */
#ifndef FORMATS_READ_RAW_SAMPLE_H
#define FORMATS_READ_RAW_SAMPLE_H

#include "formats/read/raw/detect.h"

enum {
	/* Up to this size, all the frames of a file are read to learn its sources. */
	MAX_CENSUS_MIB = 256,
};

enum sample_scale {
	SAMPLE_SMALL = 1,
	SAMPLE_LARGE = 32,
};

/* By trace ID; bare packets are TRACE_ID_NONE. All zeros is empty. */
struct samples {
	struct sample of[TRACE_ID_COUNT];
	struct bytes heads[TRACE_ID_COUNT];
	bool may_lack_sources; /* the file is too large to be read twice */
};

/*
 * In frames, of the one source that only_id names, or with 0 of all. Returns TW_OK, TW_EIO or
 * TW_ENOMEM.
 */
MUST_CHECK enum tw_status samples_take(struct samples *samples, const struct store *store,
				       struct layout layout, uint8_t only_id,
				       enum sample_scale scale);

void samples_free(struct samples *samples);

#endif
