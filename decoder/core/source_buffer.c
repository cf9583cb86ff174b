#include "decoder/core/source_buffer.h"

#include <assert.h>

enum {
	/* Known trace is passed with no look at its marks, of which a shared sink gives many. */
	FIRST_STEP = 16
};

bool source_buffer_init(struct source_buffer *buffer, size_t capacity)
{
	*buffer = (struct source_buffer){ .bytes = calloc(1, SOURCE_MAX_UNFRAMED_REST + capacity +
								     SOURCE_SLACK) };
	return buffer->bytes && ARRAY_RESERVE(&buffer->marks, SOURCE_MAX_REST);
}

void source_buffer_free(struct source_buffer *buffer)
{
	free(buffer->bytes);
	ARRAY_FREE(&buffer->marks);
}

void source_buffer_clear(struct source_buffer *buffer)
{
	buffer->size = buffer->at = buffer->extent.size = 0;
	buffer->marks.count = buffer->mark = 0;
}

/* The index up to which a mark holds. */
static uint32_t end_of_mark(const struct source_buffer *buffer, size_t number)
{
	return number + 1 < buffer->marks.count ? buffer->marks.items[number + 1].index
						: UINT32_MAX;
}

void source_buffer_find_extent(struct source_buffer *buffer, uint32_t index)
{
	const struct offset_mark *marks = buffer->marks.items;

	while (marks[buffer->mark].index > index)
		buffer->mark--;
	for (size_t step = FIRST_STEP; step; step /= FIRST_STEP)
		while (buffer->mark + step < buffer->marks.count &&
		       marks[buffer->mark + step].index <= index)
			buffer->mark += step;

	const struct offset_mark *mark = &marks[buffer->mark];
	uint32_t end = end_of_mark(buffer, buffer->mark);
	uint64_t base = mark->offset - mark->index;

	if (buffer->is_framed) {
		uint32_t place = mark->place + index - mark->index;

		base += place / SOURCE_FRAME_DATA;
		end = MIN(end, index + SOURCE_FRAME_DATA - place % SOURCE_FRAME_DATA);
	}
	buffer->extent = (struct offset_extent){ base, index, end - index };
}

static ALWAYS_INLINE void put_frame_offsets(uint64_t *offsets, uint64_t first)
{
	typedef uint64_t offsets2 __attribute__((vector_size(16)));
	offsets2 pair = { first, first + 1 };

	for (size_t i = 0; i < SOURCE_FRAME_DATA; i += 2, pair += 2)
		memcpy(offsets + i, &pair, sizeof(pair));
}

void source_buffer_list_offsets(struct source_buffer *buffer, uint32_t first, uint32_t count,
				uint64_t *offsets)
{
	for (uint32_t at = 0; at < count;) {
		uint64_t offset = source_buffer_offset(buffer, first + at);
		uint32_t in_step =
			MIN(source_buffer_in_step(buffer, first + at), SOURCE_FRAME_DATA);
		const uint32_t end = MIN(end_of_mark(buffer, buffer->mark) - first, count);

		for (; at < end; at += in_step, in_step = SOURCE_FRAME_DATA) {
			put_frame_offsets(offsets + at, offset);
			offset += in_step + buffer->is_framed;
		}
		at = end;
	}
}

uint32_t source_buffer_index(struct source_buffer *buffer, uint64_t offset)
{
	if (buffer->at == buffer->size || source_buffer_offset(buffer, buffer->at) >= offset)
		return buffer->at;

	const struct offset_mark *marks = buffer->marks.items;
	size_t last = buffer->mark;

	while (last + 1 < buffer->marks.count && marks[last + 1].offset < offset)
		last++;

	uint64_t distance = MIN(offset - marks[last].offset, UINT32_MAX);

	if (buffer->is_framed)
		distance -= (marks[last].place + distance) / (SOURCE_FRAME_DATA + 1);
	return (uint32_t)MIN(marks[last].index + distance,
			     MIN(end_of_mark(buffer, last), buffer->size));
}

/* There is always room for the marks of SOURCE_MAX_REST bytes. */
static void put_byte(struct source_buffer *buffer, uint8_t byte, uint64_t offset)
{
	buffer->marks.items[buffer->marks.count++] =
		(struct offset_mark){ offset, buffer->size, 0 };
	buffer->bytes[buffer->size++] = byte;
}

void source_buffer_compact(struct source_buffer *buffer)
{
	const uint8_t *rest = buffer->bytes + buffer->at;
	uint32_t size = buffer->size - buffer->at;
	uint64_t offsets[SOURCE_MAX_REST];

	if (size && !buffer->is_framed) {
		assert(size <= SOURCE_MAX_UNFRAMED_REST);
		offsets[0] = source_buffer_offset(buffer, buffer->at);
		source_buffer_clear(buffer);
		put_byte(buffer, *rest, offsets[0]);
		memmove(buffer->bytes + 1, rest + 1, size - 1);
		buffer->size = size;
		return;
	}
	assert(size <= SOURCE_MAX_REST);
	for (uint32_t i = 0; i < size; i++)
		offsets[i] = source_buffer_offset(buffer, buffer->at + i);
	source_buffer_clear(buffer);
	for (uint32_t i = 0; i < size; i++)
		put_byte(buffer, rest[i], offsets[i]);
}

void source_buffer_save(struct source_buffer *buffer, struct bytes *saved)
{
	assert(buffer->size - buffer->at <= SOURCE_MAX_REST);
	bytes_put_le(saved, buffer->size - buffer->at, sizeof(uint8_t));
	for (uint32_t at = buffer->at; at < buffer->size; at++) {
		bytes_put_le(saved, buffer->bytes[at], sizeof(uint8_t));
		bytes_put_le(saved, source_buffer_offset(buffer, at), sizeof(uint64_t));
	}
}

void source_buffer_restore(struct source_buffer *buffer, struct reader *saved)
{
	source_buffer_clear(buffer);
	for (uint8_t left = reader_u8(saved); left; left--) {
		uint8_t byte = reader_u8(saved);

		put_byte(buffer, byte, reader_u64(saved));
	}
}
