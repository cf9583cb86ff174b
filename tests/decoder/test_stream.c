/* Streams of generated trace, held against whole decodes and against the paths that ran. */
#include "decoder/core/capture.h"
#include "tests/support/scenario.h"
#include "tests/support/spe_records.h"

#include <inttypes.h>

#define SEEDS 120

/* A scenario's capture, and a stream of its first run over the same code. */
struct subject {
	struct scenario scenario;
	struct tw_capture *whole;
	struct tw_capture *code;
	struct bytes trace;
	struct tw_stream *stream;
	struct random random;
	struct lines by_cpu[SCENARIO_MAX_CPUS];
};

static struct bytes bytes_of_run(const struct tw_capture *capture)
{
	const struct tw_run *run = tw_capture_run(capture, 0);
	struct bytes bytes = { 0 };

	bytes_put_zeros(&bytes, run->size);
	REQUIRE_OK(tw_capture_read(capture, run, run->offset, bytes.items, bytes.count));
	return bytes;
}

/* Every third is of ETMv3, PTM or the MTB. */
static struct scenario_plan plan_of(uint64_t seed)
{
	return scenario_plan(seed % 3 ? seed : AARCH32_SEEDS + seed);
}

static void begin(struct subject *subject, struct scenario_plan plan, struct tw_stream_opts opts)
{
	*subject = (struct subject){ .random = { plan.seed } };
	plan.cpus = plan.framing == TW_FRAMING_NONE ? 1 : plan.cpus;
	scenario_make(&subject->scenario, &plan);
	subject->whole = scenario_capture(&subject->scenario, IN_ONE_PIECE);
	subject->code = scenario_empty_capture(&subject->scenario);
	subject->trace = bytes_of_run(subject->whole);
	opts.size = sizeof(opts);
	opts.framing = plan.framing;
	REQUIRE_OK(tw_stream_new(subject->code, &opts, &subject->stream));
}

static void end(struct subject *subject)
{
	tw_stream_free(subject->stream);
	tw_capture_free(subject->code);
	tw_capture_free(subject->whole);
	ARRAY_FREE(&subject->trace);
	scenario_free(&subject->scenario);
}

static void describe_packet(struct lines *lines, const struct tw_packet *packet)
{
	lines_add(lines, "%s @%" PRIu64 " +%u %" PRIx64 " %" PRIx64 " %x",
		  tw_packet_name(packet->kind), packet->offset, packet->size, packet->address,
		  packet->value, packet->atoms);
}

static void take(struct subject *subject)
{
	const struct tw_element *element;
	const struct tw_packet *packet;

	while (tw_stream_next_element(subject->stream, &element) == TW_OK)
		describe_element(&subject->by_cpu[element->unit->cpu], element, SHOW_ALL);
	while (tw_stream_next_packet(subject->stream, &packet) == TW_OK)
		describe_packet(&subject->by_cpu[packet->unit->cpu], packet);
}

/* In pieces of single bytes, or of up to 4, 16 or more. Results are taken after most. */
static void feed(struct subject *subject, size_t from, size_t to)
{
	const size_t most = 1 << 2 * (subject->scenario.plan.seed % 6);

	for (size_t size; from < to; from += size) {
		size = 1 + random_below(&subject->random, MIN(most, to - from));
		REQUIRE_OK(tw_stream_feed(subject->stream, subject->trace.items + from, size));
		if (random_below(&subject->random, 4))
			take(subject);
	}
}

static void finish(struct subject *subject)
{
	REQUIRE_OK(tw_stream_finish(subject->stream));
	take(subject);
}

/* Appends each CPU's lines, and empties those. */
static void join(struct lines *lines, struct lines by_cpu[SCENARIO_MAX_CPUS])
{
	for (struct lines *own = by_cpu; own < by_cpu + SCENARIO_MAX_CPUS; own++) {
		ARRAY_FOR(line, own)
			lines_add(lines, "%s", *line);
		lines_free(own);
	}
}

static void expect_lines(const struct subject *subject, struct lines got, struct lines wanted)
{
	REQUIRE(wanted.count > 10, "too little to compare");
	REQUIRE(lines_match("lines", &got, &wanted), "seed %" PRIu64, subject->scenario.plan.seed);
}

static void expect_elements_of(struct subject *subject, const struct tw_capture *capture)
{
	struct lines got = { 0 };

	describe_losses(&got, tw_stream_losses(subject->stream), SHOW_ALL);
	join(&got, subject->by_cpu);
	expect_lines(subject, got, describe_capture(capture, NULL));
}

static void expect_counts_of(struct subject *subject, struct tw_counts *counts,
			     const struct tw_capture *capture)
{
	REQUIRE_OK(tw_stream_take_counts(subject->stream, counts));
	expect_lines(subject, describe_sum(counts, SHOW_ALL, NULL),
		     describe_counts(capture, NULL, SHOW_ALL, NULL));
}

