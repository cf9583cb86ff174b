/* Counting trace that is long enough to overflow 32 bits, and to show progress. */
#include "tests/support/feeding.h"
#include "tests/support/test.h"

#include <tracewalk/counts.h>

enum {
	LOOP_ADDRESS = 0x1000,
	ATOMS_PER_PACKET = 24,
};

/* `b .` is taken 24 times for each of so many atom packets. */
static struct tw_capture *endless_loop(size_t packets)
{
	static const uint8_t code[] = { 0x00, 0x00, 0x00, 0x14 };
	static const uint8_t start[] = { 0, 0,	  0,	0,    0,    0,	  0,	0,    0,    0,
					 0, 0x80, 0x01, 0x00, 0x82, 0x00, 0x08, 0x00, 0x00, 0x30 };
	static uint8_t atoms[1 << 16];
	struct tw_unit unit = plain_unit(TW_PROTOCOL_ETM4, 0);
	struct tw_capture *capture;

	memset(atoms, 0xd4, sizeof(atoms));
	REQUIRE_OK(tw_capture_new(&capture));
	add_unit(capture, &unit, 0);
	REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = "loop",
							   .address = LOOP_ADDRESS,
							   .length = sizeof(code), .code = code)));
	REQUIRE_OK(tw_capture_feed(capture, 0, start, sizeof(start)));
	for (size_t left = packets; left; left -= MIN(left, sizeof(atoms)))
		REQUIRE_OK(tw_capture_feed(capture, 0, atoms, MIN(left, sizeof(atoms))));
	return capture;
}

TEST(counts_pass_two_to_the_32)
{
	const uint64_t packets = BIT(32) / ATOMS_PER_PACKET + 1000;
	struct tw_capture *capture = endless_loop(packets);
	const struct tw_binary_counts *loop;
	struct tw_counts *counts;

	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_counts_add(counts, capture, TW_OPTS(tw_decode_opts, .threads = 1)));
	loop = tw_counts_binary(counts, 0);
	REQUIRE(loop && loop->range_count == 1 && loop->branch_count == 1, "not one loop");
	assert_int_equal(loop->ranges[0].count, packets * ATOMS_PER_PACKET);
	assert_int_equal(loop->branches[0].count, packets * ATOMS_PER_PACKET);
	tw_counts_free(counts);
	tw_capture_free(capture);
}

struct watch {
	uint64_t done;
	uint64_t total;
	uint64_t stop_at;
};

static bool watch_progress(void *context, uint64_t done, uint64_t total)
{
	struct watch *watch = context;

	*watch = (struct watch){ MAX(done, watch->done), total, watch->stop_at };
	return done < watch->stop_at;
}

TEST(progress_reaches_the_total_or_cancels)
{
	static const struct {
		uint32_t threads;
		uint64_t stop_at;
		enum tw_status status;
	} rows[] = {
		{ 1, UINT64_MAX, TW_OK },
		{ 2, UINT64_MAX, TW_OK },
		{ 1, 1, TW_ECANCELED },
		{ 2, 1, TW_ECANCELED },
	};
	struct tw_capture *capture = endless_loop(9 << 20);

	FOR_ROWS(row, rows) {
		struct watch watch = { .stop_at = row->stop_at };
		struct tw_counts *counts;

		REQUIRE_OK(tw_counts_new(&counts));
		assert_int_equal(tw_counts_add(counts, capture,
					       TW_OPTS(tw_decode_opts, .threads = row->threads,
						       .progress = watch_progress,
						       .progress_context = &watch)),
				 row->status);
		assert_int_equal(watch.total, tw_capture_run(capture, 0)->size);
		assert_int_equal(watch.done == watch.total, row->status == TW_OK);
		assert_int_equal(tw_counts_binary(counts, 0) != NULL, row->status == TW_OK);
		tw_counts_free(counts);
	}
	tw_capture_free(capture);
}

RUN_TESTS(cmocka_unit_test(counts_pass_two_to_the_32),
	  cmocka_unit_test(progress_reaches_the_total_or_cancels))
