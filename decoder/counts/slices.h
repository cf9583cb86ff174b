/*
 * Cuts trace into slices at places that its bytes choose, with no parsing. So trace that recurs is
 * cut in the same places each time, wherever the cutting began.
 */
#ifndef DECODER_COUNTS_SLICES_H
#define DECODER_COUNTS_SLICES_H

#include <stddef.h>
#include <stdint.h>

#ifndef LO
#define LO 48
#define CH 64
#endif
enum {
	MIN_SLICE_SIZE = LO,
	SLICE_CHOICES = CH,
	MAX_SLICE_SIZE = MIN_SLICE_SIZE + SLICE_CHOICES - 1,
	/* So many bytes from a slice's start are read. */
	SLICE_READS = MAX_SLICE_SIZE + 8,
};

struct slice {
	uint32_t start; /* an index into the bytes */
	uint32_t hash;
};

/*
 * Makes up to most slices, from start on, that begin before end, and returns how many. One more
 * gets only a start. The second is for x86-64 processors with AVX2.
 */
size_t slice_portable(struct slice *slices, size_t most, const uint8_t *bytes, uint32_t start,
		      uint32_t end);
size_t slice_avx2(struct slice *slices, size_t most, const uint8_t *bytes, uint32_t start,
		  uint32_t end);

#endif
