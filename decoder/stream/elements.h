#ifndef DECODER_STREAM_ELEMENTS_H
#define DECODER_STREAM_ELEMENTS_H

#include "decoder/core/capture.h"

#include <tracewalk/elements.h>

/* As tw_elements_new(), for the units of some kinds (enum trace_kind). */
MUST_CHECK enum tw_status elements_new_of(const struct tw_capture *capture,
					  const struct tw_decode_opts *opts, uint32_t kinds,
					  struct tw_elements **elements);

#endif
