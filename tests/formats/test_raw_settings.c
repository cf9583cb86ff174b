/* The settings of raw trace are worked out from it. All trace here is emulated. */
#include "decoder/etm4/config.h"
#include "record/encoder/frames.h"
#include "tests/support/assemble.h"
#include "tests/support/scenario.h"

#include <stdio.h>

static unsigned rounds = 1;

/* A scenario as a probe's owner has it: one file of trace, and images of the code. */
struct probe {
	struct scenario scenario;
	struct tw_code_file files[IMAGE_COUNT];
	size_t file_count;
	struct bytes trace;
};

static struct bytes in_blocks(struct bytes port)
{
	struct bytes out = { 0 };

	bytes_put_zeros(&port, DSTREAM_DATA_SIZE - port.count % DSTREAM_DATA_SIZE);
	for (size_t at = 0; at < port.count; at += DSTREAM_DATA_SIZE) {
		bytes_put(&out, port.items + at, DSTREAM_DATA_SIZE);
		bytes_put_le(&out, 0x0ffe007e00000000, DSTREAM_BLOCK_SIZE - DSTREAM_DATA_SIZE);
	}
	ARRAY_FREE(&port);
	return out;
}

static void probe_make(struct probe *probe, struct scenario_plan plan)
{
	static const char *const names[] = { "first", "second", "library", "kernel" };
	struct scenario *scenario = &probe->scenario;

	/* Raw trace has one address space, and without frames one source. */
	plan.context_ids = false;
	plan.cpus = plan.framing == TW_FRAMING_NONE ? 1 : plan.cpus;
	*probe = (struct probe){ 0 };
	scenario_make(scenario, &plan);
	for (size_t i = 0; i < IMAGE_COUNT; i++) {
		const struct random_code *image = &scenario->images[i];

		if (i != IMAGE_SECOND_PROCESS)
			probe->files[probe->file_count++] =
				(struct tw_code_file){ scratch_file(names[i], image->bytes.items,
								    image->bytes.count),
						       image->address, true, true };
	}
	if (plan.framing == TW_FRAMING_NONE)
		bytes_put(&probe->trace, scenario->cpus->trace.items, scenario->cpus->trace.count);
	else
		probe->trace = scenario_frames(scenario);
	if (plan.framing == TW_FRAMING_DSTREAM)
		probe->trace = in_blocks(probe->trace);
}

static void probe_free(struct probe *probe)
{
	scenario_free(&probe->scenario);
	ARRAY_FREE(&probe->trace);
}

static struct tw_capture *open_trace(const struct bytes *trace, const struct tw_open_opts *opts)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(!trace->failed, "out of memory");
	REQUIRE(tw_capture_open(scratch_file("trace.bin", trace->items, trace->count), opts,
				&capture, &error) == TW_OK,
		"%s", error.message);
	return capture;
}

static struct tw_capture *open_probe(const struct probe *probe, const struct tw_unit *known)
{
	struct tw_open_opts opts = { sizeof(opts), .code_files = probe->files,
				     .code_file_count = probe->file_count,
				     .framing = probe->scenario.plan.framing };

	if (known) {
		opts.protocol = known->protocol;
		opts.registers = known->registers;
		opts.registers.trctraceidr = 0;
		opts.given = UINT32_MAX;
	}
	return open_trace(&probe->trace, &opts);
}

/* The ranges of a trace ID, or with 0 of all. */
static struct element_list ranges_of(const struct tw_capture *capture, uint8_t id, bool *lost)
{
	struct element_list list = decode_elements(
		capture,
		TW_OPTS(tw_decode_opts, .filters = id ? TW_FILTER_TRACE_ID : 0, .trace_id = id), 0,
		NULL);
	size_t kept = 0;

	*lost = false;
	ARRAY_FOR(element, &list) {
		*lost |= element->kind == TW_ELEMENT_GAP;
		if (element->kind == TW_ELEMENT_RANGE)
			list.items[kept++] = *element;
	}
	list.count = kept;
	return list;
}

