/* Counting gives one result, however the trace is cut and whichever path takes it. */
#include "analysis/counts/counts.h"
#include "decoder/core/capture.h"
#include "tests/support/scenario.h"

#include <inttypes.h>

/* Pieces of a few bytes begin between any two packets and inside them, mostly in a wrong state. */
TEST(tiny_shards_give_what_single_packets_do)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct scenario_plan plan = scenario_plan(seed);
		struct tw_decode_opts *opts = TW_OPTS(tw_decode_opts, .threads = 2 + seed % 7);
		struct random random = { seed };
		struct scenario scenario;

		plan.sync_odds = seed % 3 * 20;
		scenario_make(&scenario, &plan);

		struct tw_capture *general = scenario_capture(&scenario, IN_ONE_PIECE);
		struct tw_capture *cut = scenario_capture(&scenario, IN_ONE_PIECE);

		general->tuning.no_segments = true;
		cut->tuning.shard_size = 16 << random_below(&random, 4);
		cut->tuning.warm_up_size = 16 << random_below(&random, 6);
		if (seed % 4 == 1) {
			opts->filters = TW_FILTER_TID;
			opts->tid = scenario_pid(IMAGE_FIRST_PROCESS);
		}
		REQUIRE(counts_agree(general, cut, opts), "seed %" PRIu64, seed);
		tw_capture_free(general);
		tw_capture_free(cut);
		scenario_free(&scenario);
	}
}

/* Long enough to fill whole windows, and to make the memo grow, evict and start afresh. */
TEST(long_batches_give_what_single_packets_do)
{
	for (uint64_t seed = 0; seed < 24; seed++) {
		struct scenario_plan plan = scenario_plan(seed);
		struct scenario scenario;

		plan.steps = 20000;
		plan.cpus = 1;
		plan.max_speculation = 0;
		plan.return_stack = seed % 2;
		plan.exception_odds = plan.pause_odds = plan.sync_odds = 3000;
		scenario_make(&scenario, &plan);

		struct tw_capture *general = scenario_capture(&scenario, IN_ONE_PIECE);
		struct tw_capture *fast = scenario_capture(&scenario, IN_ONE_PIECE);

		general->tuning.no_segments = true;
		fast->tuning.segment_entries = seed % 3 * 4;
		fast->tuning.portable = seed % 4 >= 2;
		REQUIRE(counts_agree(general, fast, TW_OPTS(tw_decode_opts, .threads = 1)),
			"seed %" PRIu64, seed);
		tw_capture_free(general);
		tw_capture_free(fast);
		scenario_free(&scenario);
	}
}

/* Of two paths with one build ID, the first in order names the sum, unless a guess alone met it. */
TEST(a_binary_that_never_ran_names_no_sum)
{
	static const struct {
		bool is_target;
		const char *name;
	} rows[] = { { false, "/none/b" }, { true, "/none/a" } };
	struct search *search;

	REQUIRE_OK(search_new(TW_OPTS(tw_open_opts, .sysroot = "/"), &search, NULL));
	FOR_ROWS(row, rows) {
		struct tw_binary *met = binary_recorded(search, "/none/a", "1122334455667788");
		struct tw_binary *ran = binary_recorded(search, "/none/b", "1122334455667788");
		struct tw_branch_count branch = { .to_binary = row->is_target ? met : ran,
						  .count = 1 };
		struct count_table table = { 0 };
		struct tw_counts *counts;

		REQUIRE(met && ran && count_table_part(&table, met), "out of memory");
		REQUIRE_OK(count_table_add_branch(&table, ran, &branch));
		REQUIRE_OK(tw_counts_new(&counts));
		REQUIRE_OK(counts_merge(counts, &table));
		assert_string_equal(tw_binary_path(tw_counts_binary(counts, 0)->binary), row->name);
		tw_counts_free(counts);
		count_table_free(&table);
		binary_release(met);
		binary_release(ran);
	}
	search_release(search);
}

RUN_TESTS(cmocka_unit_test(a_binary_that_never_ran_names_no_sum),
	  cmocka_unit_test(tiny_shards_give_what_single_packets_do),
	  cmocka_unit_test(long_batches_give_what_single_packets_do))
