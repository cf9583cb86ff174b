/* From a binary's counts to a sample profile. */
#ifndef ANALYSIS_PROFILE_SAMPLE_COUNTS_H
#define ANALYSIS_PROFILE_SAMPLE_COUNTS_H

#include "analysis/counts/incoming_edges.h"
#include "analysis/profile/sample_profile.h"

enum {
	DEFAULT_GCC_VERSION = 12 /* for code that GCC did not build */
};

struct sample_request {
	const struct tw_binary_counts *counts;
	const struct incoming_edges *incoming; /* may be NULL */
	struct compiler reader; /* GCC without a version is the one that built the binary */
	bool sampled;		/* as tw_counts_sampled() says */
};

/* Code without debug information is left out. Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status sample_profile_make(struct sample_profile *profile,
					      const struct sample_request *request);

#endif
