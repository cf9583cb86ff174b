/* A checkpoint: the whole state of decoding at one offset of a run, and enough to go on from it. */
#ifndef DECODER_STREAM_CHECKPOINT_H
#define DECODER_STREAM_CHECKPOINT_H

#include "decoder/stream/decoder.h"

/* All zeros is the state at the start of a run. Any decoder with the same options can use one. */
struct checkpoint {
	struct deformatter_state deformatter;
	/* For each source that has had bytes: its ID, the size of its state, and that state. */
	struct bytes sources;
};

/*
 * Adds the state of some IDs, which the checkpoint does not list, from a decoder that has been
 * drained. Frames in memory must have been pushed whole. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status checkpoint_save(struct checkpoint *checkpoint, struct decoder *decoder,
					  struct id_set ids);

/* Gives its state to a decoder that has just been started. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status checkpoint_restore(const struct checkpoint *checkpoint,
					     struct decoder *decoder);

/* The IDs for which decoding on from one could give something else than from the other. */
struct id_set checkpoint_differences(const struct checkpoint *a, const struct checkpoint *b);

/* Forgets what it says of some IDs. */
void checkpoint_drop(struct checkpoint *checkpoint, struct id_set ids);

static inline void checkpoint_free(struct checkpoint *checkpoint)
{
	ARRAY_FREE(&checkpoint->sources);
}

#endif
