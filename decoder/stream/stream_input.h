/* Feeds the push decoder with the bytes of a stream, as one run that grows. */
#ifndef DECODER_STREAM_STREAM_INPUT_H
#define DECODER_STREAM_STREAM_INPUT_H

#include "decoder/stream/run_input.h"

struct stream_input {
	struct tw_capture *capture;
	struct decoder *decoder;
	struct run run;		/* its size is of all that was fed */
	struct bytes waiting;	/* the last of those */
	size_t pushed;		/* of these, to the decoder */
	ARRAY(uint64_t) breaks; /* the offsets at which trace was lost */
	size_t breaks_passed;
	int32_t tid;
	bool is_finished;
	/* Those of the branches that waited for their targets when code was last forgotten. */
	ARRAY(const struct tw_binary *) branch_binaries;
};

/* The unit that a stream's bytes come from or, for frames, one of their sink. NULL if none. */
const struct unit *stream_unit(const struct tw_capture *capture, enum tw_framing framing,
			       int32_t cpu);

/* It is all zeros, and takes the place of the capture's runs. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status stream_input_init(struct stream_input *stream, struct tw_capture *capture,
					    struct capture_input *input, enum tw_framing framing);
void stream_input_free(struct stream_input *stream);

/* Forgets the bytes that wait, so that the decoder is soon drained. */
void stream_input_discard(struct stream_input *stream);
/* Begins a run, once it is. */
void stream_input_start(struct stream_input *stream, const struct unit *unit);

/* Each returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status stream_input_add(struct stream_input *stream, const uint8_t *bytes,
					   size_t size);
MUST_CHECK enum tw_status stream_input_break(struct stream_input *stream);

/* As decoder_read(). */
MUST_CHECK enum tw_status stream_input_read(struct stream_input *stream);

/* Holds the binaries that its decoder needs even if they are unmapped. TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status stream_input_hold_code(struct stream_input *stream);

#endif
