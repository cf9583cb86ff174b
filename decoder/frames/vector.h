/*
 * The loops that pass over every byte of trace, once in portable C and once for each vector
 * instruction set. They need nothing but libc, so that the Arm version can be tested anywhere.
 */
#ifndef DECODER_FRAMES_VECTOR_H
#define DECODER_FRAMES_VECTOR_H

#include "decoder/frames/frame.h"

/* Frames that hold nothing but one source's data. A sink names even a lone source every few. */
struct unpacking {
	uint8_t *data;	   /* where the next byte goes, with room for every frame's and one more */
	uint16_t *repeats; /* likewise, for the indexes of the ID bytes in the frames */
	uint8_t id_byte;   /* that names the source */
};

enum {
	MAX_UNPACKED_FRAMES = 1024
};

struct vector_ops {
	const char *name;
	/*
	 * Copies the data of frames, and returns how many those were. It stops at the first that
	 * has an ID byte of another source, or two ID bytes.
	 */
	size_t (*unpack_frames)(const uint8_t *frames, size_t count, struct unpacking *unpacking);
};

extern const struct vector_ops vector_portable;

/* The fastest that this processor runs. */
const struct vector_ops *vector_best(void);

/* Bit 0 of each even byte of half a frame. */
#define HALF_FRAME_FLAGS UINT64_C(0x0001000100010001)

/* A bit for each even byte of a frame, set if that byte is an ID. */
static inline unsigned frame_id_bytes(const uint8_t raw[FRAME_SIZE])
{
	const uint64_t gather = UINT64_C(0x0001000200040008);
	uint64_t low = load_le64(raw) & HALF_FRAME_FLAGS;
	uint64_t high = load_le64(raw + 8) & HALF_FRAME_FLAGS;

	return (unsigned)((low | high << 4) * gather >> 48) & 0xff;
}

/* Half number 0 or 1 of a frame, with each auxiliary bit put back into its even byte. */
static inline uint64_t frame_half(const uint8_t raw[FRAME_SIZE], size_t half)
{
	const uint64_t spread = UINT64_C(0x0000200040008001);
	uint64_t aux = (uint64_t)raw[FRAME_DATA_SIZE] >> 4 * half & 0xf;

	return load_le64(raw + 8 * half) | (aux * spread & HALF_FRAME_FLAGS);
}

static inline void frame_restore(const uint8_t raw[FRAME_SIZE], uint8_t bytes[FRAME_SIZE])
{
	uint64_t low = frame_half(raw, 0);
	uint64_t high = frame_half(raw, 1);

	store_le(bytes, low, 8);
	store_le(bytes + 8, high, 8);
}

/* The same, closed up over byte number at. */
static inline void frame_restore_without(const uint8_t raw[FRAME_SIZE], uint32_t at,
					 uint8_t bytes[FRAME_SIZE])
{
	uint64_t low = frame_half(raw, 0);
	uint64_t high = frame_half(raw, 1);
	uint64_t in_high = -(uint64_t)(at / 8);
	uint64_t before = BIT(8 * (at % 8)) - 1;
	uint64_t low_stays = before | in_high;
	uint64_t high_stays = before & in_high;

	store_le(bytes, (low & low_stays) | ((low >> 8 | high << 56) & ~low_stays), 8);
	store_le(bytes + 8, (high & high_stays) | (high >> 8 & ~high_stays), 8);
}

/* As unpack_frames() for one frame, which has an ID byte. */
static inline bool unpack_around_id(const uint8_t *frames, size_t number,
				    struct unpacking *unpacking)
{
	const uint8_t *raw = frames + number * FRAME_SIZE;
	unsigned ids = frame_id_bytes(raw);
	uint32_t at = 2 * (uint32_t)__builtin_ctz(ids);

	if (ids & (ids - 1) || raw[at] != unpacking->id_byte)
		return false;
	frame_restore_without(raw, at, unpacking->data);
	unpacking->data += FRAME_DATA_SIZE - 1;
	*unpacking->repeats++ = (uint16_t)(number * FRAME_SIZE + at);
	return true;
}

#endif
