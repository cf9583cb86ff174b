/*
 * How much of a capture's instruction trace each binary without usable code has cost. Instructions
 * cannot be counted without code, so the measure is atoms, of which each branch gives one.
 */
#ifndef ANALYSIS_LOSS_SHARES_H
#define ANALYSIS_LOSS_SHARES_H

#include "decoder/core/capture.h"

/* All zeros knows nothing. */
struct loss_shares {
	uint64_t atoms;
	bool is_estimate; /* from windows that are spread over a long trace */
	/* Both are by the binary's path, which is "" where nothing is mapped. */
	struct table lost;
	struct table followed;
};

/*
 * Decodes up to 2 MiB of the trace again. Returns TW_OK, TW_EIO or TW_ENOMEM. Free it either way.
 */
MUST_CHECK enum tw_status loss_shares_measure(struct loss_shares *shares,
					      const struct tw_capture *capture,
					      const struct tw_decode_opts *opts);

/* The atoms that a loss for lack of code stands for. */
uint64_t loss_shares_atoms(const struct loss_shares *shares, const struct tw_loss *loss);

void loss_shares_free(struct loss_shares *shares);

#endif
