/* The encodings of SPE packets. */
#ifndef DECODER_SPE_FIELDS_H
#define DECODER_SPE_FIELDS_H

#include "base/bits.h"

/* Headers, with their variable fields zero. */
enum {
	SPE_PADDING = 0x00,
	SPE_END = 0x01,
	SPE_EXTENDED = 0x20,  /* SPE_HEADER_LOW_INDEX; the real header follows */
	SPE_EVENTS = 0x42,    /* SPE_HEADER_SIZE */
	SPE_SOURCE = 0x43,    /* SPE_HEADER_SIZE */
	SPE_OPERATION = 0x48, /* SPE_HEADER_LOW_INDEX */
	SPE_CONTEXT = 0x64,   /* SPE_HEADER_LOW_INDEX */
	SPE_TIMESTAMP = 0x71,
	SPE_COUNTER = 0x98, /* SPE_HEADER_INDEX */
	SPE_ADDRESS = 0xb0, /* SPE_HEADER_INDEX */
};

#define SPE_HEADER_SIZE	     GENMASK(5, 4) /* log2 of the payload's bytes */
#define SPE_HEADER_INDEX     GENMASK(2, 0)
#define SPE_HEADER_LOW_INDEX GENMASK(1, 0)
#define SPE_INDEX_EXTENSION  GENMASK(4, 3) /* the bits of an index that an extended header holds */

/* The values of SPE_HEADER_SIZE, in place. */
enum spe_payload_size {
	SPE_PAYLOAD_1 = 0x00,
	SPE_PAYLOAD_2 = 0x10,
	SPE_PAYLOAD_4 = 0x20,
	SPE_PAYLOAD_8 = 0x30,
};

enum {
	SPE_MAX_PACKET_SIZE = 16,   /* an alignment packet's */
	SPE_MAX_RECORD_SIZE = 2048, /* the most that PMSIDR_EL1.MaxSize can state */
	SPE_INSTRUCTION_SIZE = 4,   /* only A64 is sampled */
};

enum spe_address_index {
	SPE_ADDRESS_PC,
	SPE_ADDRESS_TARGET,
	SPE_ADDRESS_VA,
	SPE_ADDRESS_PA,
	SPE_ADDRESS_PREVIOUS_TARGET,
};

#define SPE_ADDRESS_BITS 56
#define SPE_ADDRESS_ADDR GENMASK(55, 0)
#define SPE_ADDRESS_TAG	 GENMASK(63, 56) /* of a VA */
#define SPE_ADDRESS_NS	 BIT(63)	 /* of the others */
#define SPE_ADDRESS_NSE	 BIT(60)
#define SPE_ADDRESS_EL	 GENMASK(62, 61) /* of code */
#define SPE_ADDRESS_CH	 BIT(62)	 /* of a PA */
#define SPE_ADDRESS_PAT	 GENMASK(59, 56)

enum spe_counter_index {
	SPE_COUNTER_TOTAL,
	SPE_COUNTER_ISSUE,
	SPE_COUNTER_TRANSLATION,
	SPE_COUNTER_ALTERNATE = 4,
};

enum spe_context_index {
	SPE_CONTEXT_EL1,
	SPE_CONTEXT_EL2,
};

enum spe_class {
	SPE_CLASS_OTHER,
	SPE_CLASS_MEMORY,
	SPE_CLASS_BRANCH,
};

/* Subclasses of SPE_CLASS_OTHER. */
#define SPE_OTHER_COND	 BIT(0)
#define SPE_OTHER_FP	 BIT(1)
#define SPE_OTHER_ASE	 BIT(2)
#define SPE_OTHER_VECTOR BIT(3) /* SVE or SME */
#define SPE_SME_ETS_HIGH GENMASK(6, 4)
#define SPE_SME_ETS_LOW	 BIT(2)
/* Of SVE, in that class and the next. */
#define SPE_SVE_PRED BIT(2)
#define SPE_SVE_EVL  GENMASK(6, 4)
/* Of SPE_CLASS_MEMORY. */
#define SPE_MEMORY_STORE BIT(0)
#define SPE_MEMORY_AT	 BIT(2)
#define SPE_MEMORY_EXCL	 BIT(3)
#define SPE_MEMORY_AR	 BIT(4)
#define SPE_MEMORY_SG	 BIT(7)
#define SPE_MEMORY_COMM	 BIT(2)
/* Of SPE_CLASS_BRANCH. */
#define SPE_BRANCH_COND BIT(0)
#define SPE_BRANCH_IND	BIT(1)
#define SPE_BRANCH_GCS	BIT(2)
#define SPE_BRANCH_CR	GENMASK(4, 3)

/* The subclasses of SPE_CLASS_MEMORY, with their variable fields zero. */
enum spe_memory_subclass {
	SPE_MEMORY_GENERAL = 0x00,
	SPE_MEMORY_EXTENDED = 0x02,
	SPE_MEMORY_SIMD = 0x04,
	SPE_MEMORY_SVE = 0x08,
	SPE_MEMORY_UNSPECIFIED = 0x10,
	SPE_MEMORY_TAG = 0x14,
	SPE_MEMORY_COPY = 0x20,
	SPE_MEMORY_SET = 0x25,
	SPE_MEMORY_SYSTEM = 0x30,
	SPE_MEMORY_GCS = 0x40,
};

/* The values of SPE_BRANCH_CR. */
enum spe_branch_role {
	SPE_ROLE_UNSTATED,
	SPE_ROLE_CALL,
	SPE_ROLE_RETURN,
	SPE_ROLE_JUMP,
};

#endif
