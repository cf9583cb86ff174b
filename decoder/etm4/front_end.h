/*
 * The front end of ETMv4 and ETE. front_end.c goes through the bytes. It has the commonest packets
 * parsed in batches by segments.c, and the others one by one by parser.c, for flow_ops.c to read.
 */
#ifndef DECODER_ETM4_FRONT_END_H
#define DECODER_ETM4_FRONT_END_H

#include "decoder/core/protocol.h"
#include "decoder/core/skipped.h"
#include "decoder/etm4/length_table.h"
#include "decoder/etm4/parser.h"
#include "decoder/etm4/speculation.h"

enum etm4_phase {
	PHASE_UNSYNCED, /* waits for an A-sync */
	PHASE_ALIGNED,	/* waits for a Trace Info */
	PHASE_DECODING,
};

/* Like the follower's state, this has no padding and what does not apply is zero. */
struct etm4_state {
	struct parser parser;
	struct flow_op unfinished; /* an exception or a Q that waits for its address */
	struct pe_context context; /* the latest parsed, with the IDs of earlier ones */
	struct skipped skipped;
	uint32_t phase; /* enum etm4_phase */
	uint32_t marker_seen;
};

struct etm4 {
	struct front_end base;
	struct etm4_state state;
	struct speculation queue;
	struct etm_config config;
	struct follower *follower;
	struct address_forms forms;
};

/* In exceptions.c. */

extern const struct exception_types etm4_exception_types;

/* In flow_ops.c. */

void etm4_take_packet(struct etm4 *etm, const struct tw_packet *packet);
/* Takes bytes that come before an A-sync. */
void etm4_skip(struct etm4 *etm, const uint8_t *bytes, size_t size, uint64_t offset);
void etm4_take_end(struct etm4 *etm);

/* In plain_packets.c. */

size_t etm4_next_plain_packets(struct etm4 *etm, const struct source_turn *turn,
			       struct plain_packets *packets);

/* In segments.c. */

/* With the best instructions that the processor has. */
void etm4_make_length_table(const struct etm4 *etm, struct length_table *table,
			    const uint8_t *bytes, size_t size);

/* What one turn keeps from batch to batch. Only window_end need be set, to 0. */
struct segment_parser {
	uint32_t window_start; /* the indexes that the table is for */
	uint32_t window_end;
	struct length_table table;
	struct segment_batch batch;
	/* The address history, oldest first; and then the addresses of the batch. */
	uint64_t addresses[ETM_ADDRESS_HISTORY + WINDOW_SIZE];
};

/* Takes the segments that come next, if any do, for as long as they end within the turn. */
void etm4_take_segments(struct etm4 *etm, struct segment_parser *parser,
			const struct source_turn *turn);

#endif
