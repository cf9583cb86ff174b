/* What those share that change the code of a capture which is fed. */
#ifndef DECODER_STREAM_FEED_H
#define DECODER_STREAM_FEED_H

#include "decoder/core/capture.h"

enum {
	/* What a file counts for, whose code is read only as it is needed. */
	CODE_FILE_COST = 1 << 20
};

/* Each returns TW_OK, TW_EIO or TW_ENOMEM. */

/* Frees the code that was replaced and that no trace needs, if there may be enough of it. */
MUST_CHECK enum tw_status feed_forget_code(struct tw_capture *capture);

/* Does that, and moves feed_time on to the time of a change that adds so much code. */
MUST_CHECK enum tw_status feed_begin_change(struct tw_capture *capture, uint64_t code_size);

#endif
