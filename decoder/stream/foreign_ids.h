/*
 * A recording in a container has the host's thread IDs in its trace, and the container's in its
 * records. One of the first can equal one of the second, so the whole capture must be told apart.
 */
#ifndef DECODER_STREAM_FOREIGN_IDS_H
#define DECODER_STREAM_FOREIGN_IDS_H

#include "decoder/core/capture.h"

/* Sets has_foreign_ids by the start of the trace. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status find_foreign_ids(struct tw_capture *capture);

#endif
