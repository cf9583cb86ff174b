/* Counts from SPE's branch records. */
#ifndef ANALYSIS_COUNTS_SAMPLED_BRANCHES_H
#define ANALYSIS_COUNTS_SAMPLED_BRANCHES_H

#include "analysis/counts/count_table.h"
#include "decoder/core/losses.h"

/* Sets *sampled if it adds anything. Returns TW_OK, TW_EIO, TW_ECANCELED or TW_ENOMEM. */
MUST_CHECK enum tw_status count_sampled_branches(const struct tw_capture *capture,
						 const struct tw_decode_opts *opts,
						 struct count_table *table,
						 struct tw_losses *losses, bool *sampled);

#endif
