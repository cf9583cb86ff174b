/* The whole state of decoding at one offset of a run: enough to go on from there. */
#ifndef DECODER_COUNTS_CUT_H
#define DECODER_COUNTS_CUT_H

#include "decoder/etm/flow.h"
#include "decoder/frames/demux.h"

/* A set of trace IDs. */
struct id_set {
	uint64_t words[TRACE_ID_COUNT / 64];
};

#define ALL_IDS ((struct id_set){ { UINT64_MAX, UINT64_MAX } })

/* An ID that no source has. In a set it stands for the framing itself. */
enum {
	FRAMING_ID = TRACE_ID_COUNT - 1
};

static inline bool id_set_has(struct id_set set, uint8_t id)
{
	return set.words[id / 64] & BIT(id % 64);
}

struct cut_source {
	struct saved_flow flow;
	struct lane_rest rest;
	uint8_t id;
};

/* All zeros is the state at the start of a run. */
struct cut {
	struct demux_state demux;
	ARRAY(struct cut_source) sources; /* one that is not listed has just been started */
};

/* The IDs for which decoding on from one cut could give something else than from the other. */
struct id_set cut_differences(const struct cut *a, const struct cut *b);

/* Forgets what a cut says of some IDs. */
void cut_drop(struct cut *cut, struct id_set ids);

void cut_free(struct cut *cut);

#endif
