/*
 * The Statistical Profiling Extension: packets, and the records that they form. A record describes
 * one sampled operation. Both come run by run, from units of TW_PROTOCOL_SPE, and need no code.
 */
#ifndef TRACEWALK_SPE_H
#define TRACEWALK_SPE_H

#include <tracewalk/packets.h>

enum tw_spe_packet_kind {
	TW_SPE_PACKET_BAD,     /* one byte that begins no packet, or a packet that is cut short */
	TW_SPE_PACKET_PADDING, /* or alignment. Zeros that follow join it, up to 16 bytes in all */
	TW_SPE_PACKET_END,
	TW_SPE_PACKET_TIMESTAMP,
	TW_SPE_PACKET_EVENTS,
	TW_SPE_PACKET_DATA_SOURCE,
	TW_SPE_PACKET_CONTEXT,	 /* index 0 is CONTEXTIDR_EL1, and 1 is CONTEXTIDR_EL2 */
	TW_SPE_PACKET_OPERATION, /* index is the class */
	TW_SPE_PACKET_ADDRESS,	 /* index 0 to 4: PC, target, data VA, data PA, previous target */
	TW_SPE_PACKET_COUNTER,	 /* index 0 to 2: total, issue and translation latency */
};

struct tw_spe_packet {
	enum tw_spe_packet_kind kind;
	uint32_t size;
	const uint8_t *bytes;
	uint64_t offset; /* of the first byte */
	const struct tw_run *run;
	const struct tw_unit *unit;
	uint64_t payload; /* as it was written */
	uint8_t index;
};

struct tw_spe_packets;

/* The filters by thread and time do not apply. Returns TW_OK, TW_EINVAL or TW_ENOMEM. */
TW_API enum tw_status tw_spe_packets_new(const struct tw_capture *capture,
					 const struct tw_decode_opts *opts,
					 struct tw_spe_packets **packets);

/* The packet lives until the next call. Returns TW_OK, TW_END, TW_EIO or TW_ENOMEM. */
TW_API enum tw_status tw_spe_packets_next(struct tw_spe_packets *packets,
					  const struct tw_spe_packet **packet);

/* The bad packets so far. */
TW_API const struct tw_losses *tw_spe_packets_losses(struct tw_spe_packets *packets);

TW_API void tw_spe_packets_free(struct tw_spe_packets *packets);

/* A static name for a kind, such as "data_source". */
TW_API const char *tw_spe_packet_name(enum tw_spe_packet_kind kind);

/* The bits of a record's events. A miss sets the bit of its access too. */
enum tw_spe_event {
	TW_SPE_EXCEPTION = 1 << 0,
	TW_SPE_RETIRED = 1 << 1, /* clear for speculative work that was thrown away */
	TW_SPE_L1D_ACCESS = 1 << 2,
	TW_SPE_L1D_MISS = 1 << 3,
	TW_SPE_TLB_ACCESS = 1 << 4,
	TW_SPE_TLB_MISS = 1 << 5,
	TW_SPE_NOT_TAKEN = 1 << 6,
	TW_SPE_MISPREDICTED = 1 << 7,
	TW_SPE_LLC_ACCESS = 1 << 8,
	TW_SPE_LLC_MISS = 1 << 9,
	TW_SPE_REMOTE_ACCESS = 1 << 10,
	TW_SPE_MISALIGNED = 1 << 11,
	TW_SPE_LATE_PREFETCH = 1 << 12, /* on Neoverse N1; other CPUs define it as they like */
	TW_SPE_TRANSACTIONAL = 1 << 16,
	TW_SPE_PARTIAL_PREDICATE = 1 << 17,
	TW_SPE_EMPTY_PREDICATE = 1 << 18,
	TW_SPE_L2D_ACCESS = 1 << 19,
	TW_SPE_L2D_MISS = 1 << 20,
	TW_SPE_LINE_MODIFIED = 1 << 21,
	TW_SPE_RECENTLY_FETCHED = 1 << 22,
	TW_SPE_SNOOPED = 1 << 23,
	TW_SPE_STREAMING_SVE = 1 << 24,
	TW_SPE_SHARED_SME_UNIT = 1 << 25,
};

enum tw_spe_op {
	TW_SPE_OP_OTHER,
	TW_SPE_OP_LOAD,
	TW_SPE_OP_STORE,
	TW_SPE_OP_BRANCH,
};

/* What an operation's subclass says. */
enum tw_spe_trait {
	TW_SPE_CONDITIONAL = 1 << 0, /* a branch, a select or a compare */
	TW_SPE_FLOATING_POINT = 1 << 1,
	TW_SPE_SIMD = 1 << 2, /* Advanced SIMD; for a load or store, a SIMD or FP register */
	TW_SPE_SVE = 1 << 3,  /* for a load or store, an SVE or SME register */
	TW_SPE_SME = 1 << 4,
	TW_SPE_PREDICATED = 1 << 5,
	TW_SPE_GATHER_SCATTER = 1 << 6,
	TW_SPE_GENERAL_REGISTER = 1 << 7,
	TW_SPE_UNSPECIFIED_REGISTER = 1 << 8,
	TW_SPE_SYSTEM_REGISTER = 1 << 9, /* turned into memory by nested virtualisation */
	TW_SPE_ATOMIC = 1 << 10,
	TW_SPE_EXCLUSIVE = 1 << 11,
	TW_SPE_ACQUIRE_RELEASE = 1 << 12,
	TW_SPE_ALLOCATION_TAG = 1 << 13,
	TW_SPE_MEMORY_COPY = 1 << 14,
	TW_SPE_MEMORY_SET = 1 << 15,
	TW_SPE_GCS = 1 << 16, /* it accesses the guarded control stack */
	TW_SPE_GCS_COMMON = 1 << 17,
	TW_SPE_INDIRECT = 1 << 18,
	TW_SPE_CALL = 1 << 19, /* older CPUs state none of these three */
	TW_SPE_RETURN = 1 << 20,
	TW_SPE_JUMP = 1 << 21, /* neither a call nor a return */
};

