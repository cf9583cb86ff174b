/* Generated runs of ETMv3, PTM and the MTB as raw files and in perf.data. */
#include "decoder/etm3x/config.h"
#include "decoder/mtb/fields.h"
#include "formats/perf_layout.h"
#include "tests/support/perf_file.h"
#include "tests/support/scenario.h"

#include <inttypes.h>

/* The code of a scenario with one process, as files. */
struct code_files {
	struct tw_code_file items[IMAGE_COUNT];
	size_t count;
};

static struct scenario_plan plan_of(uint64_t seed)
{
	struct scenario_plan plan = scenario_plan(AARCH32_SEEDS + seed);

	plan.cpus = 1;
	plan.steps = 3000;
	plan.context_ids = false;
	plan.load_offset = 0;
	/* Blocks of DSTREAM are made only in captures. */
	plan.framing = MIN(plan.framing, TW_FRAMING_TPIU);
	return plan;
}

static struct code_files write_code(const struct scenario *scenario)
{
	struct code_files files = { 0 };
	char name[] = "0.bin";

	FOR_ROWS(image, scenario->images) {
		name[0]++;
		if (image != &scenario->images[IMAGE_SECOND_PROCESS])
			files.items[files.count++] =
				(struct tw_code_file){ scratch_file(name, image->bytes.items,
								    image->bytes.count),
						       image->address, true, true };
	}
	return files;
}

static struct tw_capture *open_with_code(const char *path, const struct scenario *scenario,
					 struct tw_open_opts opts)
{
	const struct code_files files = write_code(scenario);
	struct tw_capture *capture;
	struct tw_error error;

	opts.size = sizeof(opts);
	opts.code_files = files.items;
	opts.code_file_count = files.count;
	REQUIRE(tw_capture_open(path, &opts, &capture, &error) == TW_OK, "seed %" PRIu64 ": %s",
		scenario->plan.seed, error.message);
	return capture;
}

/*
 * Is its path, with any gaps, that of the scenario from some point to the end? Frees the capture.
 */
static bool gives_end_of_path(struct tw_capture *capture, const struct scenario *scenario,
			      size_t least)
{
	const struct element_list *path = &scenario->cpus[0].path;
	struct element_list elements = decode_elements(capture, NULL, 0, NULL);
	struct lines got = { 0 }, wanted = { 0 };

	ARRAY_FOR(element, &elements)
		if (is_part_of_path(element) || element->kind == TW_ELEMENT_GAP)
			describe_element(&got, element, 0);
	for (size_t i = path->count - MIN(MAX(got.count, least), path->count); i < path->count; i++)
		describe_element(&wanted, &path->items[i], 0);
	ARRAY_FREE(&elements);
	tw_capture_free(capture);
	return lines_match("the paths", &got, &wanted);
}

TEST(raw_trace_needs_no_options)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		const struct scenario_plan plan = plan_of(seed);
		struct scenario scenario;

		scenario_make(&scenario, &plan);

		struct bytes frames = scenario_frames(&scenario);
		const struct bytes *file =
			plan.framing == TW_FRAMING_NONE ? &scenario.cpus[0].trace : &frames;

		/* Cleared memory after its records shows where an MTB stopped. */
		if (plan.protocol == TW_PROTOCOL_MTB)
			bytes_put_zeros(&scenario.cpus[0].trace, MTB_RECORD_SIZE);

		struct tw_capture *capture =
			open_with_code(scratch_file("trace.bin", file->items, file->count),
				       &scenario, (struct tw_open_opts){ 0 });

		REQUIRE(tw_capture_unit(capture, 0)->protocol == plan.protocol &&
				!tw_capture_unit(capture, 1) &&
				gives_end_of_path(capture, &scenario, SIZE_MAX),
			"seed %" PRIu64, seed);
		ARRAY_FREE(&frames);
		scenario_free(&scenario);
	}
}

static struct scenario_plan plan_with(enum tw_protocol protocol)
{
	uint64_t seed = 0;

