/* NEON, which every AArch64 processor has. */
#include "decoder/frames/vector.h"

#ifdef __AARCH64EL__
#include <arm_neon.h>

enum {
	WIDTH = 16
};

static size_t unpack_frames(const uint8_t *frames, size_t count, struct unpacking *unpacking)
{
	static const uint16_t bits[] = { 1, 2, 4, 8, 16, 32, 64, 128 };
	const uint8x16_t aux_bits = vreinterpretq_u8_u16(vld1q_u16(bits));
	const uint8x16_t flags = vreinterpretq_u8_u16(vdupq_n_u16(FRAME_IS_ID));
	struct unpacking ours = *unpacking;
	size_t done = 0;

	for (; done < count; done++) {
		uint8x16_t frame = vld1q_u8(frames + done * FRAME_SIZE);
		uint8x16_t aux = vandq_u8(vdupq_laneq_u8(frame, FRAME_DATA_SIZE), aux_bits);

		if (LIKELY(!vmaxvq_u32(vreinterpretq_u32_u8(vandq_u8(frame, flags))))) {
			vst1q_u8(ours.data, vorrq_u8(frame, vminq_u8(aux, flags)));
			ours.data += FRAME_DATA_SIZE;
		} else if (!unpack_around_id(frames, done, &ours)) {
			break;
		}
	}
	*unpacking = ours;
	return done;
}

static size_t find_async_neon(const uint8_t *bytes, size_t size)
{
	const uint8x16_t end = vdupq_n_u8(ASYNC_END);
	size_t at = 0;

	for (; at + WIDTH + ASYNC_ZEROS <= size; at += WIDTH) {
		/* Candidates have the first zero, the last zero and the end in place. */
		uint8x16_t zeros =
			vorrq_u8(vld1q_u8(bytes + at), vld1q_u8(bytes + at + ASYNC_ZEROS - 1));
		uint8x16_t wrong =
			vorrq_u8(zeros, veorq_u8(vld1q_u8(bytes + at + ASYNC_ZEROS), end));

		if (vminvq_u8(wrong))
			continue;
		for (size_t start = at; start < at + WIDTH; start++)
			if (is_async(bytes + start))
				return start;
	}
	return at + vector_portable.find_async(bytes + at, size - at);
}

const struct vector_ops *vector_best(void)
{
	static const struct vector_ops neon = { "neon", unpack_frames, find_async_neon };

	return &neon;
}
#endif