TEST(any_cutting_gives_the_elements_of_the_whole)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct subject subject;

		begin(&subject, plan_of(seed), (struct tw_stream_opts){ 0 });
		/* A run that is given up leaves nothing behind. */
		feed(&subject, 0, seed % 2 * subject.trace.count / 3);
		REQUIRE_OK(tw_stream_reset(subject.stream, 0));
		for (size_t cpu = 0; cpu < SCENARIO_MAX_CPUS; cpu++)
			lines_free(&subject.by_cpu[cpu]);
		feed(&subject, 0, subject.trace.count);
		finish(&subject);
		expect_elements_of(&subject, subject.whole);
		end(&subject);
	}
}

TEST(any_cutting_gives_the_packets_of_the_whole)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct lines by_cpu[SCENARIO_MAX_CPUS] = { 0 }, got = { 0 }, wanted = { 0 };
		const struct tw_packet *packet;
		struct tw_packets *packets;
		struct subject subject;

		begin(&subject, plan_of(seed),
		      (struct tw_stream_opts){ .output = TW_OUTPUT_PACKETS });
		feed(&subject, 0, subject.trace.count);
		finish(&subject);
		REQUIRE_OK(tw_packets_new(subject.whole, NULL, &packets));
		while (tw_packets_next(packets, &packet) == TW_OK)
			describe_packet(&by_cpu[packet->unit->cpu], packet);
		tw_packets_free(packets);
		join(&got, subject.by_cpu);
		join(&wanted, by_cpu);
		expect_lines(&subject, got, wanted);
		end(&subject);
	}
}

TEST(counts_taken_on_the_way_add_up_to_those_of_the_whole)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct tw_counts *counts;
		struct subject subject;

		begin(&subject, plan_of(seed),
		      (struct tw_stream_opts){ .output = TW_OUTPUT_COUNTS });
		REQUIRE_OK(tw_counts_new(&counts));
		feed(&subject, 0, subject.trace.count / 2);
		REQUIRE_OK(tw_stream_take_counts(subject.stream, counts));
		feed(&subject, subject.trace.count / 2, subject.trace.count);
		finish(&subject);
		expect_counts_of(&subject, counts, subject.whole);
		end(&subject);
	}
}

enum {
	REMAPS = 12
};

/* The library's code again, under a name that tells when. Earlier ones are forgotten at once. */
static void remap(const struct subject *subject, struct tw_capture *capture, size_t number)
{
	const struct random_code *library = &subject->scenario.images[IMAGE_LIBRARY];
	const char name[] = { (char)('A' + number), '\0' };

	capture->cost_mapped = UINT32_MAX;
	REQUIRE_OK(tw_capture_add_mapping(
		capture, TW_OPTS(tw_mapping_opts, .path = name, .address = library->address,
				 .length = library->bytes.count, .offset = LINK_ADDRESS,
				 .code = library->bytes.items)));
}

/* Feeds the stream, and a capture alike, which it returns. */
static struct tw_capture *feed_with_remaps(struct subject *subject, size_t part)
{
	struct tw_capture *capture = scenario_empty_capture(&subject->scenario);

	for (size_t at = 0; at < subject->trace.count; at += part) {
		size_t size = MIN(part, subject->trace.count - at);

		remap(subject, subject->code, at / part);
		remap(subject, capture, at / part);
		feed(subject, at, at + size);
		REQUIRE_OK(tw_capture_feed(capture, 0, subject->trace.items + at, size));
	}
	finish(subject);
	return capture;
}

/* Returns how many ranges lay in the library. */
static size_t expect_names_by_offset(const struct tw_capture *capture, size_t part)
{
	struct element_list elements = decode_elements(capture, NULL, 0, NULL);
	size_t count = 0;

	REQUIRE(part, "the trace is too short");
	ARRAY_FOR(element, &elements) {
		const char *name = element->kind == TW_ELEMENT_RANGE
					   ? tw_binary_path(element->range.binary)
					   : "none";

		assert_true(name[1] || (uint64_t)(name[0] - 'A') == element->offset / part);
		count += !name[1];
	}
	ARRAY_FREE(&elements);
	return count;
}

