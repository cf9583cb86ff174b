/* AVX2, chosen at run time: the rest of the library is built for any x86-64. */
#include "decoder/frames/vector.h"

#include "base/processor.h"

#ifdef __x86_64__
enum {
	WIDTH = 32
};

AVX2 static size_t unpack_frames(const uint8_t *frames, size_t count, uint8_t *data)
{
	const __m256i flags = _mm256_set1_epi16(FRAME_IS_ID);
	const __m256i aux_index = _mm256_set1_epi8(FRAME_DATA_SIZE);
	const __m256i aux_bits =
		_mm256_broadcastsi128_si256(_mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128));
	size_t done = 0;

	for (; done + 2 <= count; done += 2) {
		__m256i pair = avx2_load(frames + done * FRAME_SIZE);
		__m256i aux = _mm256_and_si256(_mm256_shuffle_epi8(pair, aux_index), aux_bits);
		uint8_t *out = data + done * FRAME_DATA_SIZE;

		if (!_mm256_testz_si256(pair, flags))
			break;
		pair = _mm256_or_si256(pair, _mm256_min_epu8(aux, flags));
		_mm_storeu_si128((__m128i_u *)out, _mm256_castsi256_si128(pair));
		_mm_storeu_si128((__m128i_u *)(out + FRAME_DATA_SIZE),
				 _mm256_extracti128_si256(pair, 1));
	}
	if (done == count || frame_id_bytes(frames + done * FRAME_SIZE))
		return done;
	frame_restore(frames + done * FRAME_SIZE, data + done * FRAME_DATA_SIZE);
	return done + 1;
}

AVX2 static size_t find_async_avx2(const uint8_t *bytes, size_t size)
{
	const __m256i end = _mm256_set1_epi8((char)ASYNC_END);
	size_t at = 0;

	for (; at + WIDTH + ASYNC_ZEROS <= size; at += WIDTH) {
		/* Candidates have the first zero, the last zero and the end in place. */
		__m256i zeros = _mm256_or_si256(avx2_load(bytes + at),
						avx2_load(bytes + at + ASYNC_ZEROS - 1));
		__m256i wrong = _mm256_or_si256(
			zeros, _mm256_xor_si256(avx2_load(bytes + at + ASYNC_ZEROS), end));
		uint32_t found = (uint32_t)_mm256_movemask_epi8(
			_mm256_cmpeq_epi8(wrong, _mm256_setzero_si256()));

		for (; found; found &= found - 1)
			if (is_async(bytes + at + __builtin_ctz(found)))
				return at + (size_t)__builtin_ctz(found);
	}
	return at + vector_portable.find_async(bytes + at, size - at);
}

const struct vector_ops *vector_best(void)
{
	static const struct vector_ops avx2 = { "avx2", unpack_frames, find_async_avx2 };

	return processor_has_avx2() ? &avx2 : &vector_portable;
}
#endif
