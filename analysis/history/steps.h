/*
 * The trace as the index of a history needs it: in steps of a few kilobytes, and in order. Several
 * threads decode it, each a shard at a time from a guess at the state there. A shard waits for its
 * turn, and is decoded again if the one before it ended in another state.
 */
#ifndef ANALYSIS_HISTORY_STEPS_H
#define ANALYSIS_HISTORY_STEPS_H

#include "decoder/stream/checkpoint.h"

/* A step gives its sources and elements, then its end, then its checkpoints. */
enum step_record_kind {
	/* A unit has its first bytes of the run; the checkpoint is of the step's start. */
	STEP_SOURCE,
	STEP_ELEMENT, /* as for SINK_TOTALS */
	STEP_END,
	STEP_CHECKPOINT, /* of one unit, if the run goes on */
};

struct step_record {
	enum step_record_kind kind;
	uint32_t unit;
	bool is_only_source; /* of the run, so far */
	union {
		struct tw_element element;
		struct {
			const struct run *run;
			uint64_t from; /* the step's offsets */
			uint64_t to;
			struct checkpoint checkpoint;
		};
	};
};

/*
 * It is called by one thread at a time, and returns TW_OK to go on. It may move a checkpoint out.
 */
struct step_observer {
	enum tw_status (*take)(struct step_observer *observer, struct step_record *record);
};

/* Adds the framing's losses. Returns TW_OK, TW_EIO, TW_ENOMEM or what the observer did. */
MUST_CHECK enum tw_status steps_read(const struct tw_capture *capture,
				     const struct tw_decode_opts *opts, uint32_t step_size,
				     struct step_observer *observer, struct tw_losses *losses);

/*
 * A decoder for a history, whose options must outlive it. They select no thread: other threads'
 * items are numbered too, and their timestamps date this one's. NULL if memory ran out.
 */
struct decoder *history_decoder_new(const struct tw_capture *capture,
				    const struct tw_decode_opts *opts, enum sink sink);

#endif
