/*
 * What the front ends of ETMv3 and PTM share. front_end.c goes through the bytes. For counts it has
 * the commonest packets parsed in batches by segments.c, and the others one by one, for flow_ops.c
 * and the protocol's own rules to read.
 */
#ifndef DECODER_ETM3X_FRONT_END_H
#define DECODER_ETM3X_FRONT_END_H

#include "decoder/core/protocol.h"
#include "decoder/core/skipped.h"
#include "decoder/etm3x/parser.h"

enum etm3x_phase {
	ETM3X_UNSYNCED, /* waits for an I-sync */
	ETM3X_FOLLOWING,
	ETM3X_IN_OTHER_ISA, /* Jazelle or ThumbEE: waits for an address of A32 or T32 */
};

/* Like the follower's state, this has no padding. */
struct etm3x_state {
	struct etm3x_parser parser;
	struct pe_context context;
	struct skipped skipped;
	uint64_t phase; /* enum etm3x_phase */
};

struct etm3x;

/* What each of the two does in its own way. */
struct etm3x_rules {
	etm3x_parse_function *parse;
	/* Sees each packet after an I-sync first, and gives the ops of instructions that ran. */
	void (*take)(struct etm3x *etm, const struct tw_packet *packet);
	/* Passes an op on to the follower, now or later. */
	void (*give)(struct etm3x *etm, const struct flow_op *op);
	/* Passes on all that was held back. NULL if nothing ever is. */
	void (*commit)(struct etm3x *etm);
};

struct etm3x {
	struct front_end base;
	struct etm3x_state state;
	struct etm3x_config config;
	const struct etm3x_rules *rules;
	struct follower *follower;
	bool takes_segments;
	uint32_t atoms_of_header[UINT8_MAX + 1]; /* as for ATOMS_NONE; 0: it is no atom packet */
};

/* In front_end.c: the members of struct protocol. */

struct flow_config etm3x_flow_config(const struct tw_unit *unit);
void etm3x_start(struct etm3x *etm, struct follower *follower, const struct etm3x_rules *rules);
bool etm3x_next_packet(struct front_end *front_end, const struct source_turn *turn,
		       struct tw_packet *packet, struct tw_loss *loss);
bool etm3x_decode(struct front_end *front_end, const struct source_turn *turn);
void etm3x_finish(struct front_end *front_end);
void etm3x_save(const struct front_end *front_end, struct bytes *saved);
bool etm3x_restore(struct front_end *front_end, struct reader *saved);

static inline void etm3x_commit(struct etm3x *etm)
{
	if (etm->rules->commit)
		etm->rules->commit(etm);
}

/* In exceptions.c. */

extern const struct exception_types etm3x_exception_types;

/* In flow_ops.c. */

void etm3x_take_packet(struct etm3x *etm, const struct tw_packet *packet);
/* Gives a packet's cycles, if it has any. */
void etm3x_give_cycles(struct etm3x *etm, const struct tw_packet *packet);

static inline struct flow_op etm3x_atoms_op(enum flow_op_kind kind, const struct tw_packet *packet)
{
	return (struct flow_op){ .kind = (uint16_t)kind,
				 .offset = packet->offset,
				 .value = packet->atoms,
				 .count = packet->atom_count };
}

/* In segments.c. */

/* Fills in atoms_of_header. */
void etm3x_prepare_segments(struct etm3x *etm);
/* Takes the segments that come next, if any do. */
void etm3x_take_segments(struct etm3x *etm, const struct source_turn *turn);

#endif
