/* Names for a library that is stripped, inside an APK, or not at hand at all. */
#include "formats/write/perf/writer_state.h"
#include "tests/support/names.h"
#include "tests/support/toolchain.h"

#define BASE   0x7f0000000000
#define KERNEL 0xffff800012340000
#define ID     "0123456789abcdef0123456789abcdef01234567"

/* The library's code has this offset in its file, and this address. */
enum {
	TEXT_OFFSET = 0x1000,
	TEXT = 0x11000,
};

static void build_library(void)
{
	build_elf("full.so", "aarch64-linux-gnu",
		  "-shared -z max-page-size=4096 -Ttext=0x11000 --build-id=0x" ID,
		  ".globl exported; .type exported, %function; exported: nop; ret; "
		  ".size exported, 8; "
		  ".type hidden, %function; hidden: nop; ret; .size hidden, 8");
	run_in_scratch("rm -rf root; mkdir root; llvm-strip-19 full.so -o stripped.so; "
		       "llvm-objcopy-19 --only-keep-debug full.so debug");
}

static struct perf_file record(const char *path, uint64_t offset)
{
	struct perf_file file = spe_file_start("perf.data", 0, 0);

	perf_write_comm(file.writer, STAMP(7, 0, 1), "app", true);
	perf_write_map(file.writer, STAMP(7, 0, 2),
		       &(struct perf_map){ path, BASE, 0x1000, offset });
	spe_file_add_loads(&file, STAMP(7, 0, 100), (uint64_t[]){ BASE, BASE + 8, BASE + 12, 0 });
	return file;
}

static void expect(struct perf_file *file, uint64_t address, const char *words)
{
	struct tw_capture *capture =
		perf_file_open(file, TW_OPTS(tw_open_opts, .sysroot = scratch_path("root")));

	assert_string_equal(words_for_address(capture, 7, 100, address).text, words);
	tw_capture_free(capture);
}

#define WITH_SECTION "; llvm-objcopy-19 --add-section .gnu_debugdata=mini stripped.so root/lib.so"
#define MINI	     "llvm-objcopy-19 -S --keep-symbol hidden debug - | xz"

TEST(names_a_stripped_library)
{
	static const struct {
		const char *setup;
		uint64_t address;
		const char *words;
	} rows[] = {
		{ "cp stripped.so root/lib.so", BASE + 12, "? lib.so" },
		{ MINI " >mini" WITH_SECTION, BASE + 12, "hidden+4 lib.so" },
		{ MINI " >mini" WITH_SECTION, BASE + 4, "exported+4 lib.so" },
		{ MINI " | head -c 100 >mini" WITH_SECTION, BASE + 4, "exported+4 lib.so" },
		{ "echo no ELF | xz >mini" WITH_SECTION, BASE + 12, "? lib.so" },
		/* A debug file without its binary. */
		{ "id=" ID
		  "; d=root/usr/lib/debug/.build-id/01; mkdir -p $d; cp debug $d/${id#01}.debug",
		  BASE + 12, "hidden+4 lib.so" },
	};

	FOR_ROWS(row, rows) {
		struct perf_file file = record("/lib.so", TEXT_OFFSET);

		build_library();
		run_in_scratch("%s", row->setup);
		perf_write_build_id(file.writer, "/lib.so", ID, false);
		expect(&file, row->address, row->words);
	}
}

TEST(finds_a_library_in_an_apk_by_its_offset)
{
	build_library();
	run_in_scratch("mkdir -p lib; cp stripped.so lib/first.so; cp full.so lib/second.so; "
		       "seq 2000 >classes.dex; "
		       "zip -q0 root/base.apk lib/first.so lib/second.so classes.dex");

	struct bytes apk = bytes_of_file(scratch_path("root/base.apk"));
	const uint8_t *first = memmem(apk.items, apk.count, "\177ELF", 4);
	const uint8_t *second =
		memmem(first + 1, apk.count - (first + 1 - apk.items), "\177ELF", 4);
	const struct {
		const char *path;
		uint64_t offset;
		const char *words;
	} rows[] = {
		{ "/base.apk", first - apk.items + TEXT_OFFSET, "? first.so" },
		{ "/base.apk", second - apk.items + TEXT_OFFSET, "hidden+4 second.so" },
		{ "/base.apk!/lib/second.so", TEXT_OFFSET, "hidden+4 second.so" },
		{ "/base.apk", apk.count - 0x1000, "? base.apk" },
	};

	FOR_ROWS(row, rows) {
		struct perf_file file = record(row->path, row->offset);

		expect(&file, BASE + 12, row->words);
	}
	ARRAY_FREE(&apk);
}

