#include "cli/sample_profile.h"

#include "image/binary.h"

#include <inttypes.h>

#define DECLARATIONS_CURE                                                                    \
	"build with -g, or give clang's -gline-tables-only -fdebug-info-for-profiling too; " \
	"and keep any .dwo files, because a .dwp file is not read"

static bool check_probes(const struct tw_binary *binary)
{
	uint64_t address;

	return !binary_section_address(binary, ".pseudo_probe_desc", &address) ||
	       REFUSE("%s: has pseudo-probes, and its profile would have lines; build it without "
		      "-fpseudo-probe-for-profiling, or use --format llvm-profgen",
		      tw_binary_path(binary));
}

static bool check_samples(const struct sample_profile *samples, const char *path)
{
	if (!samples->has_declarations)
		return REFUSE("%s: its debug information tells of no function that ran; %s", path,
			      DECLARATIONS_CURE);
	return samples->reader.version <= NEWEST_GCC_VERSION ||
	       REFUSE("%s: was built by GCC %" PRIu32 ", whose profiles are not written; choose an "
		      "older compiler with --gcc-version",
		      path, samples->reader.version);
}

enum tw_status make_sample_profile(struct job *job, const struct sample_request *request,
				   struct sample_profile *samples)
{
	const struct tw_binary *binary = request->counts->binary;

	if (!check_probes(binary))
		return TW_EUNSUPPORTED;
	if (sample_profile_make(samples, request) != TW_OK) {
		say("out of memory");
		return TW_ENOMEM;
	}
	if (!check_samples(samples, tw_binary_path(binary)))
		return TW_EUNSUPPORTED;
	job->lost |= samples->lacks_declarations;
	if (samples->lacks_declarations && (job->strict || !job->quiet))
		say("%s: some functions that ran are left out, because its debug information does "
		    "not tell of them; %s",
		    tw_binary_path(binary), DECLARATIONS_CURE);
	return TW_OK;
}
