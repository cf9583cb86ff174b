/*
 * Where a capture lacks the kernel's running code, its trace decides which form of each patch site
 * was live. A form that differs in its waypoints gives other atoms, so most excerpts of the trace
 * fit only one. What one of them forces holds for all sites of that condition, and helps the next.
 *
 * A static key holds for the whole capture unless an excerpt contradicts it. A function counts as
 * untraced by ftrace unless something returns to just after its site. What stays open is a loss.
 */
#ifndef DECODER_STREAM_LIVE_FORMS_H
#define DECODER_STREAM_LIVE_FORMS_H

#include "decoder/core/capture.h"

/*
 * Writes those forms into the binaries, the first time. It is due before their code is followed.
 * Any thread may call it. Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status decide_live_forms(const struct tw_capture *capture);

#endif
