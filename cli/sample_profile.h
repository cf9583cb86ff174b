/* What a binary must have for a compiler's profile, and what is said if it has not. */
#ifndef CLI_SAMPLE_PROFILE_H
#define CLI_SAMPLE_PROFILE_H

#include "analysis/profile/sample_counts.h"
#include "cli/job.h"

enum {
	NEWEST_GCC_VERSION = 15 /* that is known to read version 2 of the file */
};

/* Returns TW_OK or, after saying why, TW_EUNSUPPORTED or TW_ENOMEM. Free the profile either way. */
MUST_CHECK enum tw_status make_sample_profile(struct job *job, const struct sample_request *request,
					      struct sample_profile *samples);

#endif
