/* What must hold for any program, path and configuration. An argument multiplies the seeds. */
#include "decoder/core/capture.h"
#include "tests/support/scenario.h"
#include "tests/support/sinks.h"

#include <inttypes.h>

#define SHOWN (SHOW_TID)

static uint64_t rounds = 1;

/* NOLINTBEGIN(bugprone-macro-parentheses): seed is a name that the macro declares. */
#define FOR_SEEDS(seed, first, count) \
	for (uint64_t seed = (first); seed < (first) + (count)*rounds; seed++)
/* Those, and then as many for ETMv3, PTM and the MTB. */
#define FOR_ALL_SEEDS(seed, first, count)                                           \
	for (uint64_t family = 0; family <= AARCH32_SEEDS; family += AARCH32_SEEDS) \
	FOR_SEEDS(seed, family + (first), count)
/* NOLINTEND(bugprone-macro-parentheses) */

static void make(struct scenario *scenario, uint64_t seed)
{
	struct scenario_plan plan = scenario_plan(seed);

	scenario_make(scenario, &plan);
}

/* Frees the capture. Gaps are part of the answer: good trace has none. */
static bool decodes_to_paths(const struct scenario *scenario, struct tw_capture *capture)
{
	struct element_list elements = decode_elements(capture, NULL, 0, NULL);
	bool good = true;

	for (unsigned cpu = 0; cpu < scenario->plan.cpus; cpu++) {
		struct lines got = { 0 }, wanted = { 0 };

		ARRAY_FOR(element, &elements)
			if ((!element->unit || element->unit->cpu == (int32_t)cpu) &&
			    (is_part_of_path(element) || element->kind == TW_ELEMENT_GAP))
				describe_element(&got, element, SHOWN);
		ARRAY_FOR(element, &scenario->cpus[cpu].path)
			describe_element(&wanted, element, SHOWN);
		good &= lines_match("the paths", &got, &wanted);
	}
	ARRAY_FREE(&elements);
	tw_capture_free(capture);
	return good;
}

TEST(decoding_gives_back_the_path)
{
	FOR_ALL_SEEDS(seed, 0, 200)
	{
		struct scenario scenario;

		make(&scenario, seed);
		REQUIRE(decodes_to_paths(&scenario, scenario_capture(&scenario, IN_ONE_PIECE)),
			"seed %" PRIu64, seed);
		scenario_free(&scenario);
	}
}

/* Overwrites, drops or flips bytes in a stretch that begins at from. Returns where it now ends. */
static size_t damage(struct bytes *bytes, size_t from, struct random *random)
{
	size_t size = 1 + random_below(random, 1 << random_below(random, 6));

	size = MIN(size, bytes->count - from);
	switch (random_below(random, 4)) {
	case 0:
		bytes->count -= size;
		memmove(bytes->items + from, bytes->items + from + size, bytes->count - from);
		return from;
	case 1:
		bytes->items[from] ^= BIT(random_below(random, 8));
		return from + 1;
	case 2:
		memset(bytes->items + from, random_below(random, 2) * UINT8_MAX, size);
		return from + size;
	default:
		for (size_t i = 0; i < size; i++)
			bytes->items[from + i] = random_next(random);
		return from + size;
	}
}

static void damage_here_and_there(struct bytes *bytes, struct random *random)
{
	for (uint64_t times = random_below(random, 8); times && bytes->count > 64; times--)
		damage(bytes, random_below(random, bytes->count), random);
}

/* Odd seeds damage the packets and the frames. */
static struct tw_capture *capture_of(uint64_t seed, size_t piece)
{
	struct random random = { seed };
	struct scenario scenario;
	struct tw_capture *capture;

