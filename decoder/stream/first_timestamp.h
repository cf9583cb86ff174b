/* For a window of time: trace that comes before its run's first timestamp has that one's time. */
#ifndef DECODER_STREAM_FIRST_TIMESTAMP_H
#define DECODER_STREAM_FIRST_TIMESTAMP_H

#include "decoder/stream/decoder.h"

/* Of a source of the decoder's run; 0 if it has none. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status first_timestamp(struct decoder *decoder, const struct source *source,
					  uint64_t *timestamp);

#endif