static void put_sized(struct bytes *bytes, const void *data, size_t size)
{
	put32(bytes, (int64_t)size);
	bytes_put(bytes, data, size);
}

/* Each lists /lib.so, with one symbol of 8 bytes at TEXT + 8. */

static void list_as_simpleperf(struct perf_writer *writer)
{
	struct bytes entry = { 0 };

	put_text(&entry, "/lib.so");
	put32(&entry, 2);
	put64(&entry, TEXT);
	put32(&entry, 1);
	put64(&entry, TEXT + 8);
	put32(&entry, 8);
	put_text(&entry, "listed");
	put64(&entry, TEXT_OFFSET);
	put_sized(&writer->features[128], entry.items, entry.count);
	ARRAY_FREE(&entry);
}

static void list_as_newer_simpleperf(struct perf_writer *writer)
{
	static const char message[] = "\x0a\x07/lib.so\x10\x02\x18\x80\xa0\x04"
				      "\x22\x0e\x08\x88\xa0\x04\x10\x08\x1a\x06listed"
				      "\x32\x03\x08\x80\x20";

	put_sized(&writer->features[132], message, sizeof(message) - 1);
}

static void list_as_hiperf(struct perf_writer *writer)
{
	struct bytes *list = &writer->features[192];

	put32(list, 1);
	put_sized(list, "/lib.so", sizeof("/lib.so"));
	put32(list, 3);
	put64(list, TEXT);
	put64(list, TEXT_OFFSET);
	put_sized(list, "", 1);
	put32(list, 1);
	put64(list, TEXT + 8);
	put32(list, 8);
	put_sized(list, "listed", sizeof("listed"));
}

TEST(takes_the_symbols_that_a_recorder_listed)
{
	static void (*const lists[])(struct perf_writer *) = { list_as_simpleperf,
							       list_as_newer_simpleperf,
							       list_as_hiperf };
	static const struct {
		const char *setup;
		const char *words;
	} rows[] = {
		{ "rm -f root/lib.so", "listed+4 lib.so" },
		{ "cp stripped.so root/lib.so", "listed+4 lib.so" },
		{ "cp full.so root/lib.so", "hidden+4 lib.so" },
	};

	build_library();
	FOR_ROWS(row, rows) {
		run_in_scratch("%s", row->setup);
		FOR_ROWS(list, lists) {
			struct perf_file file = record("/lib.so", TEXT_OFFSET);

			(*list)(file.writer);
			expect(&file, BASE + 12, row->words);
		}
	}
}

TEST(takes_simpleperfs_kallsyms_from_its_split_record)
{
	static const char text[] = "ffff800012340000 T _stext\nffff800012340010 t k_poll\n"
				   "ffff800012341000 T _etext\n";
	struct perf_file file = record("/lib.so", 0);
	struct bytes whole = { 0 };

	perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ "[kernel.kallsyms]_stext", KERNEL, 0x1000 });
	put64(&whole, SIMPLEPERF_RECORD_KERNEL_SYMBOL);
	put_sized(&whole, text, sizeof(text) - 1);
	perf_write_record(file.writer, SIMPLEPERF_RECORD_SPLIT, 0, whole.items, 40, NULL);
	perf_write_record(file.writer, SIMPLEPERF_RECORD_SPLIT, 0, whole.items + 40,
			  whole.count - 40, NULL);
	perf_write_record(file.writer, SIMPLEPERF_RECORD_SPLIT_END, 0, "", 0, NULL);
	expect(&file, KERNEL + 0x14, "k_poll+4 [kernel.kallsyms]");
	ARRAY_FREE(&whole);
}

RUN_TESTS(cmocka_unit_test(names_a_stripped_library),
	  cmocka_unit_test(finds_a_library_in_an_apk_by_its_offset),
	  cmocka_unit_test(takes_the_symbols_that_a_recorder_listed),
	  cmocka_unit_test(takes_simpleperfs_kallsyms_from_its_split_record))
