/* The register MIDR_EL1, which says what a CPU is. */
#ifndef BASE_MIDR_H
#define BASE_MIDR_H

#include "base/bits.h"

#define MIDR_IMPLEMENTER  GENMASK(31, 24)
#define MIDR_ARCHITECTURE GENMASK(19, 16)
#define MIDR_PART	  GENMASK(15, 4)

/* Without the variant and the revision. */
static inline uint64_t midr_model(uint64_t midr)
{
	return midr & (MIDR_IMPLEMENTER | MIDR_ARCHITECTURE | MIDR_PART);
}

#endif
