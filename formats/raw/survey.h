/* Reads bytes in one supposed framing, and tallies what speaks for and against it. */
#ifndef FORMATS_RAW_SURVEY_H
#define FORMATS_RAW_SURVEY_H

#include "decoder/frames/port.h"

#include <tracewalk/capture.h>

/* Other IDs are padding, or reserved. */
static inline bool is_source_id(unsigned id)
{
	return id != TRACE_ID_NONE && id <= TRACE_ID_LAST;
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
	uint32_t block_offset; /* of the first byte, in its DSTREAM block */
	bool ids_only;	       /* only find the sources that have an A-sync, which is faster */
	uint64_t syncs;
	uint64_t full_syncs;  /* those that a Trace Info follows */
	bool opens_with_sync; /* the data begins with just an A-sync */
	uint64_t oddities;    /* what formatters do not write */
	bool has_port_syncs;  /* FSYNCs or HSYNCs that are not a barrier's */
	/* Since the first A-sync, for what lies before it may be anything: */
	uint64_t late_frames;
	uint64_t late_oddities;
	struct survey_source sources[TRACE_ID_COUNT]; /* bare packets are source 0 */
	/* Private: */
	struct port port;
	uint64_t port_bytes; /* since the last frame */
	uint8_t id;
	bool has_id; /* TRACE_ID_NONE now means padding */
	bool begun;  /* data other than zeros has come */
};

/* Every piece but the last must be a whole number of DSTREAM blocks. */
void survey_feed(struct survey *survey, const uint8_t *bytes, size_t size);

#endif
