#include "base/table.h"
#include "decoder/core/losses.h"
#include "fuzz/support/layers.h"

uint64_t binary_number(const struct tw_binary *binary)
{
	return binary ? string_key(tw_binary_path(binary)).a : 0;
}

static int compare_rows(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct row));
}

void check_losses(const struct tw_losses *losses, struct transcript *transcript)
{
	ARRAY(struct row) rows = { 0 };
	const struct tw_loss *loss;

	for (size_t i = 0; (loss = tw_losses_get(losses, i)); i++) {
		struct row row = { tw_loss_name(loss->reason),
				   { loss->count, loss->bytes, loss->run, loss->offset,
				     loss->address, binary_number(loss->binary),
				     loss->detail ? string_key(loss->detail).a : 0 } };

		CHECK((loss->count || loss->inherited) && (size_t)loss->reason < LOSS_REASON_COUNT);
		CHECK(ARRAY_PUSH(&rows, row));
	}
	ARRAY_SORT(&rows, compare_rows);
	ARRAY_FOR(row, &rows)
		transcript_add(transcript, 0, row);
	ARRAY_FREE(&rows);
}

static void check_binary(const struct tw_binary_counts *binary, struct transcript *transcript)
{
	NOTE(transcript, 0, "binary", binary_number(binary->binary));
	for (size_t i = 0; i < binary->range_count; i++) {
		const struct tw_range_count *range = &binary->ranges[i];

		CHECK(!i || range[-1].start < range->start ||
		      (range[-1].start == range->start && range[-1].end <= range->end));
		CHECK(range->count || range->not_taken);
		NOTE(transcript, 0, "range", range->start, range->last, range->end, range->count,
		     range->not_taken, range->instructions, range->isa, range->mispredicted);
	}
	for (size_t i = 0; i < binary->branch_count; i++) {
		const struct tw_branch_count *branch = &binary->branches[i];

		CHECK(!i || branch[-1].from < branch->from ||
		      (branch[-1].from == branch->from && branch[-1].to <= branch->to));
		CHECK(branch->count && (branch->to_binary || !branch->to));
		NOTE(transcript, 0, "branch", branch->from, branch->to,
		     binary_number(branch->to_binary), branch->count, branch->mispredicted);
	}
}

void check_sum(const struct tw_counts *counts, struct transcript *transcript)
{
	const struct tw_binary_counts *binary;

	for (size_t i = 0; (binary = tw_counts_binary(counts, i)); i++)
		check_binary(binary, transcript);
}

void check_counts(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		  struct transcript *transcript)
{
	struct tw_counts *counts;

	CHECK_OK(tw_counts_new(&counts));
	CHECK_OK(tw_counts_add(counts, capture, opts));
	check_sum(counts, transcript);
	check_losses(tw_counts_losses(counts), transcript);
	tw_counts_free(counts);
}
