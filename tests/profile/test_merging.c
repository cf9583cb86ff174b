/* Merging through the public API, and the branch lists that only a perf.data file can give. */
#include "decoder/core/losses.h"
#include "formats/write/profile/writers.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <fcntl.h>
#include <inttypes.h>
#include <tracewalk/tracewalk.h>
#include <unistd.h>

enum {
	PROFILES = 5,
	PID = 7,
};

static struct tw_capture *open_in_scratch(const char *path, const char *sysroot)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(!tw_capture_open(path, TW_OPTS(tw_open_opts, .sysroot = scratch_path(sysroot)),
				 &capture, &error),
		"%s", error.message);
	return capture;
}

static struct tw_counts *count_files(const char *const *paths, size_t count)
{
	struct tw_counts *counts;

	REQUIRE_OK(tw_counts_new(&counts));
	for (size_t i = 0; i < count; i++) {
		struct tw_capture *capture = open_in_scratch(paths[i], ".");

		REQUIRE_OK(tw_counts_add(counts, capture, NULL));
		tw_capture_free(capture);
	}
	return counts;
}

static const char *merge_files(const char *name, const char *const *paths, size_t count)
{
	struct tw_counts *counts = count_files(paths, count);
	struct profile profile = { .binaries = tw_counts_binary(counts, 0),
				   .sampled = tw_counts_sampled(counts) };
	struct bytes text = { 0 };
	struct tw_losses losses = { 0 };
	struct out out;

	for (size_t i = 0; i < count; i++) {
		struct tw_capture *capture = open_in_scratch(paths[i], ".");

		REQUIRE_OK(losses_inherit(&losses, tw_capture_losses(capture)));
		tw_capture_free(capture);
	}
	/* Two reasons have many subjects. A profile without its end adds one loss more. */
	assert_in_range(losses.entries.count, 0, 2 * (MAX_INHERITED_SUBJECTS + 1) + 1);
	profile.losses = &losses;
	while (tw_counts_binary(counts, profile.count))
		profile.count++;
	out_to_memory(&out, &text);
	REQUIRE_OK(write_profile_jsonl(&out, &profile));
	assert_true(out_flush(&out));
	name = scratch_file(name, text.items, text.count);
	ARRAY_FREE(&text);
	losses_free(&losses);
	tw_counts_free(counts);
	return name;
}

static void expect_same_files(const char *got_path, const char *want_path)
{
	struct bytes got = bytes_of_file(got_path);
	struct bytes want = bytes_of_file(want_path);

	assert_int_equal(got.count, want.count);
	assert_memory_equal(got.items, want.items, want.count);
	ARRAY_FREE(&got);
	ARRAY_FREE(&want);
}

/* Few paths and few IDs, so that one build has several names, and one name several builds. */
static void put_random_binary(struct out *out, struct random *random, const char *prefix)
{
	static const char *const ids[] = { "", "aa", "aa00", "bb" };

	out_format(out, "\"%sbinary\":\"/%d\",\"%sbuild_id\":\"%s\",", prefix,
		   (int)random_below(random, 3), prefix, ids[random_below(random, 4)]);
}

/* More subjects than are kept apart, some of them not UTF-8, and reasons that nobody knows. */
static void put_random_losses(struct out *out, struct random *random)
{
	for (uint64_t lines = random_below(random, 40); lines; lines--) {
		unsigned subject = random_below(random, 3 * (uint64_t)MAX_INHERITED_SUBJECTS);

		out_format(out, "{\"kind\":\"loss\",\"times\":%" PRIu64 ",\"size\":%u,",
			   random_next(random) >> 60 * random_below(random, 2), subject % 3);
		if (random_below(random, 2))
			out_format(out, "\"reason\":\"new_%u\"}\n", subject);
		else
			out_format(out,
				   "\"reason\":\"no_image\",\"path\":\"%c\",\"detail\":\"%.*s\"}\n",
				   0x70 + subject, (int)random_below(random, 2), "\xe9");
	}
}

static const char *random_profile(const char *name, struct random *random)
{
	struct bytes text = { 0 };
	struct out out;

	out_to_memory(&out, &text);
	out_format(&out, "{\"kind\":\"profile\",\"version\":1,\"sampled\":%s,\"has_end\":%s}\n",
		   random_below(random, 8) ? "false" : "true",
		   random_below(random, 4) ? "false" : "true");
	put_random_losses(&out, random);
	for (uint64_t lines = 1 + random_below(random, 8); lines; lines--) {
		unsigned at = 4 * random_below(random, 2);
		uint64_t count = random_next(random) >> 60 * random_below(random, 2) | 1;

		out_format(&out, "{\"count\":%" PRIu64 ",\"mispredicted\":%u,", count, at);
		put_random_binary(&out, random, "");
		if (random_below(random, 2)) {
			put_random_binary(&out, random, "to_");
			out_format(&out, "\"kind\":\"branch\",\"from\":\"0x%x\",\"to\":\"0x8\"}\n",
				   at);
			continue;
		}
		out_format(&out,
			   "\"kind\":\"range\",\"start\":\"0x%x\",\"last\":\"0x4\",\"end\":\"0x8\","
			   "\"not_taken\":%" PRIu64 ",\"instructions\":%u,\"isa\":\"a64\"}\n",
			   at, count / 2, 2 - at / 4);
	}
	assert_true(out_flush(&out));
	name = scratch_file(name, text.items, text.count);
	ARRAY_FREE(&text);
	return name;
}

