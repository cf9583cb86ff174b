/* The public face of counts. */
#include "analysis/counts/counts.h"

#include "analysis/counts/sampled_branches.h"
#include "analysis/counts/workers.h"
#include "analysis/counts/wrong_images.h"

enum tw_status tw_counts_new(struct tw_counts **counts)
{
	struct tw_counts *fresh = calloc(1, sizeof(*fresh));

	if (fresh)
		*counts = fresh;
	return fresh ? TW_OK : TW_ENOMEM;
}

static enum tw_status count_capture(struct tw_counts *counts, const struct tw_capture *capture,
				    const struct tw_decode_opts *opts, struct count_table *table)
{
	if (!capture_takes_filters(capture, opts))
		return TW_EINVAL;
	if (capture->saved) {
		counts->sampled |= capture->saved->sampled;
		return capture->saved->count(capture->saved, opts->walker, table, &counts->losses);
	}
	TRY(count_flow(capture, opts, table, &counts->losses));
	TRY(count_sampled_branches(capture, opts, table, &counts->losses, &counts->sampled));
	return capture->has_memory_dumps ? TW_OK : drop_wrong_images(table, &counts->losses);
}

enum tw_status tw_counts_add(struct tw_counts *counts, const struct tw_capture *capture,
			     const struct tw_decode_opts *opts)
{
	struct count_table table = { .wraps = !capture->saved };
	struct tw_decode_opts ours;
	enum tw_status status;

	TRY(decode_opts_copy(&ours, opts));
	losses_free(&counts->losses);
	status = count_capture(counts, capture, &ours, &table);
	if (status == TW_OK)
		status = counts_merge(counts, &table);
	count_table_free(&table);
	losses_sort(&counts->losses);
	decode_opts_free(&ours);
	return status;
}

const struct tw_binary_counts *tw_counts_binary(const struct tw_counts *counts, size_t index)
{
	return index < counts->results.count ? &counts->results.items[index] : NULL;
}

bool tw_counts_sampled(const struct tw_counts *counts)
{
	return counts->sampled;
}

const struct tw_losses *tw_counts_losses(const struct tw_counts *counts)
{
	return &counts->losses;
}

void tw_counts_free(struct tw_counts *counts)
{
	if (!counts)
		return;
	ARRAY_FOR(sum, &counts->sums) {
		binary_release(sum->binary);
		count_part_free(sum);
	}
	ARRAY_FREE(&counts->sums);
	ARRAY_FREE(&counts->results);
	table_free(&counts->identities);
	losses_free(&counts->losses);
	free(counts);
}
