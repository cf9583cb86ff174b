/*
 * Writes ETMv3, PTM and MTB trace: packet by packet, or as a trace unit that is told of a path.
 * Addresses are positions, with bit 0 set for T32. Free out with ARRAY_FREE.
 */
#ifndef TESTS_SUPPORT_AARCH32_ENCODER_H
#define TESTS_SUPPORT_AARCH32_ENCODER_H

#include "base/array.h"
#include "decoder/core/return_stack.h"
#include "decoder/etm3x/config.h"

#include <tracewalk/packets.h>

struct aarch32_encoder {
	struct tw_unit unit;
	struct etm3x_config config;
	struct bytes out;
	/* The caller keeps these up to date. */
	struct tw_context context;
	uint64_t time;
	uint32_t cycles;      /* for each packet that has a count */
	uint32_t sync_period; /* of a path, in bytes; 0: only where it starts */

	uint32_t last_address;
	uint64_t last_timestamp;
	uint32_t atoms; /* that wait to be packed, the oldest in bit 0 */
	uint32_t atom_count;
	uint32_t position;
	uint32_t untraced; /* the last instruction that ran, if no packet has told of it; or 0 */
	uint64_t next_sync;
	struct return_stack stack;
};

struct aarch32_encoder aarch32_encoder_of(const struct tw_unit *unit);

/* Packets, in aarch32_packets.c. Each first sends the atoms that wait. */

void aarch32_put_atom(struct aarch32_encoder *encoder, bool executed);
void aarch32_flush(struct aarch32_encoder *encoder);
void aarch32_put_header(struct aarch32_encoder *encoder, uint8_t header);
void aarch32_put_async(struct aarch32_encoder *encoder);
void aarch32_put_isync(struct aarch32_encoder *encoder, uint32_t address,
		       enum tw_sync_reason reason);
/* exception is 0 for a plain branch. */
void aarch32_put_branch(struct aarch32_encoder *encoder, uint32_t address, uint16_t exception,
			bool cancel);
void aarch32_put_waypoint_update(struct aarch32_encoder *encoder, uint32_t address);
void aarch32_put_context_id(struct aarch32_encoder *encoder);
void aarch32_put_timestamp(struct aarch32_encoder *encoder);
/* An MTB's record. flags are of enum tw_jump_flag. */
void aarch32_put_jump(struct aarch32_encoder *encoder, uint32_t source, uint32_t destination,
		      unsigned flags);

/* A path, in aarch32_path.c. At its end, call aarch32_flush(). */

/* Instructions that ran one after the other. All are executed, but a branch that is not taken. */
struct aarch32_range {
	uint32_t instructions;
	uint32_t last; /* the last of them */
	uint32_t next; /* the one after that */
	uint32_t target;
	enum tw_waypoint waypoint; /* NONE: an exception comes next */
	uint8_t branch_flags;	   /* enum tw_branch_flag */
	bool taken;
};

/* Tracing starts, or starts again. */
void aarch32_trace_on(struct aarch32_encoder *encoder, uint32_t address);
void aarch32_run(struct aarch32_encoder *encoder, const struct aarch32_range *range);
/* With cancel, ETMv3 has traced the next instruction too. */
void aarch32_exception(struct aarch32_encoder *encoder, uint16_t type, uint32_t handler,
		       bool cancel);

#endif
