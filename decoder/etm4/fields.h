/* Every register field, header and packet field of ETMv4 (IHI0064) and ETE (DDI0608), once. */
#ifndef DECODER_ETM4_FIELDS_H
#define DECODER_ETM4_FIELDS_H

#include "decoder/etm4/async.h"

#define TRCIDR0_TRCDATA	  GENMASK(4, 3)
#define TRCIDR0_TRCBB	  BIT(5)
#define TRCIDR0_TRCCOND	  BIT(6)
#define TRCIDR0_TRCCCI	  BIT(7)
#define TRCIDR0_RETSTACK  BIT(9)
#define TRCIDR0_QSUPP	  GENMASK(16, 15)
#define TRCIDR0_TSMARK	  BIT(23)
#define TRCIDR0_TSSIZE	  GENMASK(28, 24)
#define TRCIDR0_COMMOPT	  BIT(29)
#define TRCIDR0_COMMTRANS BIT(30)

#define TRCIDR1_TRCARCHMIN GENMASK(7, 4)

#define TRCIDR2_IASIZE	 GENMASK(4, 0)
#define TRCIDR2_CIDSIZE	 GENMASK(9, 5)
#define TRCIDR2_VMIDSIZE GENMASK(14, 10)
#define TRCIDR2_CCSIZE	 GENMASK(28, 25)
#define TRCIDR2_WFXMODE	 BIT(31)

#define TRCDEVARCH_ARCHPART GENMASK(11, 0)
#define TRCDEVARCH_ARCHVER  GENMASK(15, 12)
#define TRCDEVARCH_REVISION GENMASK(19, 16)

#define TRCCONFIGR_RES1	   BIT(0)
#define TRCCONFIGR_INSTP0  GENMASK(2, 1)
#define TRCCONFIGR_BB	   BIT(3)
#define TRCCONFIGR_CCI	   BIT(4)
#define TRCCONFIGR_CID	   BIT(6)
#define TRCCONFIGR_VMID	   BIT(7)
#define TRCCONFIGR_COND	   GENMASK(10, 8)
#define TRCCONFIGR_TS	   BIT(11)
#define TRCCONFIGR_RS	   BIT(12)
#define TRCCONFIGR_QE	   GENMASK(14, 13)
#define TRCCONFIGR_VMIDOPT BIT(15)
#define TRCCONFIGR_DA	   BIT(16)
#define TRCCONFIGR_DV	   BIT(17)

#define TRCTRACEIDR_TRACEID GENMASK(6, 0)

/* The first header of each packet. Where there are two, the one for T32 (IS1) is the next. */
enum etm_header {
	ETM_EXTENSION = 0x00,
	ETM_TRACE_INFO = 0x01,
	ETM_TIMESTAMP = 0x02,
	ETM_TRACE_ON = 0x04,
	ETM_FUNCTION_RETURN = 0x05,
	ETM_EXCEPTION = 0x06,
	ETM_EXCEPTION_RETURN = 0x07,
	ETM_RESYNC = 0x08,
	ETM_INSTRUMENTATION = 0x09,
	ETM_TRANSACTION_START = 0x0a,
	ETM_TRANSACTION_COMMIT = 0x0b,
	ETM_CYCLES_F2 = 0x0c,
	ETM_CYCLES_F1 = 0x0e,
	ETM_CYCLES_F3 = 0x10,
	ETM_DATA_SYNC = 0x20,
	ETM_COMMIT = 0x2d,
	ETM_CANCEL_F1 = 0x2e,
	ETM_MISPREDICT = 0x30,
	ETM_CANCEL_F2 = 0x34,
	ETM_CANCEL_F3 = 0x38,
	ETM_CONDITIONAL = 0x40,
	ETM_IGNORE = 0x70,
	ETM_EVENT = 0x70, /* with a mask that is not 0 */
	ETM_CONTEXT_SAME = 0x80,
	ETM_CONTEXT = 0x81,
	ETM_ADDRESS_CONTEXT_32 = 0x82,
	ETM_ADDRESS_CONTEXT_64 = 0x85,
	ETM_TIMESTAMP_MARKER = 0x88,
	ETM_ADDRESS_MATCH = 0x90,
	ETM_ADDRESS_SHORT = 0x95,
	ETM_ADDRESS_32 = 0x9a,
	ETM_ADDRESS_64 = 0x9d,
	ETM_Q_MATCH = 0xa0,
	ETM_Q_SHORT = 0xa5,
	ETM_Q_32 = 0xaa,
	ETM_Q_COUNT = 0xac,
	ETM_Q_BARE = 0xaf,
	ETM_SOURCE_MATCH = 0xb0,
	ETM_SOURCE_SHORT = 0xb4,
	ETM_SOURCE_32 = 0xb6,
	ETM_SOURCE_64 = 0xb8,
	ETM_ATOM = 0xc0, /* this and all above */
	ETM_ATOM_F6 = 0xc0,
	ETM_ATOM_F5 = 0xd5,
	ETM_ATOM_F2 = 0xd8,
	ETM_ATOM_F4 = 0xdc,
	ETM_ATOM_F5_NEEEE = 0xf5,
	ETM_ATOM_F1 = 0xf6,
	ETM_ATOM_F3 = 0xf8,
};

