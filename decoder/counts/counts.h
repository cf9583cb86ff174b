/* The inside of tw_counts, for all that adds to it: decoders, and readers of profiles. */
#ifndef DECODER_COUNTS_COUNTS_H
#define DECODER_COUNTS_COUNTS_H

#include "decoder/counts/tally.h"
#include "decoder/losses.h"

struct tw_counts {
	ARRAY(struct binary_tally) sums; /* sorted, without repeats; each holds a reference */
	struct table identities;	 /* a build ID or path to 1 + an index into sums */
	ARRAY(struct tw_binary_counts) results;
	struct tw_losses losses; /* of the latest input: whoever adds one empties and fills it */
	bool sampled;
};

/* Adds a tally in. It can then only be freed. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status counts_merge(struct tw_counts *counts, struct tally *tally);

#endif
