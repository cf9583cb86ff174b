/*
 * The checked byte reader. A read past the end gives zeros and sets failed, which stays set, so a
 * parser reads a whole structure and checks once.
 */
#ifndef BASE_READER_H
#define BASE_READER_H

#include "base/bits.h"

struct reader {
	const uint8_t *data;
	size_t size;
	size_t at;
	bool big_endian;
	bool failed;
};

static inline struct reader reader_of(const uint8_t *data, size_t size)
{
	return (struct reader){ .data = data, .size = size };
}

static inline size_t reader_left(const struct reader *reader)
{
	return reader->size - reader->at;
}

/* Steps over size bytes and returns them, or NULL if there are fewer. */
static inline const uint8_t *reader_bytes(struct reader *reader, uint64_t size)
{
	if (UNLIKELY(size > reader_left(reader))) {
		reader->at = reader->size;
		reader->failed = true;
		return NULL;
	}
	reader->at += size;
	return reader->data + reader->at - size;
}

static inline void reader_seek(struct reader *reader, uint64_t at)
{
	reader->at = 0;
	reader_bytes(reader, at);
}

/* Steps over size bytes and returns a reader of just those. */
static inline struct reader reader_part(struct reader *reader, uint64_t size)
{
	const uint8_t *bytes = reader_bytes(reader, size);

	return (struct reader){ .data = bytes ? bytes : reader->data,
				.size = bytes ? size : 0,
				.big_endian = reader->big_endian,
				.failed = !bytes };
}

/* An unsigned number of 0 to 8 bytes. */
static inline uint64_t reader_uint(struct reader *reader, size_t size)
{
	const uint8_t *bytes = reader_bytes(reader, size);
	uint64_t value = 0;

	if (!bytes || !size)
		return 0;
	memcpy(&value, bytes, size);
	return reader->big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

static inline uint8_t reader_u8(struct reader *reader)
{
	return (uint8_t)reader_uint(reader, 1);
}

static inline uint16_t reader_u16(struct reader *reader)
{
	return (uint16_t)reader_uint(reader, 2);
}

static inline uint32_t reader_u32(struct reader *reader)
{
	return (uint32_t)reader_uint(reader, 4);
}

static inline uint64_t reader_u64(struct reader *reader)
{
	return reader_uint(reader, 8);
}

/* Seven bits a byte, the lowest first: DWARF's ULEB128, and the varint of protocol buffers. */
static inline uint64_t reader_varint(struct reader *reader)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = reader_u8(reader);
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	return value;
}

/* Steps over a string and its NUL. Returns "" and fails if the NUL is missing. */
static inline const char *reader_string(struct reader *reader)
{
	size_t left = reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->data + reader->at, left) : 0;
	const uint8_t *bytes = reader_bytes(reader, length + 1);

	return bytes ? (const char *)bytes : "";
}

/* The same for one that has its size before it, in 32 bits. */
static inline const char *reader_sized_string(struct reader *reader)
{
	struct reader string = reader_part(reader, reader_u32(reader));
	const char *text = reader_string(&string);

	reader->failed |= string.failed;
	return text;
}

#endif
