/* The general path: one trace unit's bytes to packets, packets to items, and items to elements. */
#ifndef DECODER_ETM_FLOW_H
#define DECODER_ETM_FLOW_H

#include "decoder/etm/parser.h"
#include "decoder/etm/speculation.h"
#include "decoder/frames/lane.h"

enum flow_phase {
	FLOW_UNSYNCED, /* waits for an A-sync */
	FLOW_ALIGNED,  /* waits for a Trace Info */
	FLOW_DECODING,
};

/* Like the follower's state, this has no padding and what does not apply is zero. */
struct flow_state {
	struct parser parser;
	struct item unfinished; /* an exception or a Q that waits for its address */
	struct context context; /* the latest parsed, with the IDs of earlier ones */
	uint64_t skipped;	/* bytes since decoding stopped */
	uint64_t skipped_from;
	const char *problem; /* why it stopped, if the trace was at fault */
	uint32_t phase;	     /* enum flow_phase */
	uint32_t loss;	     /* enum tw_loss_reason of those bytes; 0 while they are only padding */
};

struct flow {
	struct flow_state state;
	struct speculation queue;
	struct follower follower;
};

/* The flow is all zeros, or has been started before. */
void flow_start(struct flow *flow, struct workspace *workspace, const struct run *run,
		const struct unit *unit);
void flow_free(struct flow *flow);

/*
 * Takes the lane's next packet, and adds its elements to the workspace. Returns false if the lane
 * holds no whole packet; if it is final, only when it is empty.
 */
bool flow_step(struct flow *flow, struct lane *lane, bool final);

/* Is every packet followed as it comes, with nothing waiting? Short cuts need that. */
static inline bool flow_is_plain(const struct flow *flow)
{
	return flow->state.phase == FLOW_DECODING && flow->state.unfinished.kind == ITEM_NONE &&
	       !flow->follower.config.max_speculation;
}

/*
 * As flow_step() again and again, but quicker, for as long as the packets are of the commonest
 * kinds, begin before an offset, and the workspace has fewer elements than most. It may take none.
 */
void flow_hurry(struct flow *flow, struct lane *lane, uint64_t until, size_t most);

/* For that: follows the atoms that it has left of a packet, in the form of atoms.h. */
void flow_take_rest_of_atoms(struct flow *flow, const uint8_t *header, uint64_t offset,
			     uint32_t atoms);

/* The stream has ended or broken off. Gives the last elements, and starts afresh. */
void flow_finish(struct flow *flow);

/* A flow at rest between two packets, which any flow of the same run and unit can go on from. */
struct saved_flow {
	struct flow_state flow;
	struct follower_state follower;
	ARRAY(struct item) items;
};

/* Each returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status flow_save(const struct flow *flow, struct saved_flow *saved);
MUST_CHECK enum tw_status flow_restore(struct flow *flow, const struct saved_flow *saved);

/* If so, the same bytes give the same elements from either. All zeros is a flow just started. */
bool saved_flows_equal(const struct saved_flow *a, const struct saved_flow *b);
void saved_flow_free(struct saved_flow *saved);

/* The loss that a gap element stands for. */
struct tw_loss loss_of_gap(const struct tw_element *element);

#endif
