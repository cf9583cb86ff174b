/* A JSON Lines profile, through every writer. What is written as JSON Lines must read back. */
#include "formats/write/profile/writers.h"
#include "fuzz/support/folder.h"
#include "fuzz/support/layers.h"
#include "fuzz/support/opened.h"

static struct bytes write_as(const struct profile_writer *writer, const struct tw_counts *counts)
{
	static struct out out;
	ARRAY(struct tw_binary_counts) binaries = { 0 };
	struct incoming_edges incoming = { 0 };
	struct bytes text = { 0 };

	while (tw_counts_binary(counts, binaries.count)) {
		const struct tw_binary_counts *next = tw_counts_binary(counts, binaries.count);

		CHECK(ARRAY_PUSH(&binaries, *next));
	}
	CHECK_OK(incoming_edges_collect(&incoming, counts));
	out_to_memory(&out, &text);
	if (binaries.count)
		CHECK_OK(writer->write(
			&out, &(struct profile){ .binaries = binaries.items,
						 .count = writer->one_binary ? 1 : binaries.count,
						 .incoming = &incoming,
						 .sampled = tw_counts_sampled(counts) }));
	CHECK(out_flush(&out));
	check_printable(&text);
	ARRAY_FREE(&incoming.list);
	ARRAY_FREE(&binaries);
	return text;
}

static uint64_t total(const struct tw_counts *counts)
{
	const struct tw_binary_counts *binary;
	uint64_t sum = 0;

	check_sum(counts, NULL);
	for (size_t i = 0; (binary = tw_counts_binary(counts, i)); i++) {
		for (size_t k = 0; k < binary->range_count; k++)
			sum = add_saturating(sum, binary->ranges[k].count);
		for (size_t k = 0; k < binary->branch_count; k++)
			sum = add_saturating(sum, binary->branches[k].count);
	}
	return sum;
}

static void check_reads_back(const struct bytes *text, const struct tw_counts *counts)
{
	struct tw_capture *capture;
	struct tw_counts *again = count_saved(memory_file(reader_of(text->items, text->count)),
					      folder_path(), &capture);

	CHECK(again && total(again) == total(counts));
	CHECK(!tw_losses_get(tw_capture_losses(capture), 0));
	tw_counts_free(again);
	tw_capture_free(capture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size);
	const struct profile_writer *writer;
	struct tw_capture *capture;
	struct tw_counts *counts;

	if (may_climb(data, size))
		return INPUT_REJECTED;
	folder_fill("profile", input);
	counts = count_saved(memory_file(next_part(&input)), folder_path(), &capture);
	for (size_t i = 0; counts && (writer = profile_writer_at(i)); i++) {
		struct bytes text = { 0 };

		if (writer->write && writer->compiler == COMPILER_UNKNOWN)
			text = write_as(writer, counts);
		if (writer->write == write_profile_jsonl && text.count)
			check_reads_back(&text, counts);
		ARRAY_FREE(&text);
	}
	tw_counts_free(counts);
	tw_capture_free(capture);
	return 0;
}