	make(&scenario, seed);
	for (unsigned cpu = 0; seed % 2 && cpu < scenario.plan.cpus; cpu++)
		damage_here_and_there(&scenario.cpus[cpu].trace, &random);
	if (seed % 2 && scenario.plan.framing != TW_FRAMING_NONE) {
		struct bytes frames = scenario_frames(&scenario);

		damage_here_and_there(&frames, &random);
		capture = scenario_empty_capture(&scenario);
		add_frames(capture, scenario.plan.framing, &frames);
		ARRAY_FREE(&frames);
	} else {
		capture = scenario_capture(&scenario, piece);
	}
	scenario_free(&scenario);
	return capture;
}

static struct tuning any_tuning(struct random *random)
{
	struct tuning tuning = { .read_size =
					 1 + random_below(random, 1 << random_below(random, 11)) };

	tuning.shard_size = 16 + random_below(random, 1 << random_below(random, 12));
	tuning.warm_up_size = random_below(random, 1 << random_below(random, 10));
	tuning.segment_entries = random_below(random, 2) << random_below(random, 8);
	tuning.portable = random_below(random, 2);
	tuning.no_segments = !random_below(random, 3);
	return tuning;
}

TEST(cutting_the_input_changes_nothing)
{
	FOR_ALL_SEEDS(seed, 1 << 20, 50)
	{
		struct random random = { seed };
		struct tw_capture *whole = capture_of(seed, IN_ONE_PIECE);
		struct tw_capture *cut = capture_of(seed, 1 + random_below(&random, 40));
		struct lines got, wanted = describe_capture(whole, NULL);

		cut->tuning = any_tuning(&random);
		got = describe_capture(cut, NULL);
		REQUIRE(lines_match("the elements", &got, &wanted), "seed %" PRIu64, seed);
		tw_capture_free(whole);
		tw_capture_free(cut);
	}
}

static void require_elements_of_single_packets(struct tw_capture *capture, uint64_t seed)
{
	struct lines wanted, got = describe_capture(capture, NULL);

	capture->tuning.no_segments = true;
	wanted = describe_capture(capture, NULL);
	capture->tuning.no_segments = false;
	REQUIRE(lines_match("the elements", &got, &wanted), "seed %" PRIu64, seed);
}

TEST(replayed_elements_are_those_of_single_packets)
{
	uint64_t replayed = 0;

	FOR_SEEDS(seed, 6 << 20, 60)
	{
		struct tw_capture *capture = capture_of(seed, IN_ONE_PIECE);
		struct decode_stats stats = stats_of_decoding(capture, SINK_ELEMENTS);

		replayed += stats.segments - stats.segments_walked;
		require_elements_of_single_packets(capture, seed);
		tw_capture_free(capture);
	}
	assert_true(replayed > 1000);
}

static void describe_packet(struct lines *lines, const struct tw_packet *packet)
{
	lines_add(lines,
		  "@%" PRIu64 " cpu %d %s of %u bytes %x..%x: %d %" PRIx64 " %d, %" PRIx64
		  ", %d %u, %d %u, %u atoms %x, %d %u, %d %d %s",
		  packet->offset, packet->unit->cpu, tw_packet_name(packet->kind), packet->size,
		  packet->bytes[0], packet->bytes[packet->size - 1], packet->has_address,
		  packet->address, packet->thumb, packet->value, packet->has_count, packet->count,
		  packet->has_cycles, packet->cycles, packet->atom_count, packet->atoms,
		  packet->has_context, packet->context.context_id, packet->mispredict,
		  packet->at_target, packet->problem ? packet->problem : "");
}

/* With their losses. *late: how many began before the packet ahead of them in their run. */
static struct lines describe_packets(const struct tw_capture *capture, size_t *late)
{
	struct lines lines = { 0 }, losses = { 0 };
	const struct tw_packet *packet;
	struct tw_packet last = { 0 };
	struct tw_packets *packets;

