/* Counting gives one result, however the trace is cut and whichever path takes it. */
#include "decoder/capture.h"
#include "tests/support/scenario.h"

#include <inttypes.h>

/* Pieces of a few bytes begin between any two packets and inside them, mostly in a wrong state. */
TEST(tiny_pieces_give_what_the_general_path_does)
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

		general->tuning.general_path = true;
		cut->tuning.piece_size = 16 << random_below(&random, 4);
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
TEST(long_sprints_give_what_the_general_path_does)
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

		general->tuning.general_path = true;
		fast->tuning.memo_size = seed % 3 * 4;
		fast->tuning.portable = seed % 4 >= 2;
		REQUIRE(counts_agree(general, fast, TW_OPTS(tw_decode_opts, .threads = 1)),
			"seed %" PRIu64, seed);
		tw_capture_free(general);
		tw_capture_free(fast);
		scenario_free(&scenario);
	}
}

RUN_TESTS(cmocka_unit_test(tiny_pieces_give_what_the_general_path_does),
	  cmocka_unit_test(long_sprints_give_what_the_general_path_does))
