/* What it takes to share a capture out among threads: how many, and a start in mid-run. */
#ifndef DECODER_STREAM_SHARDING_H
#define DECODER_STREAM_SHARDING_H

#include "decoder/stream/decoder.h"

enum {
	DECODE_THREAD_BITS = 8,
	MAX_DECODE_THREADS = 1 << DECODE_THREAD_BITS,
};

/* How many threads the options allow and the instruction trace is worth. At least 1. */
uint32_t decode_thread_count(const struct tw_capture *capture, const struct tw_decode_opts *opts);

/* How far before an offset decoding must begin to be nearly sure of the state there. */
uint64_t warm_up_size(const struct tw_capture *capture);

/* Starts at the offset of any frame. Returns TW_OK or TW_EIO. */
MUST_CHECK enum tw_status decoder_start_within(struct decoder *decoder, const struct run *run,
					       uint64_t offset);

/* Starts that far before an offset, or at the start of the run. Returns TW_OK or TW_EIO. */
MUST_CHECK enum tw_status decoder_start_before(struct decoder *decoder, const struct run *run,
					       uint64_t offset);

#endif
