/*
 * Cuts trace into slices at places that its bytes choose, with no parsing. So trace that recurs is
 * soon cut in the same places each time, wherever the cutting began.
 */
#ifndef DECODER_COUNTS_SLICES_H
#define DECODER_COUNTS_SLICES_H

#include <stddef.h>
#include <stdint.h>

enum {
	MIN_SLICE_SIZE = 48,
	SLICE_CHOICES = 64,
	MAX_SLICE_SIZE = MIN_SLICE_SIZE + SLICE_CHOICES - 1,
	MAX_SLICED_SIZE = 65 * 1024, /* a chunk, and what the last one left */
	MAX_SLICES_IN_HALF = MAX_SLICED_SIZE / 2 / MIN_SLICE_SIZE + 1,
	/* So many slices past the last can be read, for prefetching. */
	SLICES_LOOK_AHEAD = 8,
};

/* Each ends where the next starts, but for one in the middle that may end later. */
struct slice {
	uint32_t start; /* an index into the bytes */
	uint32_t end;
	uint32_t hash;
};

struct slices {
	struct slice items[2 * MAX_SLICES_IN_HALF + 1 + SLICES_LOOK_AHEAD];
	uint32_t count; /* one more has a start */
};

/*
 * Each makes the slices that begin from start on, before end, which is at most MAX_SLICED_SIZE
 * further. It reads MAX_SLICE_SIZE bytes past end. The second is for processors with AVX2.
 */
void slice_portable(struct slices *slices, const uint8_t *bytes, uint32_t start, uint32_t end);
void slice_avx2(struct slices *slices, const uint8_t *bytes, uint32_t start, uint32_t end);

#endif
