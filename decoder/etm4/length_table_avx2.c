/*
 * As length_table_portable.c, with a table look-up and saturating sums, which compilers do not
 * find.
 */
#include "decoder/etm4/length_table.h"

#include "base/processor.h"

#ifdef __x86_64__
enum {
	WIDTH = sizeof(__m256i)
};

AVX2 static inline __m256i each(uint64_t byte)
{
	return _mm256_set1_epi8((char)byte);
}

AVX2 static inline void store(uint8_t *bytes, __m256i vector)
{
	_mm256_storeu_si256((__m256i_u *)bytes, vector);
}

/* Stores the forms, and returns each packet's own size or, for an atom, NONE_NEAR. */
AVX2 static inline __m256i classify(const uint8_t *bytes, uint8_t *forms)
{
	enum {
		NO = NOT_AN_ADDRESS
	};
	const __m256i by_form = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(1, 1, 1, NO, NO, 2, 2, NO, NO, NO, 5, 5, NO, 9, 9, NO));
	__m256i headers = avx2_load(bytes);
	/* Any header but those of plain addresses takes the last form, which no address has. */
	__m256i form = _mm256_min_epu8(_mm256_xor_si256(headers, each(ETM_ADDRESS_MATCH)),
				       each(FORM_COUNT - 1));
	__m256i size = _mm256_shuffle_epi8(by_form, form);
	__m256i is_longer = _mm256_and_si256(_mm256_cmpeq_epi8(size, each(2)),
					     _mm256_cmpgt_epi8(each(0), avx2_load(bytes + 1)));
	__m256i is_atom = _mm256_cmpeq_epi8(_mm256_max_epu8(headers, each(ETM_ATOM)), headers);

	store(forms, _mm256_add_epi8(form, _mm256_and_si256(is_longer, each(FORM_LONGER))));
	return _mm256_or_si256(_mm256_sub_epi8(size, is_longer), is_atom);
}

/* Looks twice as far. next holds the bytes that follow here. */
#define LOOK_FURTHER(here, next, distance)                                                       \
	_mm256_min_epu8(                                                                         \
		here,                                                                            \
		_mm256_adds_epu8(_mm256_alignr_epi8(_mm256_permute2x128_si256(here, next, 0x21), \
						    here, distance),                             \
				 each(FIELD_PREP(NEAREST_DISTANCE, distance))))

AVX2 void length_table_avx2(struct length_table *restrict table, const uint8_t *restrict bytes,
			    size_t size)
{
	const size_t end = in_whole_vectors(size);
	/* From the end backwards, so that what each pass needs of later bytes is at hand. */
	__m256i next_1 = classify(bytes + end, table->forms + end);
	__m256i next_2 = LOOK_FURTHER(next_1, next_1, 1);
	__m256i next_4 = LOOK_FURTHER(next_2, next_2, 2);

	for (ptrdiff_t at = (ptrdiff_t)end - WIDTH; at >= 0; at -= WIDTH) {
		__m256i within_1 = classify(bytes + at, table->forms + at);
		__m256i within_2 = LOOK_FURTHER(within_1, next_1, 1);
		__m256i within_4 = LOOK_FURTHER(within_2, next_2, 2);
		__m256i nearest = LOOK_FURTHER(within_4, next_4, 4);
		__m256i distance =
			_mm256_srli_epi16(_mm256_and_si256(nearest, each(NEAREST_DISTANCE)),
					  FIELD_SHIFT(NEAREST_DISTANCE));

		store(table->atom_packets + at, distance);
		store(table->sizes + at,
		      _mm256_add_epi8(distance, _mm256_and_si256(nearest, each(NEAREST_SIZE))));
		next_1 = within_1;
		next_2 = within_2;
		next_4 = within_4;
	}
}
#endif
