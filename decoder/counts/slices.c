/* These loops have fixed counts and no branches, so compilers turn them into vector code. */
#include "decoder/counts/slices.h"

#include "base/bits.h"
#include "base/processor.h"

#ifndef AFTER
#define AFTER 1
#endif

enum {
	PAIRS = SLICE_CHOICES / 2,
	PART_SIZE = 32,
	PART_WORDS = PART_SIZE / sizeof(int16_t),
};

/* A scramble of two bytes, above the number of their place. */
static ALWAYS_INLINE int16_t score_of(const uint8_t *pair, int16_t place)
{
	return (int16_t)((load_le16(pair) * 0x9e37 & -SLICE_CHOICES) | place);
}

/* The size of the slice at bytes: it ends with the two bytes that score least. */
static ALWAYS_INLINE uint32_t size_of_slice(const uint8_t *bytes)
{
	const uint8_t *pairs = bytes + MIN_SLICE_SIZE - sizeof(uint16_t);
	int16_t least = INT16_MAX;
	int16_t place = SLICE_CHOICES - 1;

#pragma GCC unroll 1
	for (size_t i = 0; i < PAIRS; i++, place -= 2) {
		int16_t even = score_of(pairs + 2 * i, place);
		int16_t odd = score_of(pairs + 2 * i + 1, (int16_t)(place - 1));
		int16_t less = MIN(even, odd);

		least = MIN(least, less);
	}
	return MAX_SLICE_SIZE - (uint32_t)least % SLICE_CHOICES;
}

/* Of the first, middle and last parts, which overlap and leave nothing out. */
static ALWAYS_INLINE uint32_t hash_of_slice(const uint8_t *bytes, uint32_t size)
{
	static const int16_t factors[PART_WORDS] = { 12979,  -7411, 30211, -19037, 5483,   27277,
						     -31667, 16831, -2659, 22447,  -14323, 9041,
						     -25919, 3371,  18199, -11597 };
	const uint8_t *middle = bytes + (size - PART_SIZE) / 2;
	const uint8_t *last = bytes + size - PART_SIZE;
	uint32_t sum = 0;

#pragma GCC unroll 1
	for (size_t i = 0; i < PART_WORDS; i++) {
		int16_t mixed =
			(int16_t)(load_le16(bytes + 2 * i) ^ load_le16(middle + 2 * i) * 0x6d2b ^
				  load_le16(last + 2 * i) * 0x3c6f);

		sum += (uint32_t)(mixed * factors[i]);
	}
	return sum * UINT32_C(0x9e3779b1);
}

static ALWAYS_INLINE size_t slice(struct slice *slices, size_t most, const uint8_t *bytes,
				  uint32_t start, uint32_t end)
{
	size_t count = 0;

	for (; count < most && start < end; count++) {
		uint32_t size = size_of_slice(bytes + start);

		slices[count] = (struct slice){ start, hash_of_slice(bytes + start, size + AFTER) };
		start += size;
	}
	slices[count] = (struct slice){ .start = start };
	return count;
}

size_t slice_portable(struct slice *slices, size_t most, const uint8_t *bytes, uint32_t start,
		      uint32_t end)
{
	return slice(slices, most, bytes, start, end);
}

#ifdef __x86_64__
AVX2 size_t slice_avx2(struct slice *slices, size_t most, const uint8_t *bytes, uint32_t start,
		       uint32_t end)
{
	return slice(slices, most, bytes, start, end);
}
#endif
