/* The packets of CoreSight's sources, in the order of the capture. No code is needed. */
#ifndef TRACEWALK_PACKETS_H
#define TRACEWALK_PACKETS_H

#include <tracewalk/capture.h>

enum tw_security {
	TW_SECURE,
	TW_NON_SECURE,
	TW_ROOT,
	TW_REALM,
};

/* In place of an exception level: ETMv3 and PTM tell only Hyp mode, EL2, from the others. */
#define TW_LEVEL_UNKNOWN 0xff

/* The state that a core runs in. Its size is fixed. */
struct tw_context {
	uint32_t context_id;
	uint32_t vmid;
	enum tw_security security;
	uint8_t exception_level;
	bool aarch64;
	bool has_context_id;
	bool has_vmid;
};

/* Why ETMv3 or PTM sent an I-sync. Before any but the first kind, execution was not traced. */
enum tw_sync_reason {
	TW_SYNC_PERIODIC,
	TW_SYNC_ENABLED,
	TW_SYNC_OVERFLOW,
	TW_SYNC_DEBUG,
};

/* The flags of an MTB's record. */
enum tw_jump_flag {
	TW_JUMP_EXCEPTION = 1 << 0, /* A: the instruction at the source has not run */
	TW_JUMP_START = 1 << 1,	    /* S: the first record since tracing started */
};

/* Each kind lists the fields of struct tw_packet that it sets. */
enum tw_packet_kind {
	TW_PACKET_UNSYNCED,   /* bytes skipped in the search for an A-sync */
	TW_PACKET_BAD,	      /* problem */
	TW_PACKET_ASYNC,      /* - */
	TW_PACKET_TRACE_INFO, /* value (INFO), count (SPEC), cycles (the threshold) */
	TW_PACKET_TRACE_ON,
	TW_PACKET_ATOM,		  /* atoms */
	TW_PACKET_ADDRESS,	  /* address, and maybe context */
	TW_PACKET_CONTEXT,	  /* maybe context: without, it is as before */
	TW_PACKET_SOURCE_ADDRESS, /* address */
	TW_PACKET_Q,		  /* maybe address, maybe count */
	TW_PACKET_EXCEPTION,	  /* value (the type), at_target, fault_pending */
	TW_PACKET_PE_RESET,	  /* ETE's exception that no address follows */
	TW_PACKET_EXCEPTION_RETURN,
	TW_PACKET_FUNCTION_RETURN,
	TW_PACKET_COMMIT,     /* count */
	TW_PACKET_CANCEL,     /* atoms, then count, then mispredict */
	TW_PACKET_MISPREDICT, /* atoms, then mispredict */
	TW_PACKET_DISCARD,
	TW_PACKET_OVERFLOW,
	TW_PACKET_TIMESTAMP, /* value (whole), maybe cycles */
	TW_PACKET_TIMESTAMP_MARKER,
	TW_PACKET_CYCLE_COUNT,	   /* maybe cycles (threshold included), maybe count (commits) */
	TW_PACKET_EVENT,	   /* value (a mask of events) */
	TW_PACKET_INSTRUMENTATION, /* value, context.exception_level */
	TW_PACKET_TRANSACTION_START,
	TW_PACKET_TRANSACTION_COMMIT,
	TW_PACKET_TRANSACTION_FAILURE,
	TW_PACKET_IGNORE,
	TW_PACKET_BRANCH_FUTURE_FLUSH,
	TW_PACKET_RESYNC,
	TW_PACKET_DATA_SYNC,   /* data trace: delimited, not interpreted */
	TW_PACKET_CONDITIONAL, /* conditional-instruction trace: likewise */
	/*
	 * ETMv3 and PTM. Their atoms and addresses may have cycles. An address may have a context,
	 * and then value (the type of an exception, or 0) and cancel.
	 */
	TW_PACKET_ISYNC,	   /* address, context, value (enum tw_sync_reason), maybe cycles */
	TW_PACKET_WAYPOINT_UPDATE, /* address */
	TW_PACKET_EXCEPTION_ENTRY,
	/* ETMv3's data trace. Each may have the data's address, and count is a tag. */
	TW_PACKET_DATA,		    /* value; maybe count, if it is a placeholder's */
	TW_PACKET_DATA_PLACEHOLDER, /* count */
	TW_PACKET_DATA_NOT_TRACED,
	TW_PACKET_DATA_SUPPRESSED,
	TW_PACKET_STORE_FAILED,
	/* The MTB. */
	TW_PACKET_JUMP, /* value (the source), address, count (enum tw_jump_flag) */
	/* Of an ITM or STM. They also have some of the above; STM's errors are overflows. */
	TW_PACKET_STIMULUS,	   /* master, channel, bits, value, marked */
	TW_PACKET_HARDWARE,	   /* the DWT's: channel (the discriminator), bits, value */
	TW_PACKET_LOCAL_TIMESTAMP, /* cycles, value (enum tw_delay) */
	TW_PACKET_TIMESTAMP_PART, /* value: the low bits of a time whose others are still to come */
	TW_PACKET_EXTENSION,	  /* value: most often a page of 32 stimulus ports */
	TW_PACKET_MASTER,	  /* master */
	TW_PACKET_CHANNEL,	  /* channel (whole) */
	TW_PACKET_VERSION,	  /* value */
	TW_PACKET_FREQUENCY,	  /* value, in hertz */
};

/* Why an ITM's local timestamp is later than the event that it dates. */
enum tw_delay {
	TW_DELAY_TIMESTAMP = 1 << 0, /* it was made later than the packet */
	TW_DELAY_PACKET = 1 << 1,    /* the packet was made later than the event */
};

/* Fields that a packet does not set are zero. */
struct tw_packet {
	enum tw_packet_kind kind;
	uint32_t size;
	const uint8_t *bytes; /* without framing. STM's packets can share a byte */
	uint64_t offset;      /* of the first byte */
	const struct tw_run *run;
	const struct tw_unit *unit;
	uint64_t address; /* decompressed */
	uint64_t value;
	uint32_t count;
	uint32_t cycles;
	uint32_t atoms; /* bit 0 is the oldest; 1 is E */
	uint8_t atom_count;
	bool has_address;
	bool has_context;
	bool has_count;
	bool has_cycles;
	bool thumb; /* the address is T32 */
	bool mispredict;
	bool at_target; /* the next address is also the last branch's target */
	bool fault_pending;
	bool cancel;   /* the last instruction did not complete */
	bool jazelle;  /* the address is of Java bytecode */
	bool thumb_ee; /* with thumb: it is of ThumbEE */
	struct tw_context context;
	const char *problem; /* static words */
	uint64_t timestamp;  /* whole, of an STM packet that carries one */
	uint16_t channel;
	uint8_t master;
	uint8_t bits; /* of value */
	bool marked;
	bool has_timestamp;
};

struct tw_packets;

/* Returns TW_OK, TW_EINVAL or TW_ENOMEM. */
TW_API enum tw_status tw_packets_new(const struct tw_capture *capture,
				     const struct tw_decode_opts *opts,
				     struct tw_packets **packets);

/* The packet lives until the next call. Returns TW_OK, TW_END, TW_EIO or TW_ENOMEM. */
TW_API enum tw_status tw_packets_next(struct tw_packets *packets, const struct tw_packet **packet);

/* What has been found lost so far. */
TW_API const struct tw_losses *tw_packets_losses(struct tw_packets *packets);

TW_API void tw_packets_free(struct tw_packets *packets);

/* A static name for a kind, such as "source_address". */
TW_API const char *tw_packet_name(enum tw_packet_kind kind);

#endif
