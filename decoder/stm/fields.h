/*
 * STPv2 as Arm's System Trace Macrocell sends it (IHI0054). It is a stream of nibbles: the low one
 * of a byte comes first, and the most significant one of a value.
 */
#ifndef DECODER_STM_FIELDS_H
#define DECODER_STM_FIELDS_H

#include "base/bits.h"

#define STMTCSR_TSEN BIT(1)

/* Each is written in the order of its nibbles. M: marked. TS: with a timestamp. */
enum stm_opcode {
	STM_NULL = 0x0,
	STM_M8 = 0x1,
	STM_MERR = 0x2,
	STM_C8 = 0x3,
	STM_D8 = 0x4, /* D16, D32 and D64 follow, as they do each form of D8 */
	STM_D8_MTS = 0x8,
	STM_D4 = 0xc,
	STM_D4_MTS = 0xd,
	STM_FLAG_TS = 0xe,
	STM_GERR = 0xf2,
	STM_C16 = 0xf3,
	STM_D8_TS = 0xf4,
	STM_D8_M = 0xf8,
	STM_D4_TS = 0xfc,
	STM_D4_M = 0xfd,
	STM_FLAG = 0xfe,
	STM_ASYNC = 0xff,
	STM_VERSION = 0xf00,
	STM_NULL_TS = 0xf01,
	STM_TRIG = 0xf06,
	STM_TRIG_TS = 0xf07,
	STM_FREQ = 0xf08,
};

enum {
	STM_ASYNC_NIBBLES = 21, /* of F, and then a 0 */
	STM_VERSION_BINARY = 3,
	STM_VERSION_GRAY = 4,
	/* The first nibble of a timestamp is its length, but for these: */
	STM_LENGTH_14 = 0xd,
	STM_LENGTH_16 = 0xe,
	STM_LENGTH_RESERVED = 0xf,
};

#endif
