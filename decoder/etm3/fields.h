/* The packets that only ETMv3 has (Arm IHI 0014). */
#ifndef DECODER_ETM3_FIELDS_H
#define DECODER_ETM3_FIELDS_H

#include "base/bits.h"

enum etm3_header {
	ETM3_CYCLE_COUNT = 0x04,
	ETM3_STORE_FAILED = 0x50,
	ETM3_DATA_SUPPRESSED = 0x62,
	ETM3_ISYNC_WITH_CYCLES = 0x70,
	ETM3_EXCEPTION_ENTRY = 0x7e,
	/* These have fields, which are 0 here. */
	ETM3_DATA = 0x02,
	ETM3_OUT_OF_ORDER_DATA = 0x00,
	ETM3_PLACEHOLDER = 0x50,
	ETM3_VALUE_NOT_TRACED = 0x6a,
	ETM3_P_HEADER_PAIR = 0x82,
	ETM3_P_HEADER_SAME_CYCLE = 0x92,
};

/* A P-header has some E atoms and then maybe an N, or else a pair of any, with 1 for N. */
#define P_HEADER_IS_PAIR BIT(1)
#define P_HEADER_E	 GENMASK(5, 2)
#define P_HEADER_N	 BIT(6)
#define P_HEADER_FIRST	 BIT(3)
#define P_HEADER_SECOND	 BIT(2)
/*
 * If cycle-accurate, each atom has a cycle; or the field counts cycles, and then one may be an E.
 */
#define P_HEADER_IS_WAIT BIT(5)
#define P_HEADER_COUNT	 GENMASK(4, 2)
#define P_HEADER_THEN_E	 BIT(6)

/* The fifth byte of an address with an exception in the form of ETMv3.0. */
#define OLD_BRANCH_EXCEPTION GENMASK(5, 3)
#define OLD_BRANCH_CANCEL    BIT(6)

#define DATA_SIZE	       GENMASK(3, 2)
#define DATA_HAS_ADDRESS       BIT(5)
#define OUT_OF_ORDER_TAG       GENMASK(6, 5)
#define PLACEHOLDER_TAG	       GENMASK(3, 2)
#define NOT_TRACED_HAS_ADDRESS BIT(4)

#endif
