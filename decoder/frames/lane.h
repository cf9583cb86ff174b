/* One trace unit's bytes, out of their frames, with the way back to their offsets in the file. */
#ifndef DECODER_FRAMES_LANE_H
#define DECODER_FRAMES_LANE_H

#include "base/array.h"
#include "decoder/frames/frame.h"

enum {
	/* Bytes past the end that may be read, so that loops can load whole words and vectors. */
	LANE_SLACK = 1152,
	/* The most that a reader may leave unread when it asks for more. No packet is longer. */
	LANE_MAX_REST = 64,
};

/*
 * From index on, the lane's bytes lie one after the other from offset, which is byte number place
 * of its frame. One mark thus serves any number of frames that have no ID byte.
 */
struct lane_mark {
	uint64_t offset;
	uint32_t index;
	uint32_t place;
};

struct lane {
	uint8_t *bytes;
	uint32_t size;
	uint32_t at; /* the reader's: the first byte not yet taken */
	ARRAY(struct lane_mark) marks;
	size_t mark; /* the one last used */
	bool framed;
};

/* The unread bytes of a lane, apart from it. Unused places are zero. */
struct lane_rest {
	uint64_t offsets[LANE_MAX_REST];
	uint8_t bytes[LANE_MAX_REST];
	uint64_t size;
};

/* Makes room for chunks of up to chunk_size bytes. False if memory ran out. */
MUST_CHECK bool lane_init(struct lane *lane, size_t chunk_size);
void lane_free(struct lane *lane);

/* The offset of byte number index. Asking in rising order costs constant time. */
static inline uint64_t lane_offset(struct lane *lane, uint32_t index)
{
	const struct lane_mark *marks = lane->marks.items;

	while (marks[lane->mark].index > index)
		lane->mark--;
	while (lane->mark + 1 < lane->marks.count && marks[lane->mark + 1].index <= index)
		lane->mark++;

	const struct lane_mark *mark = &marks[lane->mark];
	uint32_t distance = index - mark->index;
	uint32_t aux_bytes = lane->framed ? (mark->place + distance) / FRAME_DATA_SIZE : 0;

	return mark->offset + distance + aux_bytes;
}

/* A place in a lane with its offset, which is quicker to move than to work out again. */
struct lane_cursor {
	struct lane *lane;
	uint64_t offset;
	uint32_t at;
	uint32_t steady_until; /* up to this index, offsets rise by one a byte */
};

static ALWAYS_INLINE struct lane_cursor lane_cursor_at(struct lane *lane, uint32_t index)
{
	uint64_t offset = lane_offset(lane, index);
	const struct lane_mark *mark = &lane->marks.items[lane->mark];
	uint32_t end = lane->mark + 1 < lane->marks.count ? mark[1].index : UINT32_MAX;
	uint32_t frame_end =
		index + FRAME_DATA_SIZE - (mark->place + index - mark->index) % FRAME_DATA_SIZE;

	return (struct lane_cursor){ lane, offset, index,
				     lane->framed ? MIN(end, frame_end) : end };
}

static ALWAYS_INLINE void lane_cursor_advance(struct lane_cursor *cursor, uint32_t size)
{
	cursor->at += size;
	cursor->offset += size;
	if (cursor->at >= cursor->steady_until)
		*cursor = lane_cursor_at(cursor->lane, cursor->at);
}

/* Says where the bytes appended next come from. False if memory ran out. */
static inline MUST_CHECK bool lane_mark(struct lane *lane, uint64_t offset, uint32_t place)
{
	return ARRAY_PUSH(&lane->marks, (struct lane_mark){ offset, lane->size, place });
}

void lane_clear(struct lane *lane);

/* Drops the bytes that were read, to make room for the next chunk. */
void lane_compact(struct lane *lane);

void lane_save(struct lane *lane, struct lane_rest *rest);
void lane_restore(struct lane *lane, const struct lane_rest *rest);

#endif
