/*
 * Dating: where a run's span of time leaves several threads or files open, its own trace decides.
 *
 * The trace is cut into stretches, inside which neither the thread nor its mappings can change.
 * Each gets the time slices that its timestamps leave. Where several remain, it is followed through
 * the code of each, and those that it contradicts drop out. Time does not run backwards, so what is
 * learnt of one stretch also narrows its neighbours. What stays open is ambiguous, and a loss.
 */
#ifndef DECODER_STREAM_DATING_H
#define DECODER_STREAM_DATING_H

#include "decoder/core/attribution.h"

/* The dates live as long as the run. Any thread may ask. Returns TW_OK, TW_EIO or TW_ENOMEM. */
MUST_CHECK enum tw_status date_run(const struct tw_capture *capture, const struct run *run,
				   const struct run_dates **dates);

#endif
