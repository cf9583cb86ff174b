/* Cycles and time by function, against a model that makes random calls and knows what each cost. */
#include "analysis/calls/timing.h"
#include "analysis/history/history.h"
#include "decoder/etm4/fields.h"
#include "record/encoder/path.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <math.h>

/* Every instruction is a waypoint. A function calls for as long as its first one is not taken. */
static const char source[] = ".irp name, a, b, c, d\n"
			     ".type \\name, %function\n"
			     "\\name: cbz x0, 1f; blr x1; b \\name; 1: ret\n"
			     ".size \\name, . - \\name\n"
			     ".endr\n";

enum {
	FUNCTIONS = 4,
	FUNCTION_SIZE = 16,
	BASE = 0x10000,
	MAX_DEPTH = 5,
	TICKS_AN_INSTRUCTION = 100,
	INSTRUCTIONS_A_TIMESTAMP = 500,
};

struct expected {
	uint64_t self;
	uint64_t total;
	ARRAY(uint64_t) calls;
	unsigned frames;
};

struct model {
	struct path_encoder path;
	struct random random;
	uint64_t most_cycles; /* of an instruction; 0: it counts time */
	uint64_t now;
	uint64_t instructions;
	struct expected functions[FUNCTIONS];
};

static struct code_address address_in(unsigned function, unsigned offset)
{
	return (struct code_address){ BASE + FUNCTION_SIZE * function + offset };
}

static void run(struct model *model, unsigned function, struct path_branch branch)
{
	uint64_t cost = model->most_cycles ? 1 + random_below(&model->random, model->most_cycles)
					   : TICKS_AN_INSTRUCTION;

	model->functions[function].self += cost;
	model->now += cost;
	model->path.time += cost;
	model->path.cycles += cost;
	path_branch(&model->path, &branch);
	if (!model->most_cycles && !(++model->instructions % INSTRUCTIONS_A_TIMESTAMP))
		path_timestamp(&model->path);
}

static void call(struct model *model, unsigned caller, unsigned depth)
{
	unsigned callee = 1 + random_below(&model->random, FUNCTIONS - 1);
	struct expected *own = &model->functions[callee];

	run(model, caller, (struct path_branch){ 0 });
	run(model, caller,
	    (struct path_branch){
		    .target = address_in(callee, 0), .taken = true, .indirect = true });

	uint64_t start = model->now;

	own->frames++;
	while (depth < MAX_DEPTH && random_below(&model->random, 3))
		call(model, callee, depth + 1);
	run(model, callee, (struct path_branch){ .target = address_in(callee, 12), .taken = true });
	run(model, callee,
	    (struct path_branch){
		    .target = address_in(caller, 8), .taken = true, .indirect = true });
	own->total += --own->frames ? 0 : model->now - start;
	REQUIRE(ARRAY_PUSH(&own->calls, model->now - start), "no memory");
	run(model, caller, (struct path_branch){ .target = address_in(caller, 0), .taken = true });
}

/* Function a makes the calls, and never ends. */
static struct tw_capture *capture_of(struct model *model, const char *program)
{
	struct tw_unit unit = plain_unit(TW_PROTOCOL_ETE, 0);
	struct tw_capture *capture;

	unit.registers.trcidr2 |= FIELD_PREP(TRCIDR2_CCSIZE, 8);

	struct etm_config config = etm_config_of(&unit);

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = program,
							   .address = BASE, .offset = BASE,
							   .length = FUNCTIONS * FUNCTION_SIZE)));
	add_unit(capture, &unit, 0);
	path_init(&model->path, &config,
		  &(struct path_opts){ .cycle_threshold = !!model->most_cycles });
	path_trace_on(&model->path, address_in(0, 0),
		      &(struct tw_context){ .security = TW_NON_SECURE, .aarch64 = true });
	model->path.time = 1;
	path_timestamp(&model->path);
	for (unsigned i = 0; i < 100; i++)
		call(model, 0, 0);
	path_timestamp(&model->path);
	path_flush(&model->path);
	model->functions->total = model->now;
	feed_in_pieces(capture, 0, &model->path.packets.out, IN_ONE_PIECE);
	ARRAY_FREE(&model->path.packets.out);
	return capture;
}

static int compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void expect_near(uint64_t got, uint64_t want, double tolerance)
{
	REQUIRE(fabs((double)got - (double)want) <= tolerance * (double)want, "%llu, and not %llu",
		(unsigned long long)got, (unsigned long long)want);
}

static void expect_row(const struct function_durations *row, struct expected *expected,
		       double tolerance)
{
	expect_near(row->self, expected->self, tolerance);
	expect_near(row->total, expected->total, tolerance);
	assert_int_equal(row->calls, expected->calls.count);
	if (!expected->calls.count)
		return;
	ARRAY_SORT(&expected->calls, compare);

	uint64_t median = expected->calls.items[(expected->calls.count - 1) / 2];

	expect_near(row->shortest, *expected->calls.items, tolerance);
	expect_near(row->median, median, tolerance + (median < 1024 ? 0 : 0.001));
	expect_near(row->longest, *ARRAY_LAST(&expected->calls), tolerance);
	ARRAY_FREE(&expected->calls);
}

TEST(gives_what_each_function_cost)
{
	/* A timestamp is an item too, and takes an instruction's share of time. */
	static const struct {
		uint64_t most_cycles;
		double tolerance;
	} rows[] = { { 1, 0 }, { 40, 0 }, { 100000, 0 }, { 0, 0.02 } };
	const char *program =
		build_elf("program", "aarch64-linux-gnu", "-e 0x10000 -Ttext=0x10000", source);

	FOR_ROWS(row, rows) {
		for (uint32_t seed = 1; seed <= 6; seed++) {
			struct model model = { .random = { seed },
					       .most_cycles = row->most_cycles };
			struct tw_capture *capture = capture_of(&model, program);
			struct timing timing = { .in_cycles = row->most_cycles };
			struct tw_history *history;

			/* Small windows part counts from their instructions. */
			REQUIRE_OK(history_new(capture, NULL,
					       (struct window_limits){ 16 << seed, 1, 1 },
					       &history));
			history->keeps_cycles = timing.in_cycles;
			REQUIRE_OK(timing_add(
				&timing, history,
				(struct history_interval){ 0, tw_history_stats(history)->items,
							   UINT64_MAX }));
			durations_finish(&timing.durations);
			assert_int_equal(timing.durations.rows.count, FUNCTIONS);
			assert_int_equal(timing.unmeasured, 0);
			assert_int_equal(timing.widest,
					 timing.in_cycles ? 1 : INSTRUCTIONS_A_TIMESTAMP);
			ARRAY_FOR(found, &timing.durations.rows)
				expect_row(found, &model.functions[*found->function->name - 'a'],
					   row->tolerance);
			timing_free(&timing);
			tw_history_free(history);
			tw_capture_free(capture);
		}
	}
}

TEST(keeps_little_of_many_calls)
{
	const struct function function = { .name = "f" };
	struct durations durations = { 0 };

	for (uint64_t duration = 1; duration < 1000000; duration++) {
		REQUIRE_OK(durations_enter(&durations, &function, true));
		durations_advance(&durations, duration);
		REQUIRE_OK(durations_leave(&durations, true));
	}
	assert_in_range(durations.histogram.entries.count, 1, 7000);
	durations_finish(&durations);
	expect_near(durations.rows.items->median, 500000, 0.001);
	durations_free(&durations);
}

RUN_TESTS(cmocka_unit_test(gives_what_each_function_cost),
	  cmocka_unit_test(keeps_little_of_many_calls))
