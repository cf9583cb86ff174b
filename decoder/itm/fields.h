/* The packets of an ITM and its DWT, from the Armv7-M and Armv8-M manuals' debug protocol. */
#ifndef DECODER_ITM_FIELDS_H
#define DECODER_ITM_FIELDS_H

#include "base/bits.h"

#define ITMTCR_TSENA	  BIT(1)
#define ITMTCR_TXENA	  BIT(3) /* the DWT's packets */
#define ITMTCR_TSPRESCALE GENMASK(9, 8)
#define ITMTCR_GTSFREQ	  GENMASK(11, 10)

/* The header of a source packet. Any other has a size of 0. */
#define ITM_SIZE     GENMASK(1, 0) /* 1, 2 or 4 bytes */
#define ITM_HARDWARE BIT(2)
#define ITM_ADDRESS  GENMASK(7, 3) /* a stimulus port, or the DWT's discriminator */

#define ITM_MORE      BIT(7) /* of any other header, and each byte of its payload */
#define ITM_DIGIT     GENMASK(6, 0)
#define ITM_TYPE      GENMASK(3, 0) /* 0 for a local timestamp */
#define ITM_SHORT     GENMASK(6, 4) /* a local timestamp's ticks, or an extension's low bits */
#define ITM_DELAY     GENMASK(5, 4) /* enum tw_delay */
#define ITM_EXTENSION BIT(3)

#define ITM_GLOBAL_LOW	GENMASK(25, 0)
#define ITM_GLOBAL_WRAP BIT(27) /* of the first packet's payload: the high bits have changed */

enum itm_header {
	ITM_SYNC = 0x00,
	ITM_PRINTF = 0x01, /* a byte on port 0 */
	ITM_OVERFLOW = 0x70,
	ITM_GLOBAL_TIMESTAMP_1 = 0x94,
	ITM_GLOBAL_TIMESTAMP_2 = 0xb4,
	ITM_LONG_TIMESTAMP = 0xc0, /* with ITM_DELAY */
};

enum {
	ITM_SYNC_ZEROS = 5,
	ITM_SYNC_END = 0x80,
	ITM_PAGE_PORTS = 32,
	ITM_MAX_PAYLOAD = 4,
	ITM_MAX_GLOBAL_PAYLOAD = 6, /* of the second packet */
};

enum dwt_discriminator {
	DWT_COUNTER_WRAP = 0,
	DWT_EXCEPTION = 1,
	DWT_PC_SAMPLE = 2,
	DWT_PMU_OVERFLOW = 3,
	DWT_DATA_ADDRESS = 8, /* these two have the next fields */
	DWT_DATA_VALUE = 16,
	DWT_RESERVED = 24,
};

#define DWT_COMPARATOR	     GENMASK(2, 1)
#define DWT_ADDRESS_OR_WRITE BIT(0) /* and not a PC, or a read */

/* The payload of an exception. */
#define DWT_EXCEPTION_NUMBER   GENMASK(8, 0)
#define DWT_EXCEPTION_FUNCTION GENMASK(13, 12) /* 1: entered, 2: exited, 3: resumed */

/* That of a sample without a PC. */
enum {
	DWT_ASLEEP = 0x00,
	DWT_PROHIBITED = 0xff,
};

#endif
