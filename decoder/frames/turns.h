/* Goes through a whole capture, and gives its sources turns in the order of their bytes. */
#ifndef DECODER_FRAMES_TURNS_H
#define DECODER_FRAMES_TURNS_H

#include "decoder/frames/demux.h"

enum turn {
	TURN_START,  /* the source is new: start a decoder for it */
	TURN_READ,   /* take its packets, while turns_go_on() */
	TURN_FINISH, /* its stream has ended or broken off */
};

struct turns {
	struct tw_decode_opts opts;
	struct demux demux;
	struct tw_losses losses; /* of the framing; the owner adds its own */
	uint32_t source;	 /* whose turn it is: an index into demux.sources */
	uint64_t until;		 /* the offset at which another's bytes come first */
	size_t next_run;
	uint32_t started;
	uint32_t finished;
	bool waiting[TRACE_ID_COUNT]; /* by source: it needs the next chunk */
};

/* Returns TW_OK, TW_EINVAL or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status turns_init(struct turns *turns, const struct tw_capture *capture,
				     const struct tw_decode_opts *opts);
void turns_free(struct turns *turns);

/* Sets source. Returns TW_OK, TW_END, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status turns_next(struct turns *turns, enum turn *turn);

static inline struct source *turns_source(struct turns *turns)
{
	return &turns->demux.sources[turns->source];
}

/* Is the source's next byte still the first of all? */
static inline bool turns_go_on(struct turns *turns)
{
	struct lane *lane = &turns_source(turns)->lane;

	return lane->at < lane->size &&
	       (turns->until == UINT64_MAX || lane_offset(lane, lane->at) < turns->until);
}

/* Ends the turn of a source whose bytes are not a whole packet. */
static inline void turns_wait(struct turns *turns)
{
	turns->waiting[turns->source] = true;
	turns->until = 0;
}

#endif