static bool same_ranges(const struct element_list *got, const struct element_list *wanted)
{
	size_t at = 0;

	ARRAY_FOR(element, wanted) {
		const struct tw_range *range = at < got->count ? &got->items[at].range : NULL;

		if (element->kind != TW_ELEMENT_RANGE)
			continue;
		if (!range || range->start != element->range.start ||
		    range->end != element->range.end || range->taken != element->range.taken)
			return false;
		at++;
	}
	return at == got->count;
}

/* Does every CPU decode to its path? One that does not must have said so. */
static bool is_exact(const struct probe *probe)
{
	const struct scenario *scenario = &probe->scenario;
	struct tw_capture *capture = open_probe(probe, NULL);
	bool all = true;

	for (unsigned i = 0; i < scenario->plan.cpus; i++) {
		bool is_framed = scenario->plan.framing != TW_FRAMING_NONE, lost;
		struct element_list got =
			ranges_of(capture, is_framed * scenario->cpus[i].unit.trace_id, &lost);
		bool same = same_ranges(&got, &scenario->cpus[i].path);

		REQUIRE(same || lost, "seed %d, CPU %u: wrong in silence", (int)scenario->plan.seed,
			i);
		all &= same && !lost;
		ARRAY_FREE(&got);
	}
	tw_capture_free(capture);
	return all;
}

static void try_seeds(uint64_t first, unsigned count, uint32_t steps)
{
	unsigned exact = 0;

	for (uint64_t seed = first; seed < first + count; seed++) {
		struct scenario_plan plan = scenario_plan(seed);
		struct probe probe;

		plan.steps = steps;
		if (seed % 8 == 0 && plan.max_speculation)
			plan.max_speculation *= 20;
		probe_make(&probe, plan);
		if (is_exact(&probe))
			exact++;
		probe_free(&probe);
	}
	print_message("%u of %u are exact\n", exact, count);
	/* A loss is honest, but must stay rare. */
	REQUIRE(exact >= count - count / 50, "only %u of %u are exact", exact, count);
}

TEST(short_trace_decodes_to_its_path_or_reports_a_loss)
{
	try_seeds(0, 300 * rounds, 600);
}

TEST(so_does_trace_that_is_only_sampled)
{
	try_seeds(1000000, 12 * rounds, 40000);
}

/*
 * Cut at its start and damaged here and there, it gives about what it would with its registers. The
 * rest differ in what the damage itself is read as.
 */
TEST(damage_does_not_mislead)
{
	unsigned count = 100 * rounds, alike = 0;

	for (uint64_t seed = 0; seed < count; seed++) {
		struct scenario_plan plan = scenario_plan(seed);
		struct random random = { seed };
		struct probe probe;
		bool lost;

		plan.framing = TW_FRAMING_NONE;
		plan.steps = 5000;
		probe_make(&probe, plan);
		memset(probe.trace.items, 0xf7, 1 + random_below(&random, 300));
		for (int i = 0; i < 4; i++)
			probe.trace.items[random_below(&random, probe.trace.count)] =
				random_next(&random);

		struct tw_capture *told = open_probe(&probe, &probe.scenario.cpus->unit);
		struct tw_capture *untold = open_probe(&probe, NULL);
		struct element_list wanted = ranges_of(told, 0, &lost),
				    got = ranges_of(untold, 0, &lost);

		REQUIRE(got.count >= wanted.count * 9 / 10, "seed %d: %zu of %zu ranges", (int)seed,
			got.count, wanted.count);
		alike += same_ranges(&got, &wanted);
		ARRAY_FREE(&wanted);
		ARRAY_FREE(&got);
		tw_capture_free(told);
		tw_capture_free(untold);
		probe_free(&probe);
	}
	print_message("%u of %u are alike\n", alike, count);
	REQUIRE(alike >= count * 4 / 5, "only %u of %u are alike", alike, count);
}

