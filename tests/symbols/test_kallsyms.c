/* The kernel's names, from kallsyms. */
#include "tests/support/names.h"
#include "tests/support/toolchain.h"

#define KERNEL 0xffff800012340000
#define MODULE 0xffff800001200000
#define ID     "0123456789abcdef0123456789abcdef01234567"
#define CACHED "[kernel.kallsyms]/" ID "/kallsyms"

#define KERNEL_LINES                       \
	"ffff800012340000 T _text\n"       \
	"ffff800012340010 T __irq_start\n" \
	"ffff800012340010 t handle_irq\n"  \
	"ffff800012340020 W weak\n"        \
	"ffff800012340020 T __strong\n"    \
	"ffff800012340040 d table\n"       \
	"ffff800012340080 t last\n"        \
	"ffff800012341000 T _etext\n"
#define MODULE_LINES                               \
	"ffff800001200020 t m_exit\t[my_module]\n" \
	"ffff800001200000 t $x\t[my_module]\n"     \
	"ffff800001200000 t m_work\t[my_module]\n"
#define OTHER_BOOT \
	"ffffa00000000000 T _text\nffffa00000000010 t handle_irq\nffffa00000001000 T _etext\n"

static struct perf_file record(const char *name)
{
	struct perf_file file = spe_file_start(name, 0, 0);

	perf_write_build_id(file.writer, PERF_KERNEL_NAME, ID, true);
	perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ "[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL });
	perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ "/lib/my-module.ko.xz", MODULE, 0x4000 });
	perf_write_comm(file.writer, STAMP(7, 0, 1), "app", true);
	spe_file_add_loads(&file, STAMP(7, 0, 100),
			   (uint64_t[]){ KERNEL + 0x84, KERNEL + 0x88, MODULE + 4, 0 });
	return file;
}

static void expect(const struct tw_open_opts *opts, uint64_t address, const char *words,
		   const char *losses)
{
	struct perf_file file = record("perf.data");
	struct tw_capture *capture = perf_file_open(&file, opts);

	assert_string_equal(words_for_address(capture, 7, 100, address).text, words);
	assert_string_equal(words_for_losses(&capture->losses).text, losses ? losses : "");
	tw_capture_free(capture);
}

TEST(names_the_kernel_and_its_modules)
{
	static const struct {
		const char *text;
		uint64_t address;
		const char *words;
		const char *losses;
	} rows[] = {
		{ KERNEL_LINES, KERNEL + 0x1c, "handle_irq+c [kernel.kallsyms]" },
		{ KERNEL_LINES, KERNEL + 0x20, "__strong+0 [kernel.kallsyms]" },
		{ KERNEL_LINES, KERNEL + 0x44, "? [kernel.kallsyms]" },
		{ KERNEL_LINES, KERNEL + 0xffc, "last+f7c [kernel.kallsyms]" },
		{ KERNEL_LINES MODULE_LINES, MODULE + 4, "m_work+4 my-module.ko.xz" },
		{ KERNEL_LINES MODULE_LINES, MODULE + 0xffc, "m_exit+fdc my-module.ko.xz" },
		{ KERNEL_LINES MODULE_LINES, MODULE + 0x1000, "? my-module.ko.xz" },
		/* Another module lay there, or this one lay lower. */
		{ "ffff800001200000 t other [my]\n", MODULE, "? my-module.ko.xz" },
		{ MODULE_LINES "ffff8000011ff000 t first [my_module]", MODULE,
		  "? my-module.ko.xz" },
		{ OTHER_BOOT MODULE_LINES, KERNEL + 0x14, "handle_irq+4 [kernel.kallsyms]" },
		{ OTHER_BOOT MODULE_LINES, MODULE, "? my-module.ko.xz" },
		{ "\xef\xbb\xbf 0xFFFF800012340000  T\tfirst \r\n\r\n# note\r         U none\n",
		  KERNEL, "first+0 [kernel.kallsyms]" },
		{ "[sudo] password:\n" KERNEL_LINES, KERNEL + 0x80, "last+0 [kernel.kallsyms]",
		  "malformed_file 1" },
	};

	FOR_ROWS(row, rows) {
		scratch_text("kallsyms", row->text);
		expect(TW_OPTS(tw_open_opts, .kallsyms = scratch_path("kallsyms")), row->address,
		       row->words, row->losses);
	}
}

TEST(refuses_a_file_that_is_of_no_use)
{
	static const struct {
		const char *text;
		const char *message;
	} rows[] = {
		{ "", "kallsyms: lists no symbols" },
		{ "0000000000000000 T _text\n", "kallsyms: its addresses are all zero" },
		{ "\nffff800012340000 _text\n", "kallsyms:2: the line is not" },
		{ "1ffff800012340000 T _text\n", "kallsyms:1: the line is not" },
		{ "ffff800012340800 T _text\n", "is of another kernel" },
		{ "ffff800012340000 T _text\nffff800012350000 T _etext\n", "is of another kernel" },
	};
	struct perf_file file = record("perf.data");
	struct tw_capture *capture;
	struct tw_error error;

	perf_file_finish(&file);
	FOR_ROWS(row, rows) {
		scratch_text("kallsyms", row->text);
		assert_int_equal(
			tw_capture_open(file.path,
					TW_OPTS(tw_open_opts, .kallsyms = scratch_path("kallsyms")),
					&capture, &error),
			TW_EFORMAT);
		REQUIRE(strstr(error.message, row->message), "it said: %s", error.message);
	}
}

TEST(finds_the_file_in_each_cache)
{
	static const char *const places[] = { "found/cache/" CACHED, "found/root/" CACHED,
					      "found/root/.debug/" CACHED };
	const struct tw_open_opts *opts =
		TW_OPTS(tw_open_opts, .sysroot = scratch_path("found/root"),
			.build_id_cache = scratch_path("found/cache"));

	FOR_ROWS(place, places) {
		scratch_text(*place, KERNEL_LINES);
		expect(opts, KERNEL + 0x80, "last+0 [kernel.kallsyms]", NULL);
		scratch_text(*place, "0000000000000000 T _text\n");
		expect(opts, KERNEL + 0x80, "? [kernel.kallsyms]", "malformed_file 1");
		run_in_scratch("rm -r found");
	}
}

TEST(names_are_enough_for_spe_as_for_perf)
{
	struct perf_file file = record("perf.data");

	perf_file_finish(&file);
	scratch_text("kallsyms", KERNEL_LINES MODULE_LINES);
	assert_string_equal(words_from_command("cat kallsyms | tracewalk report perf.data --strict "
					       "--kallsyms /dev/stdin" FUNCTION_COUNTS)
				    .text,
			    "last=2, m_work=1");
	assert_string_equal(words_from_command("perf script -i perf.data --kallsyms kallsyms "
					       "--dsos '[kernel.kallsyms]'" PERF_FUNCTION_COUNTS)
				    .text,
			    "last=2");
}

RUN_TESTS(cmocka_unit_test(names_the_kernel_and_its_modules),
	  cmocka_unit_test(refuses_a_file_that_is_of_no_use),
	  cmocka_unit_test(finds_the_file_in_each_cache),
	  cmocka_unit_test(names_are_enough_for_spe_as_for_perf))