/* The byte after ETM_EXTENSION. */
enum etm_extension {
	ETM_EXTENSION_ASYNC = 0x00,
	ETM_EXTENSION_DISCARD = 0x03,
	ETM_EXTENSION_OVERFLOW = 0x05,
	ETM_EXTENSION_BRANCH_FUTURE_FLUSH = 0x07,
};

enum {
	ETM_ADDRESS_HISTORY = 3
};

#define VARINT_VALUE GENMASK(6, 0)
#define VARINT_MORE  BIT(7)

#define TRACE_INFO_HAS_INFO	  BIT(0)
#define TRACE_INFO_HAS_KEY	  BIT(1)
#define TRACE_INFO_HAS_SPEC	  BIT(2)
#define TRACE_INFO_HAS_CYCT	  BIT(3)
#define TRACE_INFO_HAS_SPARE	  BIT(4)
#define TRACE_INFO_CC_ENABLED	  BIT(0)
#define TRACE_INFO_IN_TRANSACTION BIT(6)

#define TIMESTAMP_HAS_CYCLES BIT(0) /* of the header */

/* Of an address packet's payload, read as a little-endian number. */
#define ADDRESS_LOW	    GENMASK(6, 0)   /* A[8:2] for IS0, A[7:1] for IS1 */
#define ADDRESS_SHORT_MORE  BIT(7)	    /* of the short form: a second byte follows */
#define ADDRESS_SHORT_HIGH  GENMASK(15, 8)  /* A[16:9] for IS0, A[15:8] for IS1 */
#define ADDRESS_IS0_MIDDLE  GENMASK(14, 8)  /* of the long forms: A[15:9] */
#define ADDRESS_IS0_HIGH    GENMASK(63, 16) /* of the long forms: in place */
#define ADDRESS_IS1_HIGH    GENMASK(63, 8)
#define ADDRESS_MATCH_ENTRY GENMASK(1, 0) /* of the header */

#define CONTEXT_EL	 GENMASK(1, 0)
#define CONTEXT_NSE	 BIT(3)
#define CONTEXT_SF	 BIT(4)
#define CONTEXT_NS	 BIT(5)
#define CONTEXT_HAS_VMID BIT(6)
#define CONTEXT_HAS_CID	 BIT(7)

#define CYCLES_F1_UNKNOWN      BIT(0) /* of the header */
#define CYCLES_F2_FROM_MAXSPEC BIT(0) /* of the header */
#define CYCLES_F2_COUNT	       GENMASK(3, 0)
#define CYCLES_F2_COMMIT       GENMASK(7, 4)
#define CYCLES_F3_COUNT	       GENMASK(1, 0)
#define CYCLES_F3_COMMIT       GENMASK(3, 2)

/* Of the header. */
#define CANCEL_F1_MISPREDICT BIT(0)
#define MISPREDICT_ATOMS     GENMASK(1, 0) /* none, E, EE, N; also in Cancel format 2 */
#define CANCEL_F3_ATOM	     BIT(0)
#define CANCEL_F3_COUNT	     GENMASK(2, 1)
#define EVENT_MASK	     GENMASK(3, 0)
#define ATOM_F6_COUNT	     GENMASK(4, 0)
#define ATOM_F6_ENDS_IN_N    BIT(5)

/* Of the payload, read as a little-endian number. */
#define EXCEPTION_E0	    BIT(0)
#define EXCEPTION_TYPE_LOW  GENMASK(5, 1)
#define EXCEPTION_E1	    BIT(6)
#define EXCEPTION_MORE	    BIT(7)
#define EXCEPTION_TYPE_HIGH GENMASK(12, 8)
#define EXCEPTION_PENDING   BIT(13)

#define INSTRUMENTATION_EL GENMASK(1, 0)

enum etm_exception_type {
	EXCEPTION_PE_RESET = 0x00,
	EXCEPTION_CALL = 0x02,
	EXCEPTION_TRAP = 0x03,
	EXCEPTION_INSTRUCTION_FAULT = 0x0b,
	EXCEPTION_DATA_FAULT = 0x0c,
	EXCEPTION_IRQ = 0x0e,
	EXCEPTION_TRANSACTION_FAILURE = 0x18,
};

/* M-profile return addresses that are not code. */
#define M_PROFILE_TAIL_CHAIN UINT64_C(0xfffffffe)
#define M_PROFILE_LOCKUP     UINT64_C(0xeffffffe)

#endif