TEST(code_changes_at_its_place_in_the_stream)
{
	size_t checked = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct scenario_plan plan = scenario_plan(seed / 2);
		struct tw_counts *counts;
		struct subject subject;

		plan.framing = TW_FRAMING_NONE;
		begin(&subject, plan,
		      (struct tw_stream_opts){ .output = seed % 2 ? TW_OUTPUT_COUNTS
								  : TW_OUTPUT_ELEMENTS });

		const size_t part = subject.trace.count / REMAPS;
		struct tw_capture *capture = feed_with_remaps(&subject, part);

		checked += expect_names_by_offset(capture, part);
		if (seed % 2) {
			REQUIRE_OK(tw_counts_new(&counts));
			expect_counts_of(&subject, counts, capture);
			assert_true(counts_match_elements(capture, NULL));
			capture->tuning.shard_size = 64;
			capture->tuning.warm_up_size = 32;
			assert_true(counts_match_elements(capture,
							  TW_OPTS(tw_decode_opts, .threads = 3)));
		} else {
			expect_elements_of(&subject, capture);
		}
		assert_in_range(spaces_mapping_count(subject.code->spaces), 1,
				IMAGE_COUNT + REMAPS / 2);
		tw_capture_free(capture);
		end(&subject);
	}
	assert_true(checked > 1000);
}

struct target {
	const struct scenario *scenario;
	size_t reads;
};

static size_t read_target(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
	struct target *target = context;

	target->reads++;
	FOR_ROWS(image, target->scenario->images) {
		uint64_t into = address - image->address;

		if (into >= image->bytes.count)
			continue;
		size = MIN(size, image->bytes.count - into);
		memcpy(bytes, image->bytes.items + into, size);
		return size;
	}
	return 0;
}

TEST(code_can_come_from_a_function)
{
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		static const char *const names[] = { "first", NULL, "library", "kernel" };
		struct scenario_plan plan = plan_of(seed);
		struct subject subject;
		struct target target = { &subject.scenario };
		size_t most_reads = 0;

		plan.context_ids = false;
		plan.load_offset = 0;
		begin(&subject, plan, (struct tw_stream_opts){ 0 });
		for (size_t i = 0; i < IMAGE_COUNT; i++) {
			const struct random_code *image = &subject.scenario.images[i];

			most_reads += image->bytes.count / 1024 + 2;
			if (names[i])
				REQUIRE_OK(tw_capture_add_mapping(
					subject.code,
					TW_OPTS(tw_mapping_opts, .path = names[i],
						.address = image->address,
						.length = image->bytes.count + 4096,
						.offset = LINK_ADDRESS, .read = read_target,
						.read_context = &target)));
		}
		feed(&subject, 0, subject.trace.count);
		finish(&subject);
		expect_elements_of(&subject, subject.whole);
		assert_in_range(target.reads, 1, most_reads);
		end(&subject);
	}
}

static void describe_record(struct lines *lines, const struct tw_spe_record *record)
{
	lines_add(lines, "%x %" PRIx64 " %" PRIx64 " %" PRIx64 " %d", record->fields, record->pc,
		  record->va, record->events, record->tid);
}

TEST(spe_records_survive_any_cutting)
{
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		struct tw_capture *capture = spe_capture("", 0);
		struct lines got = { 0 }, wanted = { 0 };
		const struct tw_spe_record *taken;
		struct random random = { seed };
		struct tw_stream *stream;

		REQUIRE_OK(tw_stream_new(capture,
					 TW_OPTS(tw_stream_opts, .output = TW_OUTPUT_SPE_RECORDS),
					 &stream));
		for (int32_t i = 1; i <= 50; i++) {
			struct tw_spe_record record = random_spe_record(&random);
			struct bytes bytes = { 0 };

			record.fields &= ~(TW_SPE_HAS_CONTEXT_EL1 | TW_SPE_HAS_CONTEXT_EL2);
			record.tid = i;
			describe_record(&wanted, &record);
			spe_encode_record(&bytes, &record, 0);
			REQUIRE_OK(tw_stream_switch_thread(stream, i));
			for (size_t at = 0, size; at < bytes.count; at += size) {
				size = 1 + random_below(&random, MIN(1 + seed, bytes.count - at));
				REQUIRE_OK(tw_stream_feed(stream, bytes.items + at, size));
				while (seed % 2 &&
				       tw_stream_next_spe_record(stream, &taken) == TW_OK)
					describe_record(&got, taken);
			}
			ARRAY_FREE(&bytes);
		}
		/* Each is whole, so none waits for the end. */
		while (tw_stream_next_spe_record(stream, &taken) == TW_OK)
			describe_record(&got, taken);
		assert_true(lines_match("records", &got, &wanted));
		assert_null(tw_losses_get(tw_stream_losses(stream), 0));
		tw_stream_free(stream);
		tw_capture_free(capture);
	}
}

RUN_TESTS(cmocka_unit_test(any_cutting_gives_the_elements_of_the_whole),
	  cmocka_unit_test(any_cutting_gives_the_packets_of_the_whole),
	  cmocka_unit_test(counts_taken_on_the_way_add_up_to_those_of_the_whole),
	  cmocka_unit_test(code_changes_at_its_place_in_the_stream),
	  cmocka_unit_test(code_can_come_from_a_function),
	  cmocka_unit_test(spe_records_survive_any_cutting))