/* The same code under other settings: they are chosen after it is made. */
static struct scenario_plan plain_plan(enum tw_framing framing)
{
	return (struct scenario_plan){ .seed = 7,
				       .steps = 3000,
				       .cpus = 1,
				       .framing = framing,
				       .opts.sync_period = 512,
				       .wrong_path_odds = 10,
				       .long_form_odds = 10 };
}

static const struct {
	const char *name;
	uint32_t depth, cycle_threshold;
	bool return_stack, commit_mode_1;
} settings[] = {
	{ "plain" },
	{ "return stack", .return_stack = true },
	{ "commit mode 0", .cycle_threshold = 40 },
	{ "commit mode 1", .cycle_threshold = 40, .commit_mode_1 = true },
	{ "speculation", .depth = 3 },
};

static void make_with_setting(struct probe *probe, size_t number)
{
	struct scenario_plan plan = plain_plan(TW_FRAMING_NONE);

	plan.return_stack = settings[number].return_stack;
	plan.commit_mode_1 = settings[number].commit_mode_1;
	plan.max_speculation = settings[number].depth;
	plan.opts.cycle_threshold = settings[number].cycle_threshold;
	probe_make(probe, plan);
}

static void check_setting(const struct tw_unit *unit, size_t number)
{
	struct etm_config config = etm_config_of(unit);

	REQUIRE(config.return_stack == settings[number].return_stack &&
			config.cycle_counts_commit == !settings[number].commit_mode_1 &&
			config.max_speculation == settings[number].depth,
		"%s: TRCCONFIGR %x, TRCIDR0 %x, TRCIDR8 %u", settings[number].name,
		unit->registers.trcconfigr, unit->registers.trcidr0, unit->registers.trcidr8);
}

TEST(each_source_in_frames_has_its_own_settings)
{
	struct formatter formatter = { 0 };
	struct tw_capture *capture;
	struct probe probe;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		make_with_setting(&probe, i);
		for (size_t turn = 0; turn < 1 + 40 * (i % 2); turn++)
			formatter_put(&formatter, FIRST_TRACE_ID + i, probe.trace.items,
				      probe.trace.count);
		probe_free(&probe);
	}
	formatter_flush(&formatter);
	capture = open_trace(&formatter.out, TW_OPTS(tw_open_opts, .code_files = probe.files,
						     .code_file_count = probe.file_count));
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		check_setting(tw_capture_unit(capture, i), i);
	tw_capture_free(capture);
	ARRAY_FREE(&formatter.out);
}

TEST(finds_a_setting_that_shows_only_at_the_end)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		struct probe plain, late;
		struct bytes trace = { 0 };
		struct tw_capture *capture;

		make_with_setting(&plain, 0);
		make_with_setting(&late, i);
		while (trace.count < 3 << 20)
			bytes_put(&trace, plain.trace.items, plain.trace.count);
		bytes_put(&trace, late.trace.items, late.trace.count);
		capture = open_trace(&trace, TW_OPTS(tw_open_opts, .code_files = late.files,
						     .code_file_count = late.file_count));
		check_setting(tw_capture_unit(capture, 0), i);
		tw_capture_free(capture);
		ARRAY_FREE(&trace);
		probe_free(&plain);
		probe_free(&late);
	}
}

TEST(finds_it_in_one_of_many_sources)
{
	enum {
		SOURCES = 8,
		TURN = 256
	};
	struct formatter formatter = { 0 };
	struct tw_capture *capture;
	struct probe plain, late;

	make_with_setting(&plain, 0);
	make_with_setting(&late, 1);
	for (int lap = 0; lap <= 30; lap++) {
		const struct bytes *last = lap == 30 ? &late.trace : &plain.trace;

		for (size_t at = 0; at < MAX(plain.trace.count, last->count); at += TURN) {
			for (int i = 0; i < SOURCES; i++) {
				const struct bytes *trace = i == SOURCES - 1 ? last : &plain.trace;

				if (at < trace->count)
					formatter_put(&formatter, FIRST_TRACE_ID + i,
						      trace->items + at,
						      MIN(TURN, trace->count - at));
			}
		}
	}
	formatter_flush(&formatter);
	capture = open_trace(&formatter.out, TW_OPTS(tw_open_opts, .code_files = late.files,
						     .code_file_count = late.file_count));
	for (int i = 0; i < SOURCES; i++)
		check_setting(tw_capture_unit(capture, i), i == SOURCES - 1);
	tw_capture_free(capture);
	ARRAY_FREE(&formatter.out);
	probe_free(&plain);
	probe_free(&late);
}