	REQUIRE_OK(tw_packets_new(capture, NULL, &packets));
	for (*late = 0; tw_packets_next(packets, &packet) == TW_OK; last = *packet) {
		describe_packet(&lines, packet);
		*late += packet->run == last.run && packet->offset < last.offset;
	}
	describe_losses(&losses, tw_packets_losses(packets), SHOW_ALL);
	ARRAY_FOR(loss, &losses)
		lines_add(&lines, "%s", *loss);
	lines_free(&losses);
	tw_packets_free(packets);
	return lines;
}

TEST(listed_packets_are_the_single_ones_in_the_order_of_the_capture)
{
	FOR_SEEDS(seed, 7 << 20, 120)
	{
		struct tw_capture *capture = capture_of(seed, IN_ONE_PIECE);
		const bool is_cut = seed % 3 == 0;
		struct lines got, wanted;
		size_t late;

		capture->tuning = (struct tuning){ .read_size = is_cut * (1 + seed % 500),
						   .portable = seed % 5 == 0 };
		got = describe_packets(capture, &late);
		/* A packet that is not whole yet lets others pass. */
		REQUIRE(!late || is_cut || seed % 2, "seed %" PRIu64, seed);
		capture->tuning.no_segments = true;
		wanted = describe_packets(capture, &late);
		REQUIRE(lines_match("the packets", &got, &wanted), "seed %" PRIu64, seed);
		tw_capture_free(capture);
	}
}

TEST(counts_are_the_sums_of_elements)
{
	FOR_ALL_SEEDS(seed, 2 << 20, 120)
	{
		struct random random = { seed };
		struct tw_capture *capture = capture_of(seed, IN_ONE_PIECE);
		struct tw_decode_opts *opts =
			TW_OPTS(tw_decode_opts, .threads = 1 + random_below(&random, 3));

		if (random_below(&random, 3))
			capture->tuning = any_tuning(&random);
		REQUIRE(counts_match_elements(capture, opts), "seed %" PRIu64, seed);
		tw_capture_free(capture);
	}
}

TEST(all_sinks_agree)
{
	struct sink_checks made = { 0 };
	struct decode_stats stats = { 0 };

	FOR_ALL_SEEDS(seed, 5 << 20, 24)
	{
		struct tw_capture *capture =
			capture_of(seed % 4 ? 2 * seed - family : seed + 1, IN_ONE_PIECE);
		struct decode_stats more = stats_of_decoding(capture, SINK_COUNTS);

		REQUIRE(sinks_agree(capture, &made), "seed %" PRIu64, seed);
		stats.segments += more.segments;
		stats.segments_walked += more.segments_walked;
		tw_capture_free(capture);
	}
	assert_true(made.reference > 12 && made.branch_lists > 50);
	assert_true(made.thread_filters > 12 && made.time_filters > 12);
	/* The others came from the segment cache. */
	assert_true(stats.segments_walked < stats.segments * 9 / 10);
}

/* Two processes with one binary, at two addresses. */
static struct tw_capture *relocated_capture_of(uint64_t seed)
{
	struct scenario_plan plan = { .seed = seed,
				      .steps = 40000,
				      .cpus = 1,
				      .framing = seed % 2 ? TW_FRAMING_MEMORY : TW_FRAMING_NONE,
				      .protocol = TW_PROTOCOL_ETE,
				      .isa = TW_ISA_A64,
				      .context_ids = true,
				      .load_offset = 0x100 << seed % 16,
				      .max_speculation = seed % 3 ? 0 : 4,
				      .opts.sync_period = 4096,
				      .pause_odds = 300,
				      .wrong_path_odds = 20 };
	struct scenario scenario;
	struct tw_capture *capture;

	scenario_make(&scenario, &plan);
	capture = scenario_capture(&scenario, IN_ONE_PIECE);
	scenario_free(&scenario);
	return capture;
}

