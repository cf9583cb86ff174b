/* AVX2, chosen at run time: the rest of the library is built for any x86-64. */
#include "decoder/frames/vector.h"

#include "base/processor.h"

#ifdef __x86_64__
enum {
	WIDTH = 32,
	EVEN_BYTES = 0x55555555, /* of a mask with a bit for each */
};

/* Two frames, with each auxiliary bit put back into its even byte. */
AVX2 static inline __m256i restore(__m256i pair)
{
	const __m256i aux_bits =
		_mm256_broadcastsi128_si256(_mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128));
	__m256i aux = _mm256_and_si256(_mm256_shuffle_epi8(pair, _mm256_set1_epi8(FRAME_DATA_SIZE)),
				       aux_bits);

	return _mm256_or_si256(pair, _mm256_min_epu8(aux, _mm256_set1_epi16(FRAME_IS_ID)));
}

/* Takes frames two at a time up to one with an ID byte, or the last, and returns how many. */
AVX2 static inline size_t unpack_pairs(const uint8_t *frames, size_t count, uint8_t *data)
{
	size_t done = 0;

	for (; done + 2 <= count; done += 2, data += 2 * (size_t)FRAME_DATA_SIZE) {
		__m256i pair = avx2_load(frames + done * FRAME_SIZE);
		uint32_t ids =
			(uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(pair, 7)) & EVEN_BYTES;

		_mm256_storeu2_m128i((__m128i_u *)(data + FRAME_DATA_SIZE), (__m128i_u *)data,
				     restore(pair));
		if (ids)
			return done + (size_t)__builtin_ctz(ids) / FRAME_SIZE;
	}
	return done;
}

/* As unpack_frames() for one frame. Whether it has an ID byte decides no branch. */
AVX2 static inline bool unpack_one(const uint8_t *frames, size_t number,
				   struct unpacking *unpacking)
{
	const __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	__m128i frame = _mm_loadu_si128((const __m128i_u *)(frames + number * FRAME_SIZE));
	unsigned ids = (unsigned)_mm_movemask_epi8(_mm_slli_epi16(frame, 7)) & EVEN_BYTES;
	unsigned ours = (unsigned)_mm_movemask_epi8(
		_mm_cmpeq_epi8(frame, _mm_set1_epi8((char)unpacking->id_byte)));
	unsigned at = (unsigned)__builtin_ctz(ids | 1U << FRAME_SIZE);
	/* From the ID byte on, each place takes the next byte. */
	__m128i order = _mm_sub_epi8(places, _mm_cmpgt_epi8(places, _mm_set1_epi8((char)(at - 1))));

	if (ids & ((ids - 1) | ~ours))
		return false;
	frame = _mm256_castsi256_si128(restore(_mm256_zextsi128_si256(frame)));
	_mm_storeu_si128((__m128i_u *)unpacking->data, _mm_shuffle_epi8(frame, order));
	*unpacking->repeats = (uint16_t)(number * FRAME_SIZE + at);
	unpacking->repeats += ids != 0;
	unpacking->data += FRAME_DATA_SIZE - (ids != 0);
	return true;
}

AVX2 static size_t unpack_frames(const uint8_t *frames, size_t count, struct unpacking *unpacking)
{
	struct unpacking ours = *unpacking;
	size_t done = 0;

	for (;; done++) {
		size_t plain = unpack_pairs(frames + done * FRAME_SIZE, count - done, ours.data);

		ours.data += plain * FRAME_DATA_SIZE;
		done += plain;
		if (done == count || !unpack_one(frames, done, &ours))
			break;
	}
	*unpacking = ours;
	return done;
}

const struct vector_ops *vector_best(void)
{
	static const struct vector_ops avx2 = { "avx2", unpack_frames };

	return processor_has_avx2() ? &avx2 : &vector_portable;
}
#endif
