/* The two passes of dating over a run, and the stretches that they fill in. See dating.h. */
#ifndef DECODER_STREAM_STRETCHES_H
#define DECODER_STREAM_STRETCHES_H

#include "decoder/stream/run_input.h"

struct stretch_of_trace {
	uint64_t offset;
	struct attribution_query query; /* its span narrows as more is learnt */
	/* Once it has been tried: the span that the slices were made from, and those that fit. */
	struct time_span tried_span;
	uint64_t fitting; /* 0: it has not been tried */
	bool all_agree;	  /* those give the same ranges of the same binaries */
	bool is_stranger; /* its thread has an ID that the capture does not know it by */
};

struct stretches {
	ARRAY(struct stretch_of_trace) all;
};

/*
 * Each takes a decoder of flow ops that has just been started on the run, and fills in the
 * stretches of each of its sources. Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status cut_stretches(struct decoder *decoder,
					struct stretches sources[TRACE_ID_COUNT]);
MUST_CHECK enum tw_status try_stretches(struct decoder *decoder,
					struct stretches sources[TRACE_ID_COUNT]);

/* Decodes the whole run for a sink. */
static inline MUST_CHECK enum tw_status decode_run_for(struct decoder *decoder,
						       struct flow_sink *sink)
{
	enum tw_status status;

	decoder->thread.flow_sink = sink;
	status = decoder_drain_until(decoder, run_end(decoder->deformatter.run));
	return status == TW_END ? TW_OK : status;
}

#endif