TEST(what_is_given_wins_and_the_rest_is_inferred)
{
	static const struct {
		struct tw_open_opts opts;
		bool return_stack, commit_mode_1;
		uint32_t depth, not_inferred;
	} rows[] = {
		{ { 0 }, true, true, 2 },
		{ { .given = TW_SETTING_TRCCONFIGR }, false, true, 2, TW_SETTING_TRCCONFIGR },
		{ { .registers.trcconfigr = 1 }, false, true, 2, TW_SETTING_TRCCONFIGR },
		{ { .registers.trcidr0 = 0x28000ea1 }, true, true, 2, TW_SETTING_TRCIDR0 },
		{ { .registers.trcidr8 = 2, .given = TW_SETTING_PROTOCOL },
		  true,
		  true,
		  2,
		  TW_SETTING_TRCIDR8 | TW_SETTING_PROTOCOL },
	};
	const uint32_t usual = TW_SETTING_PROTOCOL | TW_SETTING_PROFILE | TW_SETTING_TRCCONFIGR |
			       TW_SETTING_TRCIDR0 | TW_SETTING_TRCIDR2 | TW_SETTING_TRCIDR8;
	struct scenario_plan plan = plain_plan(TW_FRAMING_NONE);
	struct tw_capture *capture;
	struct probe probe;

	plan.return_stack = plan.commit_mode_1 = true;
	plan.max_speculation = 2;
	plan.opts.cycle_threshold = 40;
	probe_make(&probe, plan);
	FOR_ROWS(row, rows) {
		struct tw_open_opts opts = row->opts;

		opts.size = sizeof(opts);
		opts.code_files = probe.files;
		opts.code_file_count = probe.file_count;
		capture = open_trace(&probe.trace, &opts);

		struct etm_config config = etm_config_of(tw_capture_unit(capture, 0));

		REQUIRE(config.return_stack == row->return_stack &&
				config.max_speculation == row->depth &&
				config.cycle_counts_commit != row->commit_mode_1,
			"row %td", row - rows);
		assert_int_equal(tw_capture_unit(capture, 0)->inferred, usual & ~row->not_inferred);
		tw_capture_free(capture);
	}
	capture = open_trace(&probe.trace, TW_OPTS(tw_open_opts, .given = TW_SETTING_TRCIDR8 |
									  TW_SETTING_TRCIDR0));
	assert_int_equal(tw_capture_unit(capture, 0)->registers.trcidr8, 0);
	assert_int_equal(tw_capture_unit(capture, 0)->registers.trcidr0, 0);
	tw_capture_free(capture);
	probe_free(&probe);
}

#define ASYNC "\0\0\0\0\0\0\0\0\0\0\0\x80"
#define SYNC  ASYNC "\x01\x00\x04"
/* At 0x1000: AArch64 at EL1, with more flags; T32 in a context. */
#define AT_A64(flags)	"\x82\x00\x08\x00\x00" flags
#define AT_T32(context) "\x83\x00\x10\x00\x00" context
#define A64		SYNC AT_A64("\x31")
/* An interrupt that returns to 0x1004, in a handler that is not traced. */
#define INTERRUPT   "\x06\x1d\x95\x01\x04\x95\x01"
#define BYTES(text) text, sizeof(text) - 1

/* Its configuration in words. */
static void describe_unit(const struct tw_unit *unit, char *text, size_t size)
{
	struct etm_config config = etm_config_of(unit);

	snprintf(text, size, "%s%s%s%s%s%s%s vmid=%d depth=%u", config.ete ? "ete" : "etm4",
		 config.m_profile ? " m" : "", config.has_q ? " q" : "",
		 config.waits_are_waypoints ? " waits" : "",
		 config.transaction_start_is_p0 ? "" : " commtrans",
		 config.cycle_mask > 0xfff ? " wide-cycles" : "", unit->skipped ? " skipped" : "",
		 config.vmid_size, config.max_speculation);
}

