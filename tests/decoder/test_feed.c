/* Captures that are put together from memory, seen through the elements that they decode to. */
#include "decoder/core/capture.h"
#include "record/encoder/packets.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <stdio.h>
#include <tracewalk/tracewalk.h>

#define START 0x10000

/* nop; b .-4 */
static const uint8_t loop[] = { 0x1f, 0x20, 0x03, 0xd5, 0xff, 0xff, 0xff, 0x17 };

static struct tw_capture *capture_with_cpus(int32_t tid_0, int32_t tid_1)
{
	struct tw_capture *capture;

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = 0, .tid = tid_0)));
	REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = 1, .tid = tid_1)));
	return capture;
}

static void map_loop(struct tw_capture *capture, const char *name, int32_t pid)
{
	REQUIRE_OK(
		tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = name,
							.address = START, .length = sizeof(loop),
							.offset = 0x40, .code = loop, .pid = pid)));
}

/* A sync, the address START, and atoms. */
static struct bytes trace_of(const struct tw_capture *capture, const char *atoms)
{
	struct encoder encoder = { .config = etm_config_of(tw_capture_unit(capture, 0)) };

	encode_async(&encoder);
	encode_trace_info(&encoder, (struct trace_info){ 0 });
	encode_address_with_context(&encoder, (struct code_address){ START },
				    &(struct tw_context){ .aarch64 = true });
	encode_atoms(&encoder, atoms);
	encode_flush(&encoder);
	return encoder.out;
}

static void feed_run(struct tw_capture *capture, int32_t cpu, const char *atoms)
{
	struct bytes trace = trace_of(capture, atoms);

	REQUIRE_OK(tw_capture_end_run(capture, cpu));
	REQUIRE_OK(tw_capture_feed(capture, cpu, trace.items, trace.count));
	ARRAY_FREE(&trace);
}

/* want has a word for each range, CPU:binary+address, and for each gap, its reason. */
static void expect_decoded(const struct tw_capture *capture, const char *want)
{
	char got[1024] = "";
	FILE *stream = fmemopen(got, sizeof(got), "w");
	const struct tw_element *element;
	struct tw_elements *elements;
	enum tw_status status;

	REQUIRE_OK(tw_elements_new(capture, NULL, &elements));
	while ((status = tw_elements_next(elements, &element)) == TW_OK) {
		if (element->kind == TW_ELEMENT_RANGE)
			fprintf(stream, " %d:%s+%lx", element->unit->cpu,
				basename(tw_binary_path(element->range.binary)),
				element->range.binary_start);
		if (element->kind == TW_ELEMENT_GAP)
			fprintf(stream, " %s", tw_loss_name(element->gap.reason));
	}
	fclose(stream);
	tw_elements_free(elements);
	assert_int_equal(status, TW_END);
	assert_string_equal(got + 1, want);
}

TEST(joins_the_pieces_of_each_cpu)
{
	struct tw_capture *capture = capture_with_cpus(0, 0);
	struct bytes trace = trace_of(capture, "EE");
	const struct tw_run *run;
	uint8_t copy[64];

	map_loop(capture, "a", 0);
	for (size_t i = 0; i < 2 * trace.count; i++)
		REQUIRE_OK(tw_capture_feed(capture, i % 2, &trace.items[i / 2], 1));
	expect_decoded(capture, "0:a+40 0:a+40 1:a+40 1:a+40");
	run = tw_capture_run(capture, 1);
	assert_string_equal(run->buffer, "cpu1");
	assert_int_equal(run->size, trace.count);
	REQUIRE_OK(tw_capture_read(capture, run, run->offset, copy, trace.count));
	assert_memory_equal(copy, trace.items, trace.count);
	assert_null(tw_capture_run(capture, 2));
	ARRAY_FREE(&trace);
	tw_capture_free(capture);
}