TEST(merging_is_associative_and_order_free)
{
	static const char *const names[PROFILES] = { "a", "b", "c", "d", "e" };
	struct random random = { 1 };

	for (int round = 0; round < 60; round++) {
		size_t cut = 1 + random_below(&random, PROFILES - 1);
		const char *paths[PROFILES];

		for (size_t i = 0; i < PROFILES; i++)
			paths[i] = random_profile(names[i], &random);

		const char *whole = merge_files("whole", paths, PROFILES);

		for (size_t i = 1; i < PROFILES; i++) {
			size_t other = random_below(&random, i + 1);
			const char *path = paths[i];

			paths[i] = paths[other];
			paths[other] = path;
		}

		const char *halves[] = { merge_files("left", paths, cut),
					 merge_files("right", paths + cut, PROFILES - cut) };

		expect_same_files(merge_files("parts", halves, 2), whole);
		expect_same_files(merge_files("again", &whole, 1), whole);
	}
}

TEST(counts_stick_at_the_top)
{
	static const char text[] = "{\"kind\":\"profile\",\"version\":1}\n"
				   "{\"kind\":\"branch\",\"binary\":\"/p\",\"build_id\":\"aa\","
				   "\"from\":\"0x4\",\"count\":18446744073709551614}\n";
	const char *path = scratch_file("large", text, strlen(text));

	for (size_t times = 1; times <= 2; times++) {
		struct tw_counts *counts = count_files((const char *[]){ path, path }, times);

		assert_int_equal(tw_counts_binary(counts, 0)->branches->count,
				 UINT64_MAX - 2 + times);
		tw_counts_free(counts);
	}
}

/* The code lies at 0x30400, at offset 0x400. A loop runs three times, and then returns. */
static void build_code(const char *name)
{
	static const char script[] = "SECTIONS { .text 0x30400 : { *(.text) } _text = 0x30000; }";

	scratch_file("code.ld", script, strlen(script));
	build_elf(name, "aarch64-linux-gnu", "-n -T code.ld -e 0x30400 --build-id=0xabcd",
		  ".p2align 10\n1: nop\nb.ne 1b\nret");
}