TEST(entries_that_hold_at_any_load_address_give_the_same_counts_and_elements)
{
	FOR_SEEDS(seed, 4 << 20, 6)
	{
		struct tw_capture *capture = relocated_capture_of(seed);

		REQUIRE(counts_match_elements(capture, NULL), "seed %" PRIu64, seed);
		require_elements_of_single_packets(capture, seed);
		assert_true(stats_of_decoding(capture, SINK_COUNTS).segments_relative);
		assert_true(stats_of_decoding(capture, SINK_ELEMENTS).segments_relative);
		tw_capture_free(capture);
	}
}

/* The offset of the first packet with a context after the first whole sync point from here on. */
static uint64_t recovery_point(const struct tw_capture *capture, uint64_t from)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	uint64_t offset = UINT64_MAX;
	bool synced = false, at_exception = false;

	REQUIRE_OK(tw_packets_new(capture, NULL, &packets));
	while (offset == UINT64_MAX && tw_packets_next(packets, &packet) == TW_OK) {
		synced |= packet->kind == TW_PACKET_ASYNC && packet->offset >= from;
		if (synced && !at_exception && packet->has_address &&
		    (packet->has_context || packet->kind == TW_PACKET_ISYNC))
			offset = packet->offset;
		at_exception = packet->kind == TW_PACKET_EXCEPTION;
	}
	tw_packets_free(packets);
	return offset;
}

/* The path from packets after an offset on, newest first, and no more of it than most. */
static struct lines path_backwards(const struct tw_capture *capture, uint64_t after, size_t most)
{
	struct element_list elements = decode_elements(capture, NULL, 0, NULL);
	struct lines lines = { 0 };

	for (size_t i = elements.count; i-- && lines.count < most;)
		if (is_part_of_path(&elements.items[i]) && elements.items[i].offset > after)
			describe_element(&lines, &elements.items[i], SHOWN);
	ARRAY_FREE(&elements);
	return lines;
}

TEST(damage_loses_nothing_beyond_the_next_sync_point)
{
	size_t compared = 0;

	FOR_ALL_SEEDS(seed, 3 << 20, 300)
	{
		struct scenario_plan plan = scenario_plan(seed);
		struct random random = { seed };
		struct tw_capture *clean, *damaged;
		struct lines got, wanted;
		struct scenario scenario;
		struct bytes *trace = &scenario.cpus[0].trace;
		size_t size, end;

		/* The MTB has no sync points. */
		if (plan.protocol == TW_PROTOCOL_MTB)
			continue;
		plan.cpus = 1;
		plan.framing = TW_FRAMING_NONE;
		plan.steps = 300;
		/* A late address could be a wrong path's, which gives nothing to recover by. */
		plan.opts.late_sync_address &= !plan.max_speculation;
		scenario_make(&scenario, &plan);
		clean = scenario_capture(&scenario, IN_ONE_PIECE);
		size = trace->count;
		end = damage(trace, random_below(&random, size), &random);
		damaged = scenario_capture(&scenario, IN_ONE_PIECE);
		wanted = path_backwards(clean, recovery_point(clean, end + size - trace->count),
					SIZE_MAX);
		got = path_backwards(damaged, 0, wanted.count);
		compared += wanted.count;
		REQUIRE(lines_match("backwards, the paths", &got, &wanted), "seed %" PRIu64, seed);
		tw_capture_free(clean);
		tw_capture_free(damaged);
		scenario_free(&scenario);
	}
	assert_true(compared > 20000);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decoding_gives_back_the_path),
		cmocka_unit_test(cutting_the_input_changes_nothing),
		cmocka_unit_test(replayed_elements_are_those_of_single_packets),
		cmocka_unit_test(listed_packets_are_the_single_ones_in_the_order_of_the_capture),
		cmocka_unit_test(counts_are_the_sums_of_elements),
		cmocka_unit_test(all_sinks_agree),
		cmocka_unit_test(
			entries_that_hold_at_any_load_address_give_the_same_counts_and_elements),
		cmocka_unit_test(damage_loses_nothing_beyond_the_next_sync_point),
	};

	if (argc > 1)
		rounds = strtoull(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
