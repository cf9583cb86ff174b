/* Decodes runs in short steps, and can go on from where any step ended. */
#ifndef DECODER_HISTORY_READER_H
#define DECODER_HISTORY_READER_H

#include "decoder/etm/flow.h"
#include "decoder/frames/demux.h"

/* What one trace unit's decoding needs in order to go on from the middle of a run. */
struct checkpoint {
	struct demux_state demux;
	struct saved_flow flow;
	bool has_source; /* otherwise the unit has had no bytes in the run so far */
	uint8_t rest_size;
	uint64_t rest[]; /* the bytes of a packet that is not whole yet, each with its offset */
};

struct reader {
	struct demux demux;
	struct workspace workspace;
	struct flow flows[TRACE_ID_COUNT]; /* one for each of the demux's sources */
	uint32_t flows_started;
	uint32_t step_size; /* a multiple of FRAME_SIZE */
};

/* The reader is all zeros. Returns TW_OK or TW_ENOMEM; free it either way. */
MUST_CHECK enum tw_status reader_init(struct reader *reader, const struct tw_capture *capture,
				      const struct tw_decode_opts *opts, uint32_t step_size);
void reader_free(struct reader *reader);

/* Starts on a run, with all its units. */
void reader_start(struct reader *reader, const struct run *run);

/* Goes on with one unit of a run. With no checkpoint, offset is the run's start. */
MUST_CHECK enum tw_status reader_resume(struct reader *reader, const struct run *run,
					const struct unit *unit, uint64_t offset,
					const struct checkpoint *checkpoint);

/* Deals out the next step's bytes. Sources that are new get flows. */
MUST_CHECK enum tw_status reader_step(struct reader *reader);

/* Does the element do no more than add instructions, if that? */
static inline bool is_plain(const struct tw_element *element)
{
	return element->kind == TW_ELEMENT_RANGE ? element->range.waypoint != TW_WAYPOINT_WAIT
						 : element->kind == TW_ELEMENT_TARGET;
}

/*
 * Replaces the workspace's elements with a source's next. False if they are the step's last.
 * Unless skimmed is NULL, ranges may be left out, and their instructions added to it instead; those
 * came before every element that is not plain.
 */
bool reader_decode(struct reader *reader, uint32_t source, uint64_t *skimmed);

/* Each gives NULL if memory ran out. The first is for the end of a step that has been decoded. */
struct checkpoint *checkpoint_of_source(struct reader *reader, uint32_t source);
struct checkpoint *checkpoint_before_source(const struct demux_state *state);

/* Both accept NULL. */
size_t checkpoint_size(const struct checkpoint *checkpoint);
void checkpoint_free(struct checkpoint *checkpoint);

#endif
