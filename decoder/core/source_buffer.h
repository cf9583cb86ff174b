/* One trace source's bytes, out of their frames, with the way back to their offsets in the file. */
#ifndef DECODER_CORE_SOURCE_BUFFER_H
#define DECODER_CORE_SOURCE_BUFFER_H

#include "base/array.h"
#include "base/reader.h"

enum {
	/* Bytes past the end that may be read, so that loops can load whole words and vectors. */
	SOURCE_SLACK = 1152,
	/* The most that a front end may leave unread when it asks for more: ITM's look-ahead. */
	SOURCE_MAX_REST = UINT8_MAX,
	/* The same, for a protocol that never comes in frames and has no checkpoints. */
	SOURCE_MAX_UNFRAMED_REST = 2112,
	/* In frames, so many bytes lie between two auxiliary bytes. */
	SOURCE_FRAME_DATA = 15,
};

/*
 * From index on, the bytes lie one after the other from offset, which is byte number place of its
 * frame. One mark thus serves any number of frames that have no ID byte.
 */
struct offset_mark {
	uint64_t offset;
	uint32_t index;
	uint32_t place;
};

/* Bytes whose offsets rise by one each. */
struct offset_extent {
	uint64_t base; /* the offset less the index */
	uint32_t first;
	uint32_t size;
};

struct source_buffer {
	uint8_t *bytes;
	uint32_t size;
	uint32_t at; /* the first byte that the front end has not taken */
	bool is_framed;
	ARRAY(struct offset_mark) marks;
	/* Where the last offset was looked up: */
	size_t mark;
	struct offset_extent extent;
};

/* Makes room to add capacity bytes at a time. False if memory ran out. */
MUST_CHECK bool source_buffer_init(struct source_buffer *buffer, size_t capacity);
void source_buffer_free(struct source_buffer *buffer);
void source_buffer_clear(struct source_buffer *buffer);

/* Says where the bytes appended next come from. False if memory ran out. */
static inline MUST_CHECK bool source_buffer_mark(struct source_buffer *buffer, uint64_t offset,
						 uint32_t place)
{
	buffer->extent.size = 0;
	return ARRAY_PUSH(&buffer->marks, (struct offset_mark){ offset, buffer->size, place });
}

/* For source_buffer_offset(). */
void source_buffer_find_extent(struct source_buffer *buffer, uint32_t index);

/* The offset of byte number index. Asking in rising order costs constant time. */
static inline uint64_t source_buffer_offset(struct source_buffer *buffer, uint32_t index)
{
	if (UNLIKELY(index - buffer->extent.first >= buffer->extent.size))
		source_buffer_find_extent(buffer, index);
	return buffer->extent.base + index;
}

/* How many bytes lie side by side in the file, from the one whose offset was just asked for. */
static inline uint32_t source_buffer_in_step(const struct source_buffer *buffer, uint32_t index)
{
	return buffer->extent.size - (index - buffer->extent.first);
}

/* Writes the offsets of count bytes from an index on, and up to SOURCE_FRAME_DATA words more. */
void source_buffer_list_offsets(struct source_buffer *buffer, uint32_t first, uint32_t count,
				uint64_t *offsets);

/* The index of the first unread byte that lies at an offset or later; else the size. */
uint32_t source_buffer_index(struct source_buffer *buffer, uint64_t offset);

/* Drops the bytes that were read, to make room for more. */
void source_buffer_compact(struct source_buffer *buffer);

/* Each writes or reads the unread bytes with their offsets. */
void source_buffer_save(struct source_buffer *buffer, struct bytes *saved);
void source_buffer_restore(struct source_buffer *buffer, struct reader *saved);

#endif
