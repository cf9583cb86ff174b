/* What a capture holds, summed up for `info`: all that the user's filters leave. */
#ifndef ANALYSIS_INVENTORY_H
#define ANALYSIS_INVENTORY_H

#include "analysis/selection.h"
#include "decoder/core/capture.h"

/* The runs of one name and framing. */
struct buffer_total {
	const char *name;
	enum tw_framing framing;
	uint64_t runs;
	uint64_t bytes;
};

/* It borrows from the capture. */
struct inventory {
	const struct tw_capture *capture;
	ARRAY(const struct tw_unit *) units;
	ARRAY(struct buffer_total) buffers;
	ARRAY(struct thread) threads;		  /* by process, then by ID */
	ARRAY(const struct tw_binary *) binaries; /* by path */
	uint64_t runs;
	uint64_t bytes;
};

/* Looks for every binary. Returns TW_OK or TW_ENOMEM; free it either way. */
MUST_CHECK enum tw_status inventory_take(struct inventory *inventory,
					 const struct tw_capture *capture,
					 const struct selection *selection);
void inventory_free(struct inventory *inventory);

#endif
