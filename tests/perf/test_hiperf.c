/* hiperf's list of files, and its way of mapping the kernel. The list is made of plain numbers. */
#include "formats/write/perf/writer_state.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>

#define LINKED 0xffff800000001000
#define KERNEL 0xffff800012345000
#define MODULE 0xffff900000200000
#define APP    0x400000

struct symbol {
	const char *name;
	uint64_t address;
};

struct listed {
	const char *path;
	uint32_t kind;
	const char *build_id;
	struct symbol symbols[4];
};

static void build_programs(void)
{
	build_elf("root/bin/app", "aarch64-linux-gnu", "-e 0 -Ttext=0x1000 --build-id=0xabcdef01",
		  "ret");
	build_elf("root/vmlinux", "aarch64-linux-gnu", "-e 0 -Ttext=0xffff800000001000",
		  "first: nop; second: nop; third: ret");
	build_elf("root/rq_stats.ko", "aarch64-linux-gnu", NULL,
		  "ret; .section .note.gnu.build-id, \"a\", %note; "
		  ".long 4, 4, 3; .asciz \"GNU\"; .byte 0x11, 0x22, 0x33, 0x44");
}

static void put_string(struct bytes *bytes, const char *text)
{
	put32(bytes, (int64_t)strlen(text) + 1);
	put_text(bytes, text);
}

static void put_list(struct bytes *list, const struct listed *file)
{
	uint32_t count = 0;

	while (count < ARRAY_SIZE(file->symbols) && file->symbols[count].name)
		count++;
	put32(list, 1);
	put_string(list, file->path);
	put32(list, file->kind);
	put64(list, UINT64_MAX);
	put64(list, 0);
	put_string(list, file->build_id);
	put32(list, count);
	for (uint32_t i = 0; i < count; i++) {
		put64(list, file->symbols[i].address);
		put32(list, 4);
		put_string(list, file->symbols[i].name);
	}
}

static struct tw_capture *open_with(const struct listed *listed, size_t cut)
{
	static const struct perf_map kernel_maps[] = {
		{ "[kernel.kallsyms]", 0, UINT64_MAX },
		{ "rq_stats", MODULE, 0x1000 },
		{ "[kernel.kallsyms]", UINT64_MAX, UINT64_MAX },
	};
	struct perf_file file = perf_file_start("perf.data", FULL_TRAILER);
	struct bytes *list = &file.writer->features[192];

	perf_write_units(file.writer, &(struct unit){ .info.protocol = TW_PROTOCOL_SPE }, 1);
	FOR_ROWS(map, kernel_maps)
		perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0), map);
	perf_write_map(file.writer, STAMP(7, 0, 1), &(struct perf_map){ "/bin/app", APP, 0x1000 });
	perf_write_payload(file.writer,
			   &(struct perf_payload){ .bytes = (const uint8_t[8]){ 0 }, .size = 8 });
	put_list(list, listed);
	list->count -= cut;
	return perf_file_open(&file, &(struct tw_open_opts){ .size = sizeof(struct tw_open_opts),
							     .sysroot = scratch_path("root") });
}

/* What the newest mapping of an address makes of it. */
static struct words words_for(const struct tw_capture *capture, uint64_t address)
{
	static const char *const states[] = { [BINARY_LOADED] = "loaded",
					      [BINARY_MISSING] = "missing",
					      [BINARY_WRONG_BUILD_ID] = "another build" };
	const struct mapping *mapping;
	struct words words = { "unmapped" };
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (address >= mapping->start && address <= mapping->last)
			snprintf(words.text, sizeof(words.text), "%s %" PRIx64 " %s",
				 tw_binary_path(mapping->binary),
				 address - mapping->start + mapping->origin,
				 states[binary_load(mapping->binary)->state]);
	return words;
}

static const struct {
	struct listed listed;
	uint64_t address;
	const char *words;
	const char *losses;
} rows[] = {
	{ { "/bin/app", 3, "abcdef01" }, APP, "/bin/app 0 loaded" },
	{ { "/bin/app", 3, "ABCDEF01" }, APP, "/bin/app 0 loaded" },
	{ { "/bin/app", 3, "" }, APP, "/bin/app 0 loaded" },
	{ { "/bin/app", 3, "abcdef02", { { "main", 1 } } }, APP, "/bin/app 0 another build" },
	{ { "/bin/app", 3, "" }, MODULE, "[rq_stats] 0 loaded" },
	{ { "rq_stats", 1, "11223344" }, MODULE, "[rq_stats] 0 loaded" },
	{ { "rq_stats", 1, "11223345" }, MODULE, "[rq_stats] 0 another build" },
	{ { "/vendor/modules/rq_stats.ko", 1, "11223344" },
	  MODULE,
	  "/vendor/modules/rq_stats.ko 0 loaded" },
	{ { "/vendor/modules/rq_stats.ko", 1, "55" },
	  MODULE,
	  "/vendor/modules/rq_stats.ko 0 another build" },
	{ { "[kernel.kallsyms]", 0, "", { { "second", KERNEL + 4 } } },
	  KERNEL + 8,
	  "[kernel.kallsyms] ffff800000001008 loaded" },
	{ { "[kernel.kallsyms]", 0, "", { { "second", KERNEL + 4 } } },
	  MODULE,
	  "[rq_stats] 0 loaded" },
	/* A static function of the same name as another, and a module's. */
	{ { "[kernel.kallsyms]",
	    0,
	    "",
	    { { "first", KERNEL + 0x5000 },
	      { "other", MODULE },
	      { "second", KERNEL + 4 },
	      { "third", KERNEL + 8 } } },
	  KERNEL,
	  "[kernel.kallsyms] ffff800000001000 loaded" },
	{ { "[kernel.kallsyms]", 0, "" }, LINKED, "[kernel.kallsyms] ffff800000001000 loaded" },
	{ { "[kernel.kallsyms]", 0, "", { { "first", LINKED }, { "third", LINKED + 16 } } },
	  LINKED,
	  "unmapped",
	  "wrong_image 1" },
	{ { "[kernel.kallsyms]", 0, "", { { "third", LINKED + 16 } } },
	  LINKED,
	  "unmapped",
	  "wrong_image 1" },
};

TEST(checks_builds_and_places_the_kernel)
{
	build_programs();
	FOR_ROWS(row, rows) {
		struct tw_capture *capture = open_with(&row->listed, 0);

		assert_string_equal(words_for(capture, row->address).text, row->words);
		assert_string_equal(words_for_losses(&capture->losses).text,
				    row->losses ? row->losses : "");
		tw_capture_free(capture);
	}
}

TEST(a_damaged_list_is_a_loss)
{
	static const struct listed app = { "/bin/app", 3, "abcdef01", { { "main", 1 } } };
	struct bytes list = { 0 };

	put_list(&list, &app);
	for (size_t cut = 1; cut < list.count; cut++) {
		struct tw_capture *capture = open_with(&app, cut);

		assert_string_equal(words_for_losses(&capture->losses).text, "truncated_file 1");
		tw_capture_free(capture);
	}
	ARRAY_FREE(&list);
}

RUN_TESTS(cmocka_unit_test(checks_builds_and_places_the_kernel),
	  cmocka_unit_test(a_damaged_list_is_a_loss))
