/*
 * Cuts trace into chunks at places that its bytes choose, with no parsing. So trace that recurs is
 * soon cut in the same places each time, wherever the cutting began.
 */
#ifndef DECODER_CORE_CHUNKS_H
#define DECODER_CORE_CHUNKS_H

#include <stddef.h>
#include <stdint.h>

enum {
	MIN_CHUNK_SIZE = 48,
	CHUNK_CHOICES = 64,
	MAX_CHUNK_SIZE = MIN_CHUNK_SIZE + CHUNK_CHOICES - 1,
	MAX_CHUNKED_SIZE = 65 * 1024, /* one read, and what the last one left */
	MAX_CHUNKS_IN_HALF = MAX_CHUNKED_SIZE / 2 / MIN_CHUNK_SIZE + 1,
	/* So many chunks past the last can be read, for prefetching. */
	CHUNKS_LOOK_AHEAD = 8,
};

/* Each ends where the next starts, but for one in the middle that may end later. */
struct chunk {
	uint32_t start; /* an index into the bytes */
	uint32_t end;
	uint32_t hash;
};

struct chunks {
	struct chunk items[2 * MAX_CHUNKS_IN_HALF + 1 + CHUNKS_LOOK_AHEAD];
	uint32_t count; /* one more has a start */
};

/*
 * Each makes the chunks that begin from start on, before end, which is at most MAX_CHUNKED_SIZE
 * further. It reads MAX_CHUNK_SIZE bytes past end. The second is for processors with AVX2.
 */
void cut_chunks_portable(struct chunks *chunks, const uint8_t *bytes, uint32_t start, uint32_t end);
void cut_chunks_avx2(struct chunks *chunks, const uint8_t *bytes, uint32_t start, uint32_t end);

#endif
