/*
 * A branch list, followed through the binaries that are the further parts. Written out and read
 * again, it must give the same counts.
 */
#include "fuzz/support/folder.h"
#include "fuzz/support/layers.h"
#include "fuzz/support/opened.h"

static void check_round_trip(const struct tw_capture *capture, const struct tw_counts *counts)
{
	struct transcript before = { 0 }, after = { 0 };
	int fd = memory_file(reader_of((const uint8_t *)"", 0));
	struct tw_branch_lists *lists;
	struct tw_capture *copy;
	struct tw_counts *again;

	CHECK_OK(tw_branch_lists_new(&lists));
	if (tw_branch_lists_add(lists, capture, NULL) != TW_EUNSUPPORTED) {
		CHECK_OK(tw_branch_lists_write(lists, fd));
		again = count_saved(fd, folder_path(), &copy);
		CHECK(again);
		check_sum(counts, &before);
		check_sum(again, &after);
		check_equal(&before, &after);
		tw_counts_free(again);
		tw_capture_free(copy);
	}
	tw_branch_lists_free(lists);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size);
	struct tw_capture *capture;
	struct tw_counts *counts;

	if (may_climb(data, size))
		return INPUT_REJECTED;
	folder_fill("list", input);
	counts = count_saved(memory_file(next_part(&input)), folder_path(), &capture);
	if (counts)
		check_round_trip(capture, counts);
	tw_counts_free(counts);
	tw_capture_free(capture);
	return 0;
}
