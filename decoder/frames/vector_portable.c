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

static size_t find_async_portable(const uint8_t *bytes, size_t size)
{
	/* Eleven zeros hold four that begin at a multiple of eight, counted from anywhere. */
	for (size_t probe = 0; probe + sizeof(uint32_t) <= size; probe += 8) {
		if (load_le32(bytes + probe))
			continue;
		for (size_t at = probe - MIN(probe, 7); at <= probe; at++)
			if (at + ASYNC_SIZE <= size && is_async(bytes + at))
				return at;
	}
	return size;
}

const struct vector_ops vector_portable = { "portable", unpack_frames, find_async_portable };

#if !defined(__x86_64__) && !defined(__AARCH64EL__)
const struct vector_ops *vector_best(void)
{
	return &vector_portable;
}
#endif
