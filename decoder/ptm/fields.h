/* The packets that only the PTM has (Arm IHI 0035). */
#ifndef DECODER_PTM_FIELDS_H
#define DECODER_PTM_FIELDS_H

#include "base/bits.h"

enum {
	PTM_WAYPOINT_UPDATE = 0x72
};

/* Up to five atoms under a marker, the oldest highest and 1 for N. If cycle-accurate, just one. */
#define PTM_ATOMS	GENMASK(6, 1)
#define PTM_NEWEST_ATOM BIT(1)

#endif