TEST(reads_each_setting_from_its_signs)
{
	static const struct {
		const char *name;
		const char *trace;
		size_t size;
		const char *unit;
		const char *code; /* A64 at 0x1000, or NULL */
	} rows[] = {
		{ "plain", BYTES(A64 "\xf7"), "etm4 vmid=1 depth=0" },
		{ "a Source Address", BYTES(A64 "\xb4\x01"), "ete vmid=4 depth=0" },
		{ "TRCIT",
		  BYTES(A64 "\x09\x01"
			    "12345678"),
		  "ete vmid=4 depth=0" },
		{ "ERET without its packet", BYTES(A64 "\xf7\x90\xf7\x90"), "ete vmid=4 depth=0",
		  "eret" },
		{ "ERET with it", BYTES(A64 "\xf7\x07\x90"), "etm4 vmid=1 depth=0", "eret" },
		{ "a Q", BYTES(A64 "\xa5\x02\x03"), "etm4 q vmid=1 depth=0" },
		{ "a VMID of 1 byte", BYTES(SYNC AT_A64("\x71\x05") "\xf7\xf7\xf7\xf7"),
		  "etm4 vmid=1 depth=0" },
		{ "of 2", BYTES(SYNC AT_A64("\x71\x05\x60") "\x95\x84\x60\xf7"),
		  "etm4 vmid=2 depth=0" },
		{ "of 4", BYTES(SYNC AT_A64("\xf1\x05\0\0\0\x01\x60\0\0") "\xf7"),
		  "etm4 vmid=4 depth=0" },
		{ "cycle counts", BYTES(ASYNC "\x01\x09\x01\x04\x04" AT_A64("\x31")),
		  "etm4 wide-cycles vmid=1 depth=0" },
		{ "a commit of 200", BYTES(A64 "\xd4\xd4\xd4\xd4\xd4\xd4\xd4\xd4\xd4\x2d\xc8\x01"),
		  "etm4 vmid=1 depth=200" },
		{ "a depth that a sync point gives", BYTES(A64 "\xd4" ASYNC "\x01\x04\x07\xd4"),
		  "etm4 vmid=1 depth=7" },
		{ "a transaction that is no P0",
		  BYTES(A64 "\xf7\x0a\xf7" ASYNC "\x01\x04\x02\xff\x2d\x05"),
		  "ete commtrans vmid=4 depth=5" },
		{ "conditional instructions",
		  BYTES(ASYNC "\x01\x01\x0e\x04" AT_A64(
			  "\x31") "\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44\x40\x44"),
		  "etm4 skipped vmid=1 depth=0" },
		{ "a claim to trace loads", BYTES(ASYNC "\x01\x01\x10\x04" AT_A64("\x31") "\xf7"),
		  "etm4 vmid=1 depth=0" },

		{ "T32 alone", BYTES(SYNC AT_T32("\x00") "\xf7"), "etm4 m vmid=0 depth=0" },
		{ "a debug halt", BYTES(SYNC AT_T32("\x00") "\x06\x31\x96\x01"),
		  "etm4 m vmid=0 depth=0" },
		{ "a handler at EL0", BYTES(SYNC AT_T32("\x00") "\x06\x1f\x96\x01\x96\x40"),
		  "etm4 m vmid=0 depth=0" },
		{ "a handler at EL1", BYTES(SYNC AT_T32("\x20") "\x06\x1f\x96\x01" AT_T32("\x21")),
		  "etm4 vmid=1 depth=0" },
		{ "a system call", BYTES(SYNC AT_T32("\x20") "\x06\x05\x96\x01\x04\x96\x01"),
		  "etm4 vmid=1 depth=0" },
		{ "A32 too", BYTES(SYNC AT_T32("\x20") "\xf7\x95\x10"), "etm4 vmid=1 depth=0" },

		{ "a wait with an atom", BYTES(A64 "\xdb\x90\xdb\x90"), "etm4 waits vmid=1 depth=0",
		  "wfi; br x0" },
		{ "a wait without", BYTES(A64 "\xf7\x90\xf7\x90\xf7" INTERRUPT),
		  "etm4 vmid=1 depth=0", "wfi; br x0" },
		{ "an idle loop with atoms for its waits",
		  BYTES(A64 "\xf7" INTERRUPT "\xdb" INTERRUPT "\xdb" INTERRUPT "\xdb" INTERRUPT),
		  "etm4 waits vmid=1 depth=0", "1: wfi; b 1b" },
		{ "and without",
		  BYTES(A64 INTERRUPT "\xf7" INTERRUPT "\xf7" INTERRUPT "\xf7" INTERRUPT),
		  "etm4 vmid=1 depth=0", "1: wfi; b 1b" },
		{ "one that nothing interrupts", BYTES(A64 "\xd4\xd4"), "etm4 vmid=1 depth=0",
		  "1: wfi; b 1b" },
	};

	FOR_ROWS(row, rows) {
		struct bytes code =
			row->code ? assemble(ASSEMBLE_A64, row->code) : (struct bytes){ 0 };
		struct tw_code_file file = { scratch_file("code", code.items, code.count), 0x1000,
					     true, true };
		struct tw_capture *capture =
			open_trace(&(struct bytes){ (uint8_t *)row->trace, row->size },
				   TW_OPTS(tw_open_opts, .framing = TW_FRAMING_NONE,
					   .code_files = &file, .code_file_count = !!row->code));
		char text[100];

		describe_unit(tw_capture_unit(capture, 0), text, sizeof(text));
		REQUIRE(!strcmp(text, row->unit), "%s: %s", row->name, text);
		tw_capture_free(capture);
		ARRAY_FREE(&code);
	}
}

