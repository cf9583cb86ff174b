/*
 * A binary that changes while it is in use gives an error, or else results of the old build alone.
 */
#include "analysis/source/lines.h"
#include "decoder/core/capture.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <tracewalk/tracewalk.h>
#include <unistd.h>

#define FLAGS "-e0 -N -Ttext=0x1000"
/* The code at 0x101000 lies far from the headers, so it is read only when it runs. */
#define SOURCE(first) ".zero 0x100000; far: " first "; br x0; .zero 0x100000"

static const uint8_t trace[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x04\x82\x00\x08\x10\x00\x30\xf7";

/* Its binary is loaded, and none of the far code has been read. */
static struct tw_capture *open_with_app(void)
{
	struct tw_binary *binary = binary_new(scratch_path("app"));
	uint64_t text = binary_load(binary)->segments->offset;
	struct tw_capture *capture;

	binary_release(binary);
	REQUIRE_OK(tw_capture_new(&capture));
	add_unit(capture, &(struct tw_unit){ .protocol = TW_PROTOCOL_ETM4 }, 0);
	REQUIRE_OK(tw_capture_add_mapping(
		capture, TW_OPTS(tw_mapping_opts, .path = scratch_path("app"), .address = 0x1000,
				 .length = 0x300000, .offset = text)));
	REQUIRE_OK(tw_capture_feed(capture, 0, trace, sizeof(trace) - 1));
	binary_load(spaces_mapping_at(capture->spaces, 0, &(int32_t){ 0 })->binary);
	return capture;
}

static const struct {
	const char *command;
	enum tw_status status;
} changes[] = {
	{ "true", TW_OK },
	{ "rm app; cp new app", TW_OK }, /* as linkers do */
	{ "cp new next; mv next app", TW_OK },
	{ ": >app", TW_EIO },
	{ "cp new app", TW_EIO },
	{ "cp -p new app", TW_EIO }, /* with the same size and time */
};

static void build_both(void)
{
	build_elf("old", "aarch64", FLAGS, SOURCE("nop; nop"));
	build_elf("new", "aarch64", FLAGS, SOURCE("ret; nop"));
	run_in_scratch("touch -r old new");
}

/* File times move in ticks. */
static void install_old(void)
{
	run_in_scratch("rm -f app; cp -p old app; sleep 0.02");
}

TEST(code_is_never_of_another_build)
{
	build_both();
	FOR_ROWS(change, changes) {
		struct tw_capture *capture;
		struct tw_counts *counts;

		install_old();
		capture = open_with_app();
		run_in_scratch("%s", change->command);
		REQUIRE_OK(tw_counts_new(&counts));
		REQUIRE(tw_counts_add(counts, capture, NULL) == change->status, "%s",
			change->command);
		if (change->status == TW_OK)
			assert_int_equal(tw_counts_binary(counts, 0)->ranges->instructions, 3);
		tw_counts_free(counts);
		tw_capture_free(capture);
	}
}

TEST(nor_are_symbols_and_lines)
{
	build_both();
	FOR_ROWS(change, changes) {
		struct source_lines early = { 0 }, late = { 0 };
		struct tw_binary *binary;
		struct source_line line;

		install_old();
		binary = binary_new(scratch_path("app"));
		assert_true(source_has_dwarf(binary));
		REQUIRE_OK(source_lines_find(&early, binary, 0, &line));
		run_in_scratch("%s", change->command);
		REQUIRE_OK(source_lines_find(&early, binary, 0x101000, &line));
		assert_non_null(line.file);
		REQUIRE_OK(source_lines_find(&late, binary, 0x101000, &line));
		assert_int_equal(!line.file, change->status != TW_OK);
		assert_int_equal(binary_is_stale(binary), change->status != TW_OK);
		source_lines_free(&early);
		source_lines_free(&late);
		binary_release(binary);
	}
}

TEST(many_binaries_leave_descriptors_free)
{
	struct tw_binary *binaries[2000];
	struct rlimit limit;
	int spare;

	build_both();
	install_old();
	REQUIRE_OK(getrlimit(RLIMIT_NOFILE, &limit));
	REQUIRE_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, limit.rlim_max }));
	FOR_ROWS(binary, binaries) {
		*binary = binary_new(scratch_path("app"));
		assert_non_null(binary_segment(*binary, 0x101000));
	}
	spare = open("/dev/null", O_RDONLY);
	assert_in_range(spare, 0, 16);
	close(spare);
	REQUIRE_OK(setrlimit(RLIMIT_NOFILE, &limit));

	/* The last has only its path, and does not follow that to another file. */
	run_in_scratch("rm app; cp -p new app");
	assert_non_null(binary_segment(binaries[0], 0x181000));
	assert_null(binary_segment(binaries[ARRAY_SIZE(binaries) - 1], 0x181000));
	FOR_ROWS(binary, binaries)
		binary_release(*binary);
}

RUN_TESTS(cmocka_unit_test(code_is_never_of_another_build),
	  cmocka_unit_test(nor_are_symbols_and_lines),
	  cmocka_unit_test(many_binaries_leave_descriptors_free))
