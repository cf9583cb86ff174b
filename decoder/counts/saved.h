/* Inputs that hold no trace, but what was made of it: a profile, or branch lists. */
#ifndef DECODER_COUNTS_SAVED_H
#define DECODER_COUNTS_SAVED_H

#include "decoder/counts/counts.h"

struct saved_profile {
	struct tally tally;
	ARRAY(const struct tw_binary *) binaries; /* a reference to each that the tally names */
	bool sampled;
};

/* Accepts NULL. */
void saved_profile_free(struct saved_profile *profile);

/* Adds what such a capture holds. Returns TW_OK, TW_EINVAL if there are filters, or TW_ENOMEM. */
MUST_CHECK enum tw_status counts_add_saved(struct tw_counts *counts,
					   const struct tw_capture *capture,
					   const struct tw_decode_opts *opts);

#endif
