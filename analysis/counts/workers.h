/*
 * Counts a capture with several threads, and gets exactly what one would.
 *
 * Runs are independent, but a long one must be cut, and no place in it is a clean cut: position,
 * context, speculation and a pending return carry across a sync point. So a thread guesses. It
 * decodes a little of the trace before its shard without counting, which nearly always brings it
 * into the true state, and then counts its shard, saving its state now and then. Afterwards each
 * guess is compared with the state that the trace before it really ended in. Where they differ,
 * that interval is taken back and counted again, for just the trace units that differ.
 */
#ifndef ANALYSIS_COUNTS_WORKERS_H
#define ANALYSIS_COUNTS_WORKERS_H

#include "analysis/counts/count_table.h"
#include "decoder/core/capture.h"

/* Adds to a table whose sums wrap. Returns TW_OK, TW_EIO, TW_ECANCELED or TW_ENOMEM. */
MUST_CHECK enum tw_status count_flow(const struct tw_capture *capture,
				     const struct tw_decode_opts *opts, struct count_table *table,
				     struct tw_losses *losses);

#endif