TEST(replaces_code_for_later_trace_only)
{
	struct tw_capture *capture = capture_with_cpus(0, 0);

	feed_run(capture, 0, "E");
	expect_decoded(capture, "no_mapping");
	map_loop(capture, "a", 0);
	feed_run(capture, 0, "E");
	map_loop(capture, "b", 0);
	map_loop(capture, "c", 0);
	REQUIRE_OK(tw_capture_feed(capture, 0, (const uint8_t *)"\xf7", 1)); /* one more E */
	feed_run(capture, 1, "E");
	expect_decoded(capture, "0:a+40 0:a+40 0:c+40 1:c+40");
	REQUIRE_OK(tw_capture_unmap(capture, 0, START, 4));
	REQUIRE_OK(tw_capture_feed(capture, 1, (const uint8_t *)"\xf7", 1));
	expect_decoded(capture, "0:a+40 0:a+40 0:c+40 1:c+40 no_mapping");
	tw_capture_free(capture);
}

TEST(keeps_processes_apart)
{
	struct tw_capture *capture = capture_with_cpus(10, 21);

	feed_run(capture, 0, "E");
	feed_run(capture, 1, "E");
	map_loop(capture, "ten", 10);
	map_loop(capture, "twenty", 20);
	expect_decoded(capture, "0:ten+40 no_mapping");
	REQUIRE_OK(tw_capture_add_thread(capture, 20, 21));
	expect_decoded(capture, "0:ten+40 1:twenty+40");
	tw_capture_free(capture);
}

TEST(reads_elf_files)
{
	const char *path = build_elf("program", "aarch64", "-e0 -Ttext=0x250000", "1: nop; b 1b");
	struct tw_mapping_opts *mapping = TW_OPTS(tw_mapping_opts, .path = path, .address = START,
						  .length = 0x1000, .offset = 0x10000);
	struct tw_capture *capture = capture_with_cpus(0, 0);

	REQUIRE_OK(tw_capture_add_mapping(capture, mapping));
	feed_run(capture, 0, "E");
	mapping->path = scratch_path("absent");
	REQUIRE_OK(tw_capture_add_mapping(capture, mapping));
	feed_run(capture, 0, "E");
	mapping->path = path;
	REQUIRE_OK(tw_capture_add_mapping(capture, mapping));
	feed_run(capture, 1, "E");
	expect_decoded(capture, "0:program+250000 no_image 1:program+250000");
	tw_capture_free(capture);
}

static void copy_over(const char *from, const char *to)
{
	static uint8_t bytes[1 << 17];
	FILE *source = fopen(from, "rb"), *target = fopen(to, "wb");

	REQUIRE(source && target, "cannot open");
	fwrite(bytes, 1, fread(bytes, 1, sizeof(bytes), source), target);
	fclose(source);
	fclose(target);
}

TEST(tells_the_builds_at_one_path_apart)
{
	const char *builds[] = { build_elf("old", "aarch64", "-e0 -Ttext=0x250000", "1: b 1b"),
				 build_elf("new", "aarch64", "-e0 -Ttext=0x350000", "1: b 1b") };
	const char *path = scratch_path("rebuilt");
	struct tw_capture *capture = capture_with_cpus(0, 0);

	for (size_t i = 0; i < 3; i++) {
		copy_over(builds[i % 2], path);
		REQUIRE_OK(tw_capture_add_mapping(
			capture, TW_OPTS(tw_mapping_opts, .path = path, .address = START,
					 .length = 0x1000, .offset = 0x10000)));
		feed_run(capture, 0, "E");
	}
	expect_decoded(capture, "0:rebuilt+250000 0:rebuilt+350000 0:rebuilt+250000");
	tw_capture_free(capture);
}

TEST(maps_a_whole_file)
{
	const char *path = build_elf("whole", "aarch64", "-e0 -Ttext=0x10000", "1: nop; b 1b");
	struct tw_capture *capture = capture_with_cpus(0, 0);
	struct tw_error error;

	map_loop(capture, "a", 0);
	feed_run(capture, 0, "E");
	REQUIRE_OK(tw_capture_add_code_file(capture, &(struct tw_code_file){ .path = path }, NULL));
	feed_run(capture, 0, "E");
	expect_decoded(capture, "0:a+40 0:whole+10000");
	assert_int_equal(
		tw_capture_add_code_file(capture, &(struct tw_code_file){ "absent" }, &error),
		TW_EIO);
	assert_non_null(strstr(error.message, "absent"));
	assert_int_equal(tw_capture_add_code_file(capture, NULL, NULL), TW_EINVAL);
	tw_capture_free(capture);
}