/* The enum tw_spe_trait bits of an operation. A subclass that is unassigned has none. */
TW_API uint32_t tw_spe_traits(uint8_t op_class, uint8_t subclass);

/* The vector length or tile size of an SVE or SME operation, rounded up to a power of two; or 0. */
TW_API uint32_t tw_spe_vector_bits(uint8_t op_class, uint8_t subclass);

/*
 * A static name for where a load's data came from, such as "l2" or "peer-core". NULL if the CPU's
 * model (struct tw_unit has it) or the value is not known.
 */
TW_API const char *tw_spe_source_name(uint64_t midr, uint64_t data_source);

/* Which packets a record had. Any can be absent. */
enum tw_spe_field {
	TW_SPE_HAS_PC = 1 << 0, /* with exception_level and security */
	TW_SPE_HAS_TARGET = 1 << 1,
	TW_SPE_HAS_VA = 1 << 2, /* with tag */
	TW_SPE_HAS_PA = 1 << 3, /* with pa_tag and tag_checked */
	TW_SPE_HAS_PREVIOUS_TARGET = 1 << 4,
	TW_SPE_HAS_TOTAL_LATENCY = 1 << 5,
	TW_SPE_HAS_ISSUE_LATENCY = 1 << 6,
	TW_SPE_HAS_TRANSLATION_LATENCY = 1 << 7,
	TW_SPE_HAS_ALTERNATE_LATENCY = 1 << 8,
	TW_SPE_HAS_CONTEXT_EL1 = 1 << 9,
	TW_SPE_HAS_CONTEXT_EL2 = 1 << 10,
	TW_SPE_HAS_OP = 1 << 11, /* with op_class and subclass */
	TW_SPE_HAS_EVENTS = 1 << 12,
	TW_SPE_HAS_DATA_SOURCE = 1 << 13,
	TW_SPE_HAS_TIMESTAMP = 1 << 14,
};

/* What is absent is zero. Virtual addresses are canonical: bit 55 fills the top byte. */
struct tw_spe_record {
	uint64_t pc;
	uint64_t target;	  /* a branch that was not taken may have one too */
	uint64_t previous_target; /* of the last taken branch before this operation; 0: none */
	uint64_t va;
	uint64_t pa;
	uint64_t events; /* enum tw_spe_event, and bits that the CPU's maker defines */
	uint64_t data_source;
	uint64_t timestamp; /* the raw count */
	uint32_t fields;    /* enum tw_spe_field */
	enum tw_spe_op op;
	enum tw_security security;
	uint32_t context_el1;
	uint32_t context_el2;
	/* In cycles. A counter sticks at 4095 or 65535, depending on the CPU. */
	uint16_t total_latency;
	uint16_t issue_latency;
	uint16_t translation_latency;
	uint16_t alternate_latency; /* in another clock's cycles, such as an SME unit's */
	uint8_t op_class;
	uint8_t subclass;
	uint8_t exception_level;
	uint8_t tag; /* the top byte of the pointer */
	uint8_t pa_tag;
	bool tag_checked;
	/* Where it lies, and whose it is: */
	uint64_t offset; /* of its first packet */
	const struct tw_run *run;
	const struct tw_unit *unit;
	int32_t pid;	     /* -1: unknown */
	int32_t tid;	     /* likewise */
	const char *command; /* the thread's name, or ""; it lives as long as the capture */
};

struct tw_spe_records;

/* The filter by time drops records without one. Returns TW_OK, TW_EINVAL or TW_ENOMEM. */
TW_API enum tw_status tw_spe_records_new(const struct tw_capture *capture,
					 const struct tw_decode_opts *opts,
					 struct tw_spe_records **records);

/*
 * The record lives until the next call. One that is damaged or cut short is left out, and counted
 * as a loss. Returns TW_OK, TW_END, TW_EIO or TW_ENOMEM.
 */
TW_API enum tw_status tw_spe_records_next(struct tw_spe_records *records,
					  const struct tw_spe_record **record);

/* A place in the code. Its size is fixed. */
struct tw_spe_place {
	/* NULL: nothing is mapped, and address is as it was given. */
	const struct tw_binary *binary;
	uint64_t address; /* an ELF virtual address or, without code, a file offset */
	bool has_code;	  /* the binary was found, and holds the address */
};

/* What lay at an address, such as pc, for the thread of the latest record and at its time. */
TW_API struct tw_spe_place tw_spe_records_locate(struct tw_spe_records *records, uint64_t address);

/* What has been found lost so far. */
TW_API const struct tw_losses *tw_spe_records_losses(struct tw_spe_records *records);

TW_API void tw_spe_records_free(struct tw_spe_records *records);

#endif
