/* The cases that small captures cannot easily give. tests/cli has the rest. */
#include "formats/write/profile/writers.h"
#include "image/binary.h"
#include "tests/support/test.h"

static void expect_profile(profile_write_fn *write, const struct tw_binary_counts *binaries,
			   size_t count, const char *want)
{
	struct profile profile = { .binaries = binaries, .count = count };
	struct bytes text = { 0 };
	struct out out;

	out_to_memory(&out, &text);
	REQUIRE_OK(write(&out, &profile));
	out_char(&out, '\0');
	assert_true(out_flush(&out));
	assert_string_equal((const char *)text.items, want);
	ARRAY_FREE(&text);
}

TEST(autofdo_merges_and_sorts_lines)
{
	static const uint8_t code[0x100];
	const struct tw_binary *app = binary_from_memory("a\npp", code, sizeof(code), 0x100);
	const struct tw_binary *lib = binary_from_memory("lib", code, sizeof(code), 0x100);
	/* One stretch of code, run in two instruction sets. */
	const struct tw_range_count ranges[] = {
		{ .start = 0x100, .last = 0x106, .end = 0x108, .count = 1, .isa = TW_ISA_T32 },
		{ .start = 0x100, .last = 0x104, .end = 0x108, .count = 2, .isa = TW_ISA_A32 },
		{ .start = 0x100, .last = 0x106, .end = 0x10a, .count = UINT64_MAX },
	};
	const struct tw_branch_count branches[] = {
		{ 0x104, 0, NULL, 1 },	  { 0x104, 0x110, app, 2 },  { 0x104, 0x110, lib, 4 },
		{ 0x104, 0x120, app, 8 }, { 0x104, 0x130, lib, 16 }, { 0x106, 0x100, app, 32 },
	};

	expect_profile(write_autofdo, &(struct tw_binary_counts){ app, ranges, 3, branches, 6 }, 1,
		       "2\n100-104:2\n100-106:18446744073709551615\n0\n"
		       "4\n104->0:21\n104->110:2\n104->120:8\n106->100:32\n"
		       "// build_id: 0x0000000000000000000000000000000000000000\n// a\\x0app\n\n");
	binary_release(app);
	binary_release(lib);
}

TEST(jsonl_tells_two_builds_of_one_path_apart)
{
	struct search *search;

	REQUIRE_OK(search_new(TW_OPTS(tw_open_opts, .sysroot = scratch_path(".")), &search, NULL));

	const struct tw_binary *old = binary_recorded(search, "/p", "aa");
	const struct tw_binary *new = binary_recorded(search, "/p", "bb");
	const struct tw_branch_count branches[] = { { 4, 0, NULL, 1 }, { 4, 8, new, 2, 1 } };
	const struct tw_binary_counts binaries[] = { { old, NULL, 0, branches, 2 },
						     { new, NULL, 0, branches + 1, 1 } };

	expect_profile(
		write_profile_jsonl, binaries, 2,
		"{\"kind\":\"profile\",\"version\":1,\"has_end\":true}\n"
		"{\"kind\":\"binary\",\"path\":\"/p\",\"build_id\":\"aa\"}\n"
		"{\"kind\":\"branch\",\"binary\":\"/p\",\"build_id\":\"aa\",\"from\":\"0x4\","
		"\"count\":1}\n"
		"{\"kind\":\"branch\",\"binary\":\"/p\",\"build_id\":\"aa\",\"from\":\"0x4\","
		"\"to_binary\":\"/p\",\"to_build_id\":\"bb\",\"to\":\"0x8\",\"count\":2,"
		"\"mispredicted\":1}\n"
		"{\"kind\":\"binary\",\"path\":\"/p\",\"build_id\":\"bb\"}\n"
		"{\"kind\":\"branch\",\"binary\":\"/p\",\"build_id\":\"bb\",\"from\":\"0x4\","
		"\"to_binary\":\"/p\",\"to\":\"0x8\",\"count\":2,\"mispredicted\":1}\n"
		"{\"kind\":\"end\"}\n");
	binary_release(old);
	binary_release(new);
	search_release(search);
}

RUN_TESTS(cmocka_unit_test(autofdo_merges_and_sorts_lines),
	  cmocka_unit_test(jsonl_tells_two_builds_of_one_path_apart))
