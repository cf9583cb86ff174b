/* Tells the framing of trace by its content. */
#ifndef FORMATS_READ_RAW_DETECT_H
#define FORMATS_READ_RAW_DETECT_H

#include "base/store.h"
#include "decoder/frames/deformatter.h"
#include "formats/read/raw/packet_signs.h"
#include "formats/read/raw/survey.h"

enum {
	/* How far the first A-sync is looked for. Trace units repeat it within 1 MiB. */
	MAX_SEARCH_MIB = 256,
};

struct layout {
	enum tw_framing framing;   /* TW_FRAMING_AUTO: it is not trace */
	uint64_t start;		   /* of the first whole frame or block */
	uint64_t end;		   /* of the trace; left to the caller */
	struct packet_signs signs; /* of one source, if no long A-sync told the framing */
	uint8_t signs_id;
	uint64_t signs_at;	 /* the window that showed them */
	struct id_set etm3x_ids; /* that it showed to be ETMv3 or PTM */
};

/* Tries every framing, or only the one given. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status detect_layout(const struct store *store, enum tw_framing only,
					struct layout *layout);

#endif
