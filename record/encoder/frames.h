/*
 * The CoreSight formatter: interleaves the bytes of trace sources in 16-byte frames. All zeros is
 * the form of a memory buffer. Free out with ARRAY_FREE.
 */
#ifndef RECORD_ENCODER_FRAMES_H
#define RECORD_ENCODER_FRAMES_H

#include "base/array.h"
#include "decoder/frames/frame.h"

struct formatter {
	struct bytes out;   /* whole frames; may be emptied between calls */
	uint32_t id_period; /* the ID is repeated every so many frames; 0: only when it changes */
	/* Set either for the form of a trace port (TPIU). */
	uint32_t fsync_period; /* an FSYNC before the first frame, and then every so many */
	uint32_t hsync_period; /* an HSYNC after every so many pairs of bytes */

	uint8_t frame[FRAME_SIZE];
	uint8_t filled;
	uint8_t id; /* 0: none */
	uint64_t frames;
	uint64_t pairs;
};

void formatter_put(struct formatter *formatter, uint8_t id, const uint8_t *data, size_t size);

/* Pads the last frame. What is put next names its ID, so a reader can start there. */
void formatter_flush(struct formatter *formatter);

#endif
