/* Counts from SPE's branch records. */
#ifndef ANALYSIS_COUNTS_SAMPLED_BRANCHES_H
#define ANALYSIS_COUNTS_SAMPLED_BRANCHES_H

#include "analysis/counts/count_table.h"
#include "decoder/core/losses.h"

#include <tracewalk/spe.h>

/* Sets *sampled if it adds anything. Returns TW_OK, TW_EIO, TW_ECANCELED or TW_ENOMEM. */
MUST_CHECK enum tw_status count_sampled_branches(const struct tw_capture *capture,
						 const struct tw_decode_opts *opts,
						 struct count_table *table,
						 struct tw_losses *losses, bool *sampled);

/* The same for the records that an iterator still has. Their losses stay with it. */
MUST_CHECK enum tw_status count_spe_records(struct tw_spe_records *records,
					    struct count_table *table, bool *sampled);

#endif
