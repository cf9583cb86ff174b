/*
 * The counting path. It takes atoms, addresses and measurements of time straight from the bytes,
 * as steps, and stops at anything else. It leaves the flow just as the general path would have.
 */
#ifndef DECODER_COUNTS_SPRINT_H
#define DECODER_COUNTS_SPRINT_H

#include "decoder/counts/reciter.h"
#include "decoder/etm/flow.h"

/* Steps in code that has no image: as common as any other, when a library is not at hand. */
struct unreadable_steps {
	const struct tw_binary *binary;
	uint64_t count;
	uint64_t offset; /* of the first */
	uint64_t address;
};

enum {
	MAX_UNREADABLE_BINARIES = 8
};

struct sprinter {
	struct stepper stepper;
	struct reciter reciter;
	uint64_t bytes_since_flush;
	/* The caller reports these, and takes them away. */
	struct unreadable_steps unreadable[MAX_UNREADABLE_BINARIES];
	uint32_t unreadable_count;
};

/* trace_size is about how much there is to count. */
void sprinter_init(struct sprinter *sprinter, struct workspace *workspace, uint64_t trace_size);
void sprinter_free(struct sprinter *sprinter);

/* To be called when the bytes of the lanes have changed. */
static inline void sprinter_forget_bytes(struct sprinter *sprinter)
{
	sprinter->stepper.batch.bytes = NULL;
	reciter_forget_slices(&sprinter->reciter);
}

static inline bool has_room_for_step(const struct lane *lane)
{
	return lane->size - lane->at > MAX_STEP_SIZE;
}

/* Is the flow in a state that steps can begin in, and the lane at what may be one? */
static inline bool can_sprint(const struct flow *flow, const struct lane *lane)
{
	const struct follower *follower = &flow->follower;

	return follower->state.whereabouts == AT_POSITION && has_room_for_step(lane) &&
	       lane->bytes[lane->at] >= ETM_ADDRESS_MATCH && flow_is_plain(flow) &&
	       follower_knows_context(follower) && !follower->state.pushes_suspended &&
	       follower->scope - 1 < FIELD_GET(STEP_SCOPE, UINT32_MAX);
}

/* Counts as many steps as it can, each for weight. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status sprint(struct sprinter *sprinter, struct flow *flow, struct lane *lane,
				 uint64_t weight);

/* Moves all that it has counted into a tally. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status sprinter_finish(struct sprinter *sprinter, struct tally *tally);

#endif
