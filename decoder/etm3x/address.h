/* How an address of one to five bytes replaces the low bits of the one before. */
#ifndef DECODER_ETM3X_ADDRESS_H
#define DECODER_ETM3X_ADDRESS_H

#include "decoder/etm3x/fields.h"

/* Each is the number of low bits that the addresses of that instruction set leave out. */
enum etm3x_isa {
	ETM3X_JAZELLE,
	ETM3X_T32,
	ETM3X_A32,
};

/* Of a fifth byte that has one of the three bits. */
static ALWAYS_INLINE enum etm3x_isa etm3x_isa_of(uint8_t fifth)
{
	if (fifth & BRANCH_JAZELLE)
		return ETM3X_JAZELLE;
	return fifth & BRANCH_T32 ? ETM3X_T32 : ETM3X_A32;
}

/* Has the last of so many bytes a BRANCH_EXCEPTION bit? */
static ALWAYS_INLINE bool etm3x_can_flag(size_t size, bool alternative)
{
	return (size == ETM3X_MAX_ADDRESS_SIZE) | (alternative & (size > 1));
}

/* bytes has the first in its low bits. What lies past size of them does not matter. */
static ALWAYS_INLINE uint32_t etm3x_merge_address(uint32_t last, uint64_t bytes, size_t size,
						  bool alternative, enum etm3x_isa isa)
{
	static const uint32_t masks[][ETM3X_MAX_ADDRESS_SIZE + 1] = {
		{ 0, GENMASK(5, 0), GENMASK(12, 0), GENMASK(19, 0), GENMASK(26, 0), UINT32_MAX },
		{ 0, GENMASK(5, 0), GENMASK(11, 0), GENMASK(18, 0), GENMASK(25, 0), UINT32_MAX },
	};
	const uint32_t mask = masks[alternative][size];
	const uint32_t bits =
		(uint32_t)(FIELD_GET(GENMASK(6, 1), bytes) | FIELD_GET(GENMASK(14, 8), bytes) << 6 |
			   FIELD_GET(GENMASK(22, 16), bytes) << 13 |
			   FIELD_GET(GENMASK(30, 24), bytes) << 20 |
			   FIELD_GET(GENMASK(36, 32), bytes) << 27);

	return ((last >> isa & ~mask) | (bits & mask)) << isa;
}

#endif
