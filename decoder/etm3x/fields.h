/* The registers and packets that ETMv3 (Arm IHI 0014) and the PTM (IHI 0035) have in common. */
#ifndef DECODER_ETM3X_FIELDS_H
#define DECODER_ETM3X_FIELDS_H

#include "base/bits.h"

#define ETMCR_DATA_VALUES      BIT(2)
#define ETMCR_DATA_ADDRESSES   BIT(3)
#define ETMCR_BRANCH_BROADCAST BIT(8)
#define ETMCR_CYCLE_ACCURATE   BIT(12)
#define ETMCR_CONTEXT_ID_SIZE  GENMASK(15, 14)
#define ETMCR_DATA_ONLY	       BIT(20)
#define ETMCR_TIMESTAMPS       BIT(28)
#define ETMCR_RETURN_STACK     BIT(29)
#define ETMCR_VMID	       BIT(30)

#define ETMIDR_MINOR	   GENMASK(7, 4)
#define ETMIDR_MAJOR	   GENMASK(11, 8)
#define ETMIDR_WHOLE_T32   BIT(18) /* a wide instruction has one atom, and not two */
#define ETMIDR_ALTERNATIVE BIT(20) /* the encoding of addresses */

#define ETMCCER_BARRIERS	  BIT(24) /* are waypoints */
#define ETMCCER_BINARY_TIMESTAMPS BIT(28) /* and not Gray code */
#define ETMCCER_WIDE_TIMESTAMPS	  BIT(29) /* 64 bits, and not 48 */

enum {
	ETMIDR_MAJOR_ETM3 = 2,
	ETMIDR_MAJOR_PTM = 3,
	/* The units that stand in where the registers are not known. */
	CORTEX_M4_ETMIDR = 0x4114f250,
	CORTEX_M4_ETMCCER = 0x18541800,
	CORTEX_A7_ETMIDR = 0x410cf250,
	CORTEX_A7_ETMCCER = 0x344008f2,
	CORTEX_A9_ETMIDR = 0x411cf301,
	CORTEX_A9_ETMCCER = 0x000008ea,
	CORTEX_A15_ETMIDR = 0x411cf312,
	CORTEX_A15_ETMCCER = 0x34c01ac2,
};

/* An odd header begins a Branch Address, and an even one from ETM3X_ATOMS up holds atoms. */
enum etm3x_header {
	ETM3X_ASYNC = 0x00,
	ETM3X_ISYNC = 0x08,
	ETM3X_TRIGGER = 0x0c,
	ETM3X_VMID = 0x3c,
	ETM3X_TIMESTAMP = 0x42,
	ETM3X_TIMESTAMP_NEW_CLOCK = 0x46,
	ETM3X_IGNORE = 0x66,
	ETM3X_CONTEXT_ID = 0x6e,
	ETM3X_EXCEPTION_RETURN = 0x76,
	ETM3X_ATOMS = 0x80,
};

enum {
	ETM3X_ASYNC_ZEROS = 5,
	ETM3X_ASYNC_END = 0x80,
	ETM3X_MAX_ADDRESS_SIZE = 5,
};

#define ETM3X_MORE BIT(7) /* in a byte of an address or a number: another follows */

/* The information byte of an I-sync. */
#define ISYNC_RES1    BIT(0)
#define ISYNC_HYP     BIT(1)
#define ISYNC_ALT_ISA BIT(2)
#define ISYNC_NS      BIT(3)
#define ISYNC_JAZELLE BIT(4) /* ETMv3 */
#define ISYNC_REASON  GENMASK(6, 5)
#define ISYNC_LSIP    BIT(7) /* ETMv3: a load or store is in progress */

/* A Branch Address. */
#define BRANCH_HEADER	 BIT(0)
#define BRANCH_EXCEPTION BIT(6) /* in its last byte: exception bytes follow */
/* The highest of these in a fifth byte gives the instruction set. The address lies below it. */
#define BRANCH_A32     BIT(3)
#define BRANCH_T32     BIT(4)
#define BRANCH_JAZELLE BIT(5)

/* The first exception byte, and the two that may follow. */
#define BRANCH_NS	   BIT(0)
#define BRANCH_NUMBER_LOW  GENMASK(4, 1)
#define BRANCH_CANCEL	   BIT(5) /* ETMv3 */
#define BRANCH_ALT_ISA	   BIT(6)
#define BRANCH_NUMBER_HIGH GENMASK(4, 0)
#define BRANCH_HYP	   BIT(5)
#define BRANCH_IS_RESUME   BIT(6) /* ETMv3: the byte holds no number */

/* The exceptions of the A and R profiles. Those from reset on are in the order of their vectors. */
enum etm3x_exception {
	ETM3X_DEBUG_HALT = 1,
	ETM3X_SMC,
	ETM3X_HYP_ENTRY,
	ETM3X_ASYNC_ABORT,
	ETM3X_JAZELLE_CHECK,
	ETM3X_RESET = 8,
	ETM3X_UNDEFINED,
	ETM3X_SVC,
	ETM3X_PREFETCH_ABORT,
	ETM3X_DATA_ABORT,
	ETM3X_GENERIC,
	ETM3X_IRQ,
	ETM3X_FIQ,
};

/* The first byte of a cycle-accurate PTM's count. Up to four more have seven bits each. */
#define PTM_COUNT_LOW  GENMASK(5, 2)
#define PTM_COUNT_MORE BIT(6)

enum {
	PTM_COUNT_MORE_BYTES = 4
};

#endif
