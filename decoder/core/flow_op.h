/*
 * Flow ops: what a front end tells the follower. They mean the same in every protocol, and each is
 * final: what a trace unit cancels never becomes one.
 */
#ifndef DECODER_CORE_FLOW_OP_H
#define DECODER_CORE_FLOW_OP_H

#include "decoder/core/source_buffer.h"
#include "disasm/blocks.h"

#include <tracewalk/elements.h>

/* Where the trace gives the thread's ID. */
enum thread_field {
	THREAD_IN_NOTHING,
	THREAD_IN_CONTEXT_ID,
	THREAD_IN_VMID,	  /* the kernel runs at EL2 */
	THREAD_IN_PROCID, /* 32-bit Linux keeps an ASID below it in the context ID */
};

#define CONTEXTIDR_PROCID GENMASK(31, 8)

/* What trace has an atom for. */
enum atom_scope {
	ATOM_PER_WAYPOINT,
	ATOM_PER_INSTRUCTION,
	ATOM_PER_HALFWORD, /* likewise, but a wide T32 instruction has two */
	ATOM_NEVER,
};

/* What the follower must know of a trace unit. */
struct flow_config {
	enum thread_field thread_field;
	enum atom_scope atom_scope;
	const char *lacks_address;  /* the detail of a gap where a branch's target did not come */
	uint8_t optional_waypoints; /* enum optional_waypoint */
	bool m_profile;
	bool return_stack;
	/* An address comes only with its own atom, so a branch with none has popped the stack. */
	bool pops_at_once;
	bool implies_exception_returns; /* they have no packet, so the code must show them */
	/* A branch whose target does not come still counts, to UNKNOWN_TARGET. */
	bool omits_targets;
};

/* No code lies there. */
#define UNKNOWN_TARGET (UINT64_MAX - 1)

/* Each kind lists the fields of struct flow_op that it sets. Addresses have POSITION_THUMB. */
enum flow_op_kind {
	OP_NONE,
	OP_ATOMS,	 /* count atoms in value, the oldest in bit 0 */
	OP_INSTRUCTIONS, /* likewise, where each instruction that ran has an atom */
	OP_ADDRESS,	 /* value */
	OP_CONTEXT,	 /* context */
	OP_EXCEPTION,	 /* of type count, to return to value; maybe a context, which comes first */
	OP_Q,		 /* count instructions, and then value */
	OP_SOURCE_ADDRESS,  /* value: the next branch that was taken */
	OP_WAYPOINT_UPDATE, /* value: an instruction that ran, with no waypoint before it */
	OP_FALL_THROUGH,    /* value: execution got there, and no branch on the way was taken */
	OP_EXCEPTION_RETURN,
	OP_TRANSACTION, /* value is an enum tw_transaction */
	OP_TRACE_ON,
	OP_SYNC,
	OP_DISCARD,
	OP_LOST, /* trace was lost, and the position and the context with it */
	OP_END,	 /* the source's bytes have ended, or broken off */
	OP_GAP,	 /* reports a loss: value is its reason, count its bytes; detail */
	/* These tell of time and not of the path. */
	OP_TIMESTAMP, /* value; maybe count cycles */
	OP_TIMESTAMP_MARKER,
	OP_CYCLE_COUNT,	    /* maybe count */
	OP_EVENT,	    /* value */
	OP_INSTRUMENTATION, /* value, at exception level count */
};

enum flow_op_flag {
	OP_HAS_ADDRESS = 1 << 0,
	OP_HAS_COUNT = 1 << 1,
	/* Of an exception: */
	OP_AT_TARGET = 1 << 2,	 /* its address is also the last branch's target */
	OP_NOT_IN_CODE = 1 << 3, /* its address is a special value, and nothing ran up to it */
	OP_SYSTEM_CALL = 1 << 4,
	OP_AT_POSITION = 1 << 5, /* it has no address, and returns to where execution has got */
	/* Of falling through: */
	OP_THEN_JUMPS = 1 << 6, /* the instruction there ran too, and was taken */
};

/* Does it say that instructions ran? */
static inline bool op_runs_code(enum flow_op_kind kind)
{
	return BIT(kind) &
	       (BIT(OP_ATOMS) | BIT(OP_INSTRUCTIONS) | BIT(OP_Q) | BIT(OP_SOURCE_ADDRESS) |
		BIT(OP_WAYPOINT_UPDATE) | BIT(OP_FALL_THROUGH));
}

/* The state that a core runs in. Like flow ops it has no padding: checkpoints compare as bytes. */
struct pe_context {
	uint32_t context_id;
	uint32_t vmid;
	uint8_t exception_level; /* or TW_LEVEL_UNKNOWN */
	uint8_t security;	 /* enum tw_security */
	bool aarch64;
	bool has_context_id;
	bool has_vmid;
	bool known;
	uint16_t unused;
};

/* An ID that the packet leaves out keeps its value. */
void pe_context_update(struct pe_context *context, const struct tw_context *sent);

struct flow_op {
	uint64_t offset; /* of its packet */
	uint64_t value;
	union {
		struct pe_context context;
		const char *detail; /* static words, or NULL */
	};
	uint32_t count;
	uint16_t kind;	/* enum flow_op_kind */
	uint16_t flags; /* enum flow_op_flag */
};

