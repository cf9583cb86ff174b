/* The MTB's registers and records (Arm DDI 0486). */
#ifndef DECODER_MTB_FIELDS_H
#define DECODER_MTB_FIELDS_H

#include "base/bits.h"

#define MTB_POSITION_WRAP    BIT(2)
#define MTB_POSITION_POINTER GENMASK(31, 3) /* where the next record goes, in place */
#define MTB_MASTER_MASK	     GENMASK(4, 0)  /* the ring has MTB_MIN_RING_SIZE << this */

/* A record is one little-endian doubleword. Its addresses lack bit 0. */
#define MTB_A		BIT(0)
#define MTB_SOURCE	GENMASK(31, 1)
#define MTB_S		BIT(32)
#define MTB_DESTINATION GENMASK(63, 33)

enum {
	MTB_RECORD_SIZE = 8,
	MTB_MIN_RING_SIZE = 16,
};

/* A return goes by way of one of these, and so takes two records. */
#define MTB_FNC_RETURN UINT32_C(0xfefffffe)
#define MTB_EXC_RETURN UINT32_C(0xff000000) /* and all above */

static inline uint32_t mtb_source(uint64_t record)
{
	return (uint32_t)FIELD_GET(MTB_SOURCE, record) << 1;
}

static inline uint32_t mtb_destination(uint64_t record)
{
	return (uint32_t)FIELD_GET(MTB_DESTINATION, record) << 1;
}

#endif
