/* An A-sync, by which a source's bytes are aligned: so many zeros, and then the end. */
#ifndef DECODER_ETM4_ASYNC_H
#define DECODER_ETM4_ASYNC_H

#include "base/bits.h"

enum {
	ASYNC_ZEROS = 11,
	ASYNC_END = 0x80,
	ASYNC_SIZE = ASYNC_ZEROS + 1,
};

static inline bool is_async(const uint8_t bytes[ASYNC_SIZE])
{
	return !load_le64(bytes) && load_le32(bytes + 8) == (uint32_t)ASYNC_END << 24;
}

/* The index of the first whole one; size if there is none. */
static inline size_t find_async(const uint8_t *bytes, size_t size)
{
	/* Eleven zeros hold four that begin at a multiple of eight, counted from anywhere. */
	for (size_t probe = 0; probe + sizeof(uint32_t) <= size; probe += 8) {
		if (load_le32(bytes + probe))
			continue;
		for (size_t at = probe - MIN(probe, 7); at <= probe; at++)
			if (at + ASYNC_SIZE <= size && is_async(bytes + at))
				return at;
	}
	return size;
}

#endif
