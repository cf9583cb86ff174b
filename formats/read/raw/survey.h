/* Reads bytes in one supposed framing, and tallies what speaks for and against it. */
#ifndef FORMATS_READ_RAW_SURVEY_H
#define FORMATS_READ_RAW_SURVEY_H

#include "base/array.h"
#include "decoder/frames/port.h"

#include <tracewalk/capture.h>

enum {
	HEAD_SIZE = 32 << 10
};

/* Other IDs are padding, or reserved. */
static inline bool is_source_id(unsigned id)
{
	return id != TRACE_ID_NONE && id <= TRACE_ID_LAST;
}

/* Pieces of one source's trace, out of their frames. Each begins with an A-sync. */
struct sample {
	struct bytes bytes;
	ARRAY(size_t) starts;
	bool is_whole; /* it lacks only what no A-sync comes before */
};

/* Where the bytes of one source stand, in or after an A-sync. */
struct survey_source {
	uint8_t step;
	uint8_t zeros;
	uint8_t sections; /* of a Trace Info, that are still to come */
	bool seen;
	bool synced;
	bool wants_only_head;
	bool keeping;  /* its bytes go to its sample */
	uint32_t room; /* how many more may, from the next A-sync on */
};

struct survey {
	enum tw_framing framing;
	uint32_t block_offset;	/* of the first byte, in its DSTREAM block */
	struct sample *samples; /* by ID, or NULL. With them, it heeds only the sources with room */
	struct bytes *heads;	/* likewise: the first HEAD_SIZE bytes that it sees of each */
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

/* What is fed next does not continue what was. */
void survey_break(struct survey *survey);

#endif
