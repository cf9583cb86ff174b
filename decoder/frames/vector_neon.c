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

const struct vector_ops *vector_best(void)
{
	static const struct vector_ops neon = { "neon", unpack_frames };

	return &neon;
}
#endif
