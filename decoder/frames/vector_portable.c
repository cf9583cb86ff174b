#include "decoder/frames/vector.h"

static size_t unpack_frames(const uint8_t *frames, size_t count, struct unpacking *unpacking)
{
	struct unpacking ours = *unpacking;
	size_t done = 0;

	for (; done < count; done++) {
		if (LIKELY(!frame_id_bytes(frames + done * FRAME_SIZE))) {
			frame_restore(frames + done * FRAME_SIZE, ours.data);
			ours.data += FRAME_DATA_SIZE;
		} else if (!unpack_around_id(frames, done, &ours)) {
			break;
		}
	}
	*unpacking = ours;
	return done;
}

const struct vector_ops vector_portable = { "portable", unpack_frames };

#if !defined(__x86_64__) && !defined(__AARCH64EL__)
const struct vector_ops *vector_best(void)
{
	return &vector_portable;
}
#endif
