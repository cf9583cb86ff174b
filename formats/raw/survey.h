/* Reads bytes in one supposed framing, and tallies what speaks for and against it. */
#ifndef FORMATS_RAW_SURVEY_H
#define FORMATS_RAW_SURVEY_H

#include "base/bits.h"

#include <tracewalk/capture.h>

enum {
	SURVEY_FRAME_SIZE = 16,
	SURVEY_BLOCK_SIZE = 512, /* of DSTREAM */
	SURVEY_IDS = 128,
};

/* Other IDs are padding, or reserved. */
static inline bool is_source_id(unsigned id)
{
	return id >= 0x01 && id <= 0x6f;
}

/* Where the bytes of one source stand, in or after an A-sync. */
struct survey_source {
	uint8_t step;
	uint8_t zeros;
	uint8_t sections; /* of a Trace Info, that are still to come */
	bool seen;
	bool synced;
};

struct survey {
	enum tw_framing framing;
	bool ids_only; /* only find the sources that have an A-sync, which is faster */
	/* Every A-sync; those without extra zeros; those that a Trace Info follows. */
	uint64_t syncs;
	uint64_t exact_syncs;
	uint64_t full_syncs;
	/* Since the first A-sync, for whatever lies before it may be anything: */
	uint64_t frames;
	uint64_t oddities;			  /* what formatters do not write */
	uint64_t port_syncs;			  /* FSYNCs and HSYNCs that are not a barrier's */
	struct survey_source sources[SURVEY_IDS]; /* bare packets are source 0 */
	/* Private: */
	uint8_t frame[SURVEY_FRAME_SIZE];
	uint8_t filled;
	uint8_t id;
	bool aligned;
	uint32_t recent; /* the last bytes from the port */
	uint64_t idle;	 /* FSYNCs in a row */
};

/* Every piece but the last must be a whole number of DSTREAM blocks. */
void survey_feed(struct survey *survey, const uint8_t *bytes, size_t size);

#endif
