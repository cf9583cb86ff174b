/* One CoreSight frame (IHI0029): 16 bytes that interleave the trace of several sources. */
#ifndef DECODER_FRAMES_FRAME_H
#define DECODER_FRAMES_FRAME_H

#include "base/bits.h"

enum {
	FRAME_SIZE = 16,
	FRAME_DATA_SIZE = 15, /* the last byte holds one auxiliary bit for each even byte */
	TRACE_ID_NONE = 0x00, /* padding, and data whose source is not known yet */
	TRACE_ID_LAST = 0x6f, /* those above are reserved */
	TRACE_ID_COUNT = 0x80,
	DSTREAM_BLOCK_SIZE = 512,
	DSTREAM_DATA_SIZE = 504,
};

/* Of an even byte. */
#define FRAME_IS_ID BIT(0)
#define FRAME_ID    GENMASK(7, 1)

/* As little-endian numbers. Four FSYNCs in place of a frame in memory are a barrier. */
#define FRAME_FSYNC UINT32_C(0x7fffffff)
#define FRAME_HSYNC UINT16_C(0x7fff)

/* Neighbouring data bytes of one source. */
struct frame_span {
	uint8_t id;
	uint8_t start; /* an index into the frame */
	uint8_t size;  /* not 0 */
};

struct frame {
	/* The data bytes, restored, each at its place. The slack lets a span be copied as 16. */
	uint8_t bytes[2 * FRAME_SIZE];
	struct frame_span spans[FRAME_DATA_SIZE];
	uint8_t span_count;
};

/* An ID byte. The source before it goes on up to the byte at next, from which the new one does. */
struct id_change {
	uint32_t at;
	uint32_t next;
	uint8_t id;
};

/* The first of a frame's changes, which are a bit for each even byte. */
static inline struct id_change frame_first_change(const uint8_t raw[FRAME_SIZE], unsigned changes)
{
	const uint32_t pair = (uint32_t)__builtin_ctz(changes), at = 2 * pair;
	/* With its auxiliary bit set, a change waits for one more byte, unless none comes. */
	const uint32_t waits = (raw[FRAME_DATA_SIZE] & (uint32_t)GENMASK(6, 0)) >> pair & 1;

	return (struct id_change){ at, at + 1 + waits, (uint8_t)FIELD_GET(FRAME_ID, raw[at]) };
}

/* Takes a frame apart. *id is the current source, before and after. */
void frame_decode(const uint8_t raw[FRAME_SIZE], uint8_t *id, struct frame *frame);

bool frame_is_barrier(const uint8_t raw[FRAME_SIZE]);

#endif
