/* Counts from SPE's branch records. */
#ifndef DECODER_SPE_BRANCHES_H
#define DECODER_SPE_BRANCHES_H

#include "decoder/counts/tally.h"
#include "decoder/losses.h"

/* Sets *sampled if it adds anything. Returns TW_OK, TW_EIO, TW_ECANCELED or TW_ENOMEM. */
MUST_CHECK enum tw_status count_spe(const struct tw_capture *capture,
				    const struct tw_decode_opts *opts, struct tally *tally,
				    struct tw_losses *losses, bool *sampled);

#endif