	while (plan_of(seed).protocol != protocol ||
	       (protocol != TW_PROTOCOL_MTB && plan_of(seed).m_profile))
		seed++;
	return plan_of(seed);
}

TEST(a_ring_is_read_from_its_oldest_record)
{
	enum {
		MASK = 5,
		SIZE = MTB_MIN_RING_SIZE << MASK,
		PLACE = 2 * SIZE
	};
	static const struct {
		size_t from, size; /* of the dump, in RAM */
		uint64_t given;
	} rows[] = {
		{ PLACE, SIZE, TW_SETTING_MTB_POSITION | TW_SETTING_MTB_MASTER },
		{ PLACE, SIZE, TW_SETTING_MTB_POSITION },
		{ 0, PLACE + 2 * SIZE, TW_SETTING_MTB_POSITION | TW_SETTING_MTB_MASTER },
	};
	const struct scenario_plan plan = plan_with(TW_PROTOCOL_MTB);
	uint8_t ram[PLACE + 2 * SIZE];
	struct scenario scenario;

	scenario_make(&scenario, &plan);

	const struct bytes *trace = &scenario.cpus[0].trace;

	assert_true(trace->count > SIZE && trace->count % SIZE);
	memset(ram, 0xa5, sizeof(ram));
	for (size_t i = 0; i < trace->count; i++)
		ram[PLACE + i % SIZE] = trace->items[i];
	FOR_ROWS(row, rows) {
		struct tw_open_opts opts = { .given = row->given };

		opts.registers.mtb_position = (PLACE + trace->count % SIZE) | MTB_POSITION_WRAP;
		opts.registers.mtb_master = row->given & TW_SETTING_MTB_MASTER ? MASK : 0;

		struct tw_capture *capture = open_with_code(
			scratch_file("ring.bin", ram + row->from, row->size), &scenario, opts);

		assert_string_equal(words_for_losses(tw_capture_losses(capture)).text, "");
		assert_true(gives_end_of_path(capture, &scenario, SIZE / MTB_RECORD_SIZE / 2));
	}
	scenario_free(&scenario);
}

static void check_perf_data(enum tw_protocol protocol)
{
	struct scenario_plan plan = plan_with(protocol);
	struct perf_file file = perf_file_start("perf.data", FULL_TRAILER);
	struct scenario scenario;

	plan.framing = TW_FRAMING_MEMORY;
	scenario_make(&scenario, &plan);

	struct tw_unit unit = scenario.cpus[0].unit;
	struct bytes frames = scenario_frames(&scenario);

	etm3x_configure(&unit);

	const uint64_t info[] = { PERF_TRACE_CORESIGHT,
				  1,
				  1,
				  0,
				  CORESIGHT_MAGIC_ETM3,
				  0,
				  CORESIGHT_ETM3_PARAMETERS,
				  unit.registers.etmcr,
				  unit.trace_id,
				  unit.registers.etmccer,
				  unit.registers.etmidr };

	perf_write_record(file.writer, PERF_RECORD_AUXTRACE_INFO, 0, info, sizeof(info), NULL);
	perf_write_payload(file.writer, &(struct perf_payload){ .tid = TID_UNKNOWN,
								.bytes = frames.items,
								.size = frames.count });
	perf_file_finish(&file);
	assert_true(
		gives_end_of_path(open_with_code(file.path, &scenario, (struct tw_open_opts){ 0 }),
				  &scenario, SIZE_MAX));
	ARRAY_FREE(&frames);
	scenario_free(&scenario);
}

TEST(perf_data_carries_both_protocols)
{
	check_perf_data(TW_PROTOCOL_ETM3);
	check_perf_data(TW_PROTOCOL_PTM);
}

RUN_TESTS(cmocka_unit_test(raw_trace_needs_no_options),
	  cmocka_unit_test(a_ring_is_read_from_its_oldest_record),
	  cmocka_unit_test(perf_data_carries_both_protocols))
