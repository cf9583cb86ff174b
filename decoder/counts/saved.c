#include "decoder/counts/saved.h"

#include "decoder/branch_lists/lists.h"
#include "decoder/capture.h"
#include "decoder/counts/wrong_images.h"

void saved_profile_free(struct saved_profile *profile)
{
	if (!profile)
		return;
	tally_free(&profile->tally);
	ARRAY_FOR(binary, &profile->binaries)
		binary_release(*binary);
	ARRAY_FREE(&profile->binaries);
	free(profile);
}

/* Merging uses a tally up, and the capture stays as it is. */
static enum tw_status copy_tally(struct tally *to, const struct tally *from)
{
	ARRAY_FOR(part, &from->binaries) {
		struct binary_tally *copy = tally_of(to, part->binary);

		if (!copy)
			return TW_ENOMEM;
		TRY(binary_tally_append(copy, part));
	}
	return TW_OK;
}

enum tw_status counts_add_saved(struct tw_counts *counts, const struct tw_capture *capture,
				const struct tw_decode_opts *opts)
{
	struct tally tally = { 0 };
	enum tw_status status;

	if (!capture_takes_filters(capture, opts))
		return TW_EINVAL;
	if (capture->profile) {
		counts->sampled |= capture->profile->sampled;
		status = copy_tally(&tally, &capture->profile->tally);
	} else {
		status = lists_count(capture->lists, opts->walker, &tally, &counts->losses);
		if (status == TW_OK)
			status = drop_wrong_images(&tally, &counts->losses);
	}
	if (status == TW_OK)
		status = counts_merge(counts, &tally);
	tally_free(&tally);
	return status;
}
