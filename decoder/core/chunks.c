/* These loops have fixed counts and no branches, so compilers turn them into vector code. */
#include "decoder/core/chunks.h"

#include "base/bits.h"
#include "base/processor.h"

enum {
	PAIRS = CHUNK_CHOICES / 2,
	PART_SIZE = 32,
	PART_WORDS = PART_SIZE / sizeof(int16_t),
};

/* A scramble of two bytes, above the number of their place. */
static ALWAYS_INLINE int16_t score_of(const uint8_t *pair, int16_t place)
{
	return (int16_t)((load_le16(pair) * 0x9e37U & ~(CHUNK_CHOICES - 1U)) | (uint16_t)place);
}

/* The size of the chunk at bytes: it ends with the two bytes that score least. */
static ALWAYS_INLINE uint32_t size_of_chunk(const uint8_t *bytes)
{
	const uint8_t *pairs = bytes + MIN_CHUNK_SIZE - sizeof(uint16_t);
	int16_t least = INT16_MAX;
	int16_t place = CHUNK_CHOICES - 1;

#pragma GCC unroll 1
	for (size_t i = 0; i < PAIRS; i++, place -= 2) {
		int16_t even = score_of(pairs + 2 * i, place);
		int16_t odd = score_of(pairs + 2 * i + 1, (int16_t)(place - 1));
		int16_t less = MIN(even, odd);

		least = MIN(least, less);
	}
	return MAX_CHUNK_SIZE - (uint32_t)least % CHUNK_CHOICES;
}

/* Of the first, middle and last parts, which leave out little or nothing. */
static ALWAYS_INLINE uint32_t hash_of_chunk(const uint8_t *bytes, uint32_t size)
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

/* The chunks of half the bytes. */
struct half {
	struct chunk *next;
	uint32_t start;
	uint32_t end;
};

static ALWAYS_INLINE void cut(struct half *half, const uint8_t *bytes)
{
	uint32_t size = size_of_chunk(bytes + half->start);

	*half->next++ = (struct chunk){ half->start, half->start + size,
					hash_of_chunk(bytes + half->start, size) };
	half->start += size;
}

/* Each cut waits some 40 cycles for the one before, so two halves are cut side by side. */
static ALWAYS_INLINE void cut_chunks(struct chunks *chunks, const uint8_t *bytes, uint32_t start,
				     uint32_t end)
{
	struct chunk *later = chunks->items + MAX_CHUNKS_IN_HALF;
	uint32_t middle = end - (end - start) / 2;
	struct half first = { chunks->items, start, middle };
	struct half second = { later, middle, end };

	while (first.start < first.end && second.start < second.end) {
		cut(&first, bytes);
		cut(&second, bytes);
	}
	while (first.start < first.end)
		cut(&first, bytes);
	while (second.start < second.end)
		cut(&second, bytes);
	*second.next = (struct chunk){ .start = second.start };
	memmove(first.next, later, (size_t)(second.next + 1 - later) * sizeof(*later));
	chunks->count = (uint32_t)(first.next - chunks->items + (second.next - later));
}

void cut_chunks_portable(struct chunks *chunks, const uint8_t *bytes, uint32_t start, uint32_t end)
{
	cut_chunks(chunks, bytes, start, end);
}

#ifdef __x86_64__
AVX2 void cut_chunks_avx2(struct chunks *chunks, const uint8_t *bytes, uint32_t start, uint32_t end)
{
	cut_chunks(chunks, bytes, start, end);
}
#endif