/* Atoms as one word: the oldest in bit 0, 1 for E, and a 1 above the newest to mark the end. */
enum {
	ATOMS_NONE = 1
};

static inline uint32_t atoms_count(uint64_t atoms)
{
	return 63 ^ (uint32_t)__builtin_clzll(atoms);
}

/*
 * A segment is the commonest trace in short form: some one-byte atom packets, and the address after
 * them if there is one. Programs repeat their segments, so the follower caches them.
 */
enum {
	MAX_SEGMENT_PACKETS = 7,
	MAX_SEGMENT_SIZE = 16, /* in bytes, unless some are skipped */
	MAX_PACKET_ATOMS = 24,
};

#define SEGMENT_PACKETS GENMASK(55, 0) /* as they lie in the trace; zeros beyond them */
#define SEGMENT_OPEN	BIT(58)	       /* no address follows */
/* The follower adds these. An indirect branch has been taken, and its target is due: */
#define SEGMENT_AFTER_BRANCH	  BIT(56) /* at the start */
#define SEGMENT_ENDS_AFTER_BRANCH BIT(57) /* at the end of an open segment */

/*
 * Where the follower's cache has segments. A front end works that out as it parses, so that the
 * entry is fetched meanwhile. All zeros will do where there is no cache.
 */
struct segment_hash {
	const uint8_t *slots;
	uint64_t factor;
	uint32_t mask;
};

enum {
	SEGMENT_SLOT_SIZE = 32,
	SEGMENT_SLOT_BITS = 24, /* of the greatest offset */
};

/* The slot for packets without flags, as an offset in bytes. An open segment's end counts as 0. */
static ALWAYS_INLINE uint32_t segment_slot(struct segment_hash hash, uint64_t start,
					   uint64_t packets, uint64_t end)
{
	uint64_t ends = start + end * 8;
	uint64_t mixed = ((ends << 30 | ends >> 34) + packets) * hash.factor;
	uint32_t slot = (uint32_t)(mixed >> (64 - SEGMENT_SLOT_BITS)) & hash.mask;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): NULL must not be added to. */
	__builtin_prefetch((const uint8_t *)((uintptr_t)hash.slots + slot));
	return slot;
}

#define PLACE_START GENMASK(15, 0) /* its first byte, from the batch's */
/* Packets from number split on lie further back, past bytes that say nothing of the path. */
#define PLACE_SPLIT   GENMASK(23, 16)
#define PLACE_SKIPPED GENMASK(31, 24)

struct flow_segment {
	uint64_t atoms; /* SEGMENT_ fields */
	uint64_t target;
	uint32_t slot;	/* by the batch's hash, from the last address */
	uint32_t place; /* PLACE_ fields */
};

enum {
	MAX_BATCH_SEGMENTS = 1024,
	BATCH_LOOK_AHEAD = 8, /* so many segments past the last are the follower's to use */
};

struct follower;

/* Segments that follow one another. The follower may change them as it takes them. */
struct segment_batch {
	const uint32_t *atoms_of_packet; /* by its byte; each word as for ATOMS_NONE */
	uint8_t implied_packet;		 /* that each address stands for too, as in PTM; or 0 */
	/*
	 * In place of that, for segments whose packets are a word of the front end's own: gives
	 * one's ops to follow_segment_op(). Such batches are only for where
	 * follower_sums_segments().
	 */
	void (*reparse)(struct follower *follower, const struct segment_batch *batch,
			const struct flow_segment *segment);
	struct source_buffer *buffer;
	struct segment_hash hash; /* follower_segment_hash(); or zeros, and the slots are not set */
	uint32_t first_byte;	  /* an index into the buffer */
	struct flow_segment
		*items; /* from 1 in the room: the follower puts the start before them */
	struct flow_segment *end;
	uint32_t open_count;
	uint16_t open[MAX_BATCH_SEGMENTS]; /* the numbers of the open segments, whose target is 0 */
	struct flow_segment room[1 + MAX_BATCH_SEGMENTS + BATCH_LOOK_AHEAD];
};

static inline uint32_t segment_packet_count(uint64_t atoms)
{
	return (uint32_t)(70 - __builtin_clzll((atoms & SEGMENT_PACKETS) << 1 | 1)) / 8;
}

/* The index in the buffer of a segment's packet, by number. Its address comes after its atoms. */
static inline uint32_t segment_packet_index(const struct segment_batch *batch,
					    const struct flow_segment *segment, uint32_t number)
{
	uint64_t skipped = number >= FIELD_GET(PLACE_SPLIT, segment->place)
				   ? FIELD_GET(PLACE_SKIPPED, segment->place)
				   : 0;

	return batch->first_byte + number +
	       (uint32_t)(FIELD_GET(PLACE_START, segment->place) + skipped);
}

/* Writes the ops that a segment stands for, and returns how many. */
size_t segment_to_ops(const struct segment_batch *batch, const struct flow_segment *segment,
		      struct flow_op ops[MAX_SEGMENT_PACKETS + 1]);

#endif