/* Firmware that mostly spins, and calls a function between two pieces of the sample. */
TEST(a_return_stack_is_allowed_for_until_a_return_shows_none)
{
	struct bytes code = assemble(ASSEMBLE_A64, "1: cbz x0, 1b; bl 2f; b 1b; 2: ret"),
		     trace = { 0 };
	struct tw_code_file file = { scratch_file("code", code.items, code.count), 0x1000, true,
				     true };
	struct tw_capture *capture;
	struct lines losses = { 0 }, counts;

	for (int period = 0; period < 1000; period++) {
		bytes_put(&trace, BYTES(A64));
		for (int i = 0; i < 1000; i++)
			bytes_put(&trace, BYTES("\xf7"));
		if (period == 100)
			bytes_put(&trace, BYTES("\xdc"));
	}
	capture = open_trace(&trace,
			     TW_OPTS(tw_open_opts, .code_files = &file, .code_file_count = 1));
	counts = describe_counts(capture, NULL, 0, &losses);
	assert_int_equal(losses.count, 0);
	assert_string_equal(counts.items[0], "1000-1004 x1000001 n1");
	lines_free(&counts);
	tw_capture_free(capture);
	ARRAY_FREE(&trace);
	ARRAY_FREE(&code);
}

/* An argument multiplies the number of seeds. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_trace_decodes_to_its_path_or_reports_a_loss),
		cmocka_unit_test(so_does_trace_that_is_only_sampled),
		cmocka_unit_test(damage_does_not_mislead),
		cmocka_unit_test(each_source_in_frames_has_its_own_settings),
		cmocka_unit_test(finds_a_setting_that_shows_only_at_the_end),
		cmocka_unit_test(finds_it_in_one_of_many_sources),
		cmocka_unit_test(what_is_given_wins_and_the_rest_is_inferred),
		cmocka_unit_test(reads_each_setting_from_its_signs),
		cmocka_unit_test(a_return_stack_is_allowed_for_until_a_return_shows_none),
	};

	rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