TEST(frees_code_that_was_replaced)
{
	enum {
		SIZE = 1 << 20,
		ROUNDS = 100
	};
	struct tw_capture *capture = capture_with_cpus(0, 0);
	uint8_t *code = calloc(1, SIZE);

	REQUIRE(code, "out of memory");
	memcpy(code, loop, sizeof(loop));
	for (int round = 0; round < ROUNDS; round++) {
		REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = "jit",
								   .address = START, .length = SIZE,
								   .code = code)));
		feed_run(capture, 0, "E");
		expect_decoded(capture, "0:jit+0");
		tw_capture_drop_trace(capture);
		assert_in_range(spaces_mapping_count(capture->spaces), 1, 17);
	}
	free(code);
	tw_capture_free(capture);
}

TEST(decodes_batch_by_batch)
{
	struct tw_capture *capture = capture_with_cpus(0, 0);
	struct bytes trace = trace_of(capture, "E");

	map_loop(capture, "a", 0);
	for (int batch = 0; batch < 3; batch++) {
		REQUIRE_OK(tw_capture_feed(capture, 1, trace.items, trace.count));
		assert_int_equal(tw_capture_run(capture, 0)->offset, 0);
		expect_decoded(capture, "1:a+40");
		tw_capture_drop_trace(capture);
		expect_decoded(capture, "");
	}
	ARRAY_FREE(&trace);
	tw_capture_free(capture);
}

TEST(refuses_wrong_calls)
{
	static const struct tw_mapping_opts mappings[] = {
		{ .length = 1 },
		{ .path = "x" },
		{ .path = "x", .length = 2, .address = UINT64_MAX },
		{ .path = "x", .length = 2, .offset = UINT64_MAX },
		{ .path = "x", .length = 1, .pid = -2 },
		{ .path = "x", .length = 1, .reserved = 1 },
	};
	static const struct tw_cpu_opts cpus[] = {
		{ .cpu = 1 },
		{ .cpu = -2 },
		{ .cpu = 2, .protocol = TW_PROTOCOL_OTHER },
		{ .cpu = 2, .registers.reserved = 1 },
	};
	struct tw_capture *capture = capture_with_cpus(0, 0);

	FOR_ROWS(row, mappings) {
		struct tw_mapping_opts opts = *row;

		opts.size = sizeof(opts);
		assert_int_equal(tw_capture_add_mapping(capture, &opts), TW_EINVAL);
	}
	FOR_ROWS(row, cpus) {
		struct tw_cpu_opts opts = *row;

		opts.size = sizeof(opts);
		assert_int_equal(tw_capture_add_cpu(capture, &opts), TW_EINVAL);
	}
	assert_int_equal(tw_capture_feed(capture, 2, loop, 1), TW_EINVAL);
	assert_int_equal(tw_capture_feed(capture, 0, NULL, 1), TW_EINVAL);
	assert_int_equal(tw_capture_end_run(capture, 2), TW_EINVAL);
	assert_int_equal(tw_capture_add_thread(capture, -1, 1), TW_EINVAL);
	assert_int_equal(tw_capture_unmap(capture, -1, START, 1), TW_EINVAL);
	assert_int_equal(tw_capture_unmap(capture, 0, START, 0), TW_EINVAL);
	assert_int_equal(tw_capture_unmap(capture, 0, 2, UINT64_MAX), TW_EINVAL);
	assert_null(tw_capture_unit(capture, 2));
	assert_null(tw_capture_run(capture, 0));
	tw_capture_free(capture);
}

RUN_TESTS(cmocka_unit_test(joins_the_pieces_of_each_cpu),
	  cmocka_unit_test(replaces_code_for_later_trace_only),
	  cmocka_unit_test(keeps_processes_apart), cmocka_unit_test(reads_elf_files),
	  cmocka_unit_test(tells_the_builds_at_one_path_apart), cmocka_unit_test(maps_a_whole_file),
	  cmocka_unit_test(frees_code_that_was_replaced), cmocka_unit_test(decodes_batch_by_batch),
	  cmocka_unit_test(refuses_wrong_calls))
