/* The names that a JIT compiler gives in perf-PID.map. */
#include "tests/support/names.h"
#include "tests/support/toolchain.h"

#define JIT	 0x7f0000000000
#define MAP_NAME "perf-4194305.map"

enum {
	/* No process can have these, so no real file in /tmp has their names. */
	PID = 4194305,
	CHILD,
};

static struct perf_file record(void)
{
	struct perf_file file = spe_file_start("found/perf.data", 0, 0);

	perf_write_comm(file.writer, STAMP(PID, 0, 1), "vm", true);
	perf_write_map(file.writer, STAMP(PID, 0, 2), &(struct perf_map){ "//anon", JIT, 0x1000 });
	perf_write_map(file.writer, STAMP(PID, 0, 3),
		       &(struct perf_map){ "/lib/other.so", JIT + 0x1000, 0x1000 });
	perf_write_fork(file.writer, STAMP(CHILD, 0, 4), PID, PID);
	spe_file_add_loads(&file, STAMP(PID, 0, 100), (uint64_t[]){ JIT, JIT + 4, JIT + 0x20, 0 });
	return file;
}

static void expect(int32_t pid, uint64_t address, const char *words, const char *losses)
{
	struct perf_file file = record();
	struct tw_capture *capture =
		perf_file_open(&file, TW_OPTS(tw_open_opts, .sysroot = scratch_path("found/root")));

	assert_string_equal(words_for_address(capture, pid, 100, address).text, words);
	assert_string_equal(words_for_losses(&capture->losses).text, losses ? losses : "");
	tw_capture_free(capture);
}

TEST(names_anonymous_memory)
{
	static const struct {
		const char *text;
		uint64_t address;
		const char *words;
		const char *losses;
	} rows[] = {
		{ "7f0000000000 20 a name\n", JIT + 0x1c, "a name+1c " MAP_NAME },
		{ "7f0000000000 20 first\n", JIT + 0x20, "? " MAP_NAME },
		{ "7f0000001000 20 in_a_file\n", JIT + 0x1000, "? other.so" },
		{ "\xef\xbb\xbf\r\n0x00007F0000000000  0x20\tjava \r\n", JIT, "java+0 " MAP_NAME },
		{ "7f0000000000 20 old\n7f0000000000 10 new", JIT, "new+0 " MAP_NAME },
		{ "7f0000000010 8 old\n7f0000000000 20 new", JIT + 0x10, "new+10 " MAP_NAME },
		{ "7f0000000000 20 kept\n7f0000000000 0 empty", JIT, "kept+0 " MAP_NAME },
		{ "7f0000000000 20 sound\n7f00", JIT, "sound+0 " MAP_NAME, "malformed_file 1" },
		{ "", JIT, "? anon" },
	};

	FOR_ROWS(row, rows) {
		scratch_text("found/root/tmp/" MAP_NAME, row->text);
		expect(PID, row->address, row->words, row->losses);
	}
	run_in_scratch("rm -r found");
}

TEST(finds_the_file_in_each_place)
{
	static const char *const places[] = { "found/root/tmp/" MAP_NAME, "found/root/" MAP_NAME,
					      "found/" MAP_NAME };

	FOR_ROWS(place, places) {
		scratch_text(*place, "7f0000000000 20 hot\n");
		expect(PID, JIT, "hot+0 " MAP_NAME, NULL);
		run_in_scratch("rm -r found");
	}
}

TEST(a_child_has_its_own_names_or_else_its_parents)
{
	scratch_text("found/" MAP_NAME, "7f0000000000 40 inherited\n");
	expect(CHILD, JIT + 0x20, "inherited+20 " MAP_NAME, NULL);
	scratch_text("found/perf-4194306.map", "7f0000000020 20 own\n");
	expect(CHILD, JIT + 0x20, "own+0 perf-4194306.map", NULL);
	expect(CHILD, JIT, "inherited+0 " MAP_NAME, NULL);
	expect(PID, JIT + 0x20, "inherited+20 " MAP_NAME, NULL);
	run_in_scratch("rm -r found");
}

TEST(names_are_enough_for_spe)
{
	struct perf_file file = record();

	perf_file_finish(&file);
	scratch_text("found/" MAP_NAME, "7f0000000000 20 hot\n7f0000000020 20 cold\n");
	assert_string_equal(
		words_from_command("tracewalk report found/perf.data --strict" FUNCTION_COUNTS)
			.text,
		"cold=1, hot=2");
}

RUN_TESTS(cmocka_unit_test(names_anonymous_memory), cmocka_unit_test(finds_the_file_in_each_place),
	  cmocka_unit_test(a_child_has_its_own_names_or_else_its_parents),
	  cmocka_unit_test(names_are_enough_for_spe))