static void write_trace(struct perf_writer *writer, uint64_t address)
{
	/* A-sync, Trace Info, Trace On and an address with context; then EEN and E. */
	uint8_t trace[32] = { [11] = 0x80, 0x01, 0x01, 0x00, 0x04, 0x85, [25] = 0x30, 0xfb, 0xf7 };
	struct unit unit = usual_unit(TW_PROTOCOL_ETE, 0, 0);

	store_le(&trace[17], address, sizeof(address));
	trace[17] = address >> 2 & 0x7f;
	trace[18] = address >> 9 & 0x7f;
	perf_write_units(writer, &unit, 1);
	perf_write_aux(writer, STAMP(PID, 0, 9), 0, 28, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	perf_write_payload(writer,
			   &(struct perf_payload){
				   .cpu = 0, .tid = PID, .bytes = trace, .size = sizeof(trace) });
}

/* Makes a feature the only one of a finished file. */
static void set_feature(const char *path, unsigned feature, const void *data, size_t size)
{
	enum {
		DATA_OFFSET = 40,
		DATA_SIZE = 48,
		FEATURES = 72
	};
	struct bytes file = bytes_of_file(path);

	file.count = load_le64(file.items + DATA_OFFSET) + load_le64(file.items + DATA_SIZE);
	memset(file.items + FEATURES, 0, PERF_FEATURE_COUNT / 8);
	file.items[FEATURES + feature / 8] = BIT(feature % 8);
	bytes_put_le(&file, file.count + PERF_SECTION_SIZE, sizeof(uint64_t));
	bytes_put_le(&file, size, sizeof(uint64_t));
	bytes_put(&file, data, size);
	scratch_file(basename(path), file.items, file.count);
	ARRAY_FREE(&file);
}

/* It is done where no binary is found. */
static const char *make_lists(const char *path)
{
	struct tw_capture *capture = open_in_scratch(path, "nothing");
	int fd = open(scratch_path("lists"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct tw_branch_lists *lists;

	REQUIRE_OK(tw_branch_lists_new(&lists));
	REQUIRE_OK(tw_branch_lists_add(lists, capture, NULL));
	tw_capture_free(capture);
	assert_null(tw_losses_get(tw_branch_lists_losses(lists), 0));
	assert_int_equal(tw_branch_lists_write(lists, -1), TW_EIO);
	REQUIRE_OK(tw_branch_lists_write(lists, fd));
	tw_branch_lists_free(lists);
	close(fd);
	return scratch_path("lists");
}

static void expect_loop(const char *name, const char *path)
{
	struct tw_counts *counts = count_files(&path, 1);
	const struct tw_binary_counts *binary = tw_counts_binary(counts, 0);
	struct words words = { "" };

	for (size_t i = 0; binary && i < binary->range_count; i++)
		words_add(&words, "%" PRIx64 " %" PRIu64 "/%" PRIu64, binary->ranges[i].start,
			  binary->ranges[i].not_taken, binary->ranges[i].count);
	REQUIRE(strcmp(words.text, "30400 1/3, 30408 0/1") == 0, "%s: got '%s'", name, words.text);
	tw_counts_free(counts);
}

#define TEXT(literal)                        \
	{                                    \
		literal, sizeof(literal) - 1 \
	}
#define LISTS_HEAD "\n\x18simpleperf:EtmBranchList\xc0\x3e\1"
#define END_MARK   "\xd8\x3e\1"
#define KERNEL	   UINT64_C(0xffff800012340000)

TEST(lists_find_their_addresses_without_the_binary)
{
	static const struct {
		const char *name;
		struct perf_map map;
		struct {
			const char *data;
			size_t size;
		} ending, files;
		unsigned feature;
		bool is_unplaced;
	} rows[] = {
		{ "offsets",
		  { "/app", 0x7000, 0x1000, 0 },
		  TEXT("\x18\1\xc0\x3e\1"),
		  .is_unplaced = true },
		{ "the old list of files",
		  { "/app", 0x7000, 0x1000, 0 },
		  TEXT("\x08\x80\x88\x0c\x12\7\x0a\1\x0b\x10\4\x18\1"),
		  TEXT("\x1d\0\0\0/app\0\2\0\0\0\0\4\3\0\0\0\0\0\0\0\0\0\0\4\0\0\0\0\0\0"),
		  SIMPLEPERF_FEATURE_FILE },
		{ "the new one",
		  { "/app", 0x7000, 0x1000, 0 },
		  TEXT("\x08\x80\x88\x0c\x12\7\x0a\1\x0b\x10\4\x18\1"),
		  TEXT("\x11\0\0\0\x0a\4/app\x10\2\x18\x80\x88\x0c\x32\3\x08\x80\x08"),
		  SIMPLEPERF_FEATURE_FILE2 },
		{ "simpleperf's kernel",
		  { "[kernel.kallsyms]_stext", KERNEL + 0x400, 0x1000, 0 },
		  TEXT("\x20\1\x2a\x0b\x08\x80\x88\xd0\x91\x81\x80\xe0\xff\xff\1") },
		{ "perf's kernel",
		  { "[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL },
		  TEXT("\xff\1\xc8\x3e\1"),
		  .is_unplaced = true },
	};

	build_code("app");
	build_code("vmlinux");
	FOR_ROWS(row, rows) {
		struct perf_file file = perf_file_start("perf.data", FULL_TRAILER);
		struct perf_stamp stamp =
			*STAMP(*row->map.path == '[' ? PERF_KERNEL_PID : PID, 0, 1);

		perf_write_comm(file.writer, STAMP(PID, 0, 1), "app", true);
		perf_write_map(file.writer, &stamp, &row->map);
		write_trace(file.writer, (row->map.address & ~UINT64_C(0xfff)) + 0x400);
		perf_file_finish(&file);
		if (row->feature)
			set_feature(file.path, row->feature, row->files.data, row->files.size);
		expect_loop(row->name, make_lists(file.path));

		struct bytes lists = bytes_of_file(scratch_path("lists"));

		size_t end = lists.count - strlen(END_MARK);

		/* simpleperf sees field 2, and passes over field 1002. */
		assert_int_equal(lists.items[strlen(LISTS_HEAD)], row->is_unplaced ? 0xd2 : 0x12);
		REQUIRE(end > row->ending.size && memcmp(lists.items + end - row->ending.size,
							 row->ending.data, row->ending.size) == 0,
			"%s: the file ends otherwise", row->name);

		/* As simpleperf record --decode-etm leaves them. */
		file = perf_file_start("decoded.data", FULL_TRAILER);
		perf_write_comm(file.writer, STAMP(PID, 0, 1), "app", true);
		perf_file_finish(&file);
		set_feature(file.path, SIMPLEPERF_FEATURE_BRANCH_LIST, lists.items, lists.count);
		expect_loop(row->name, file.path);
		ARRAY_FREE(&lists);
	}
}

RUN_TESTS(cmocka_unit_test(merging_is_associative_and_order_free),
	  cmocka_unit_test(counts_stick_at_the_top),
	  cmocka_unit_test(lists_find_their_addresses_without_the_binary))
