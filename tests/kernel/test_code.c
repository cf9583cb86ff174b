/* Trace of a kernel and its modules must meet the code as it was linked and patched. */
#include "tests/support/small_kernel.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>

/*
 * An address is k, n or f, for the kernel or the near or far module, and an offset in hex. Trace
 * is addresses, atoms, "on" before an address that nothing leads to, !ADDRESS for an interrupt
 * there, and @TIME. Ranges are ADDRESS+INSTRUCTIONS.
 */
struct row {
	const char *title;
	const char *kernel;
	const char *trace;
	const char *want;
	const char *near, *far;
	const char *command; /* that changes the files */
	uint32_t trcconfigr;
};

static const char letters[] = "knf";
static const uint64_t bases[] = { KERNEL_RAN, NEAR_RAN, FAR_RAN };

static struct code_address address_of(const char *word)
{
	return (struct code_address){ bases[strchr(letters, *word) - letters] +
				      strtoull(word + 1, NULL, 16) };
}

static void encode(struct path_encoder *path, const char *trace)
{
	struct encoder *encoder = &path->packets;
	char *copy = strdup(trace), *rest = copy;

	path_sync(path);
	path->owes_address = false;
	encode_header(encoder, ETM_TRACE_ON);
	for (const char *word; (word = strsep(&rest, " "));) {
		if (*word == 'E' || *word == 'N') {
			encode_atoms(encoder, word);
		} else if (*word == 'o') {
			encode_header(encoder, ETM_TRACE_ON);
		} else if (*word == '@') {
			encode_timestamp(encoder, strtoull(word + 1, NULL, 10));
		} else if (*word == '!') {
			encode_exception(encoder, (struct exception_info){ .type = EXCEPTION_IRQ });
			encode_address(encoder, address_of(word + 1));
		} else if (word == copy) {
			encode_address_with_context(encoder, address_of(word), KERNEL_CONTEXT);
		} else {
			encode_address(encoder, address_of(word));
		}
	}
	free(copy);
}

/* The counts must agree with the elements. Frees the capture. */
static void expect(const char *title, struct tw_capture *capture, const char *want)
{
	const struct tw_binary_counts *part;
	const struct tw_element *element;
	struct tw_elements *elements;
	struct tw_counts *counts;
	struct words got = { "" };
	uint64_t instructions = 0;

	REQUIRE_OK(tw_elements_new(capture, NULL, &elements));
	while (tw_elements_next(elements, &element) == TW_OK) {
		if (element->kind == TW_ELEMENT_GAP)
			words_add(&got, "%s", tw_loss_name(element->gap.reason));
		if (element->kind != TW_ELEMENT_RANGE)
			continue;

		const uint64_t start = element->range.start;
		const size_t which = (start < KERNEL_RAN) + (start < NEAR_RAN);

		words_add(&got, "%c%" PRIx64 "+%u", letters[which], start - bases[which],
			  element->range.instructions);
		instructions += element->range.instructions;
	}
	REQUIRE(!strcmp(got.text, want), "%s:\n got %s\nwant %s", title, got.text, want);
	REQUIRE_OK(tw_counts_new(&counts) || tw_counts_add(counts, capture, NULL));
	for (size_t i = 0; (part = tw_counts_binary(counts, i)); i++)
		for (size_t n = 0; n < part->range_count; n++)
			instructions -= part->ranges[n].count * part->ranges[n].instructions;
	REQUIRE(!instructions, "%s: the counts differ from the elements", title);
	tw_counts_free(counts);
	tw_elements_free(elements);
	tw_capture_free(capture);
}

static struct tw_capture *capture_of(const struct row *row, const char *name)
{
	struct path_encoder path;
	struct perf_file file = small_kernel_start(row->trcconfigr, &path);

	build_small_kernel(row->kernel, row->near, row->far);
	if (row->command)
		run_in_scratch("%s", row->command);
	encode(&path, row->trace);
	return small_kernel_open(&file, &path, name);
}

#define CALLEES ".globl f, g; f: ret; g: nop; ret"
#define CALLS_OUT(title, want, command)                                      \
	{                                                                    \
		title, CALLEES, "n0 EE n4", want, "bl g; ret", NULL, command \
	}

TEST(follows_calls_out_of_modules)
{
	static const struct row rows[] = {
		CALLS_OUT("into vmlinux", "n0+1, k4+2", NULL),
		CALLS_OUT("xz", "n0+1, k4+2", "xz root/near.ko"),
		CALLS_OUT("zstd", "n0+1, k4+2", "zstd -q --rm root/near.ko"),
		CALLS_OUT("gzip", "n0+1, k4+2", "gzip root/near.ko"),
		CALLS_OUT("cut xz", "no_image", "xz root/near.ko; truncate -s -30 root/*.xz"),
		CALLS_OUT("cut zstd", "no_image",
			  "zstd -q --rm root/near.ko; truncate -s -30 root/*.zst"),
		CALLS_OUT("cut gzip", "no_image", "gzip root/near.ko; truncate -s -30 root/*.gz"),
		CALLS_OUT("no vmlinux", "n0+1, no_image", "rm root/vmlinux"),
		{ "other sections, but not those that are freed", "nop", "n0 EE n4 EE",
		  "n0+1, n10+2, n4+1, no_image",
		  "bl 1f; bl 2f; .section .init.text, \"ax\"; 2: ret; .section .text.unlikely, \"ax\"; .balign 16; 1: nop; ret" },
		{ "an empty .text", CALLEES, "n0 EE n4", "n0+1, k0+1",
		  ".section .text.f, \"ax\"; bl f" },
		/* The entries are in the order of the symbols, and a target has one. */
		{ "the PLT", CALLEES, "f0 EE k4 E f4 EE k0 E f8 EE k4",
		  "f0+1, f4c+3, k4+2, f4+1, f40+3, k0+1, f8+1, f4c+3", NULL,
		  ".globl f, g; bl g; bl f; bl g; adrp x0, a" },
		{ "another module, by the PLT", "nop", "f0 EE n4 E f4", "f0+1, f40+3, n4+1",
		  ".globl h; nop; h: ret", "bl h" },
		{ "what is exported comes first", ".globl h; h: ret", "f0 EE n4 E f4",
		  "f0+1, f40+3, n4+1", ".globl h; nop; h: ret; .data; __ksymtab_h: .word 0",
		  "bl h" },
		{ "a global that is not exported",
		  ".globl f, g; f: ret; g: ret; .data; __ksymtab_f: .word 0", "n0 EE n4",
		  "n0+1, no_image", "bl g" },
		{ "no PLT", CALLEES, "f0 EE f4", "f0+1, k4+2", NULL, "bl g",
		  "llvm-objcopy-19 -R .plt root/far.ko" },
		{ "a static key of vmlinux", "key a, 1f; ret; 1: ret", "k0 EE n0 EE k0",
		  "k0+1, k8+1, n0+1, n8+1", "key a, 1f; b 2f; 1: ret; 2: ret" },
		{ "a module's own sites", "nop", "n0 EE k0", "n0+4, n14+1",
		  "fentry; cap 3, 1f; alt 4, nop, \"b 2f\"; 1: b .; 2: ret" },
	};

	FOR_ROWS(row, rows)
		expect(row->title, capture_of(row, "folder/data"), row->want);
}

TEST(the_trace_decides_the_forms)
{
	static const struct row rows[] = {
		{ "a key that is off", "key a, 1f; ret; 1: ret", "k0 E k0", "k0+2" },
		{ "a key that is on", "key a, 1f; ret; 1: ret", "k0 EE k0", "k0+1, k8+1" },
		{ "one site tells of another, which is inverted",
		  "key a, 1f; ret; 1: ret; key a, 2f, 1; b 3f; 2: ret; 3: ret", "kc EE k0 EE k0",
		  "kc+2, k18+1, k0+1, k8+1" },
		{ "nothing tells", "nop; key a, 1f; b 2f; 1: ret; 2: ret", "k0 EE kc E k0",
		  "k0+1, ambiguous, kc+1" },
		{ "both forms meet again", "key a, 1f; cbz x0, 1f; ret; 1: nop; ret", "k0 EE k0",
		  "ambiguous, kc+2" },
		{ "an interrupt tells", "key a, 1f; b 2f; 1: ret; 2: ret", "k0 !k4 k0 EE k0",
		  "k0+1, k0+2, kc+1" },
		{ "a key that changes", "nop; key a, 1f; ret; 1: ret", "k0 E k0 EE k0",
		  "k0+1, ambiguous, k0+1, ambiguous" },
		{ "what followed from it is taken back",
		  "key a, 1f; ret; 1: ret; key a, 2f; 2: key b, 3f; 3: ret",
		  "k0 E kc EE k0 EE k10 E k0", "ambiguous, ambiguous, ambiguous, k10+2" },
		{ "an alternative", "alt 5, nop, \"cbz x0, 1f\"; ret; 1: nop; ret",
		  "k0 NE k0 EE k0", "k0+1, k4+1, k0+1, k8+2" },
		{ "one that takes a waypoint away", "alt 5, isb, nop; ret", "k0 E k0", "k0+2" },
		{ "a callback", "cap 5, 1f; ret; 1: ret", "k0 E k0", "k0+2" },
		{ "ftrace is off", "fentry; ret", "k0 E k0", "k0+3" },
		{ "ftrace is on", "fentry; ret; ret x9", "k0 EE kc E k8 E k0",
		  "k0+1, ambiguous, kc+1, k8+1" },
		{ "an interrupt is not ftrace", "fentry; ret; eret", "k0 !k8 kc E k8 E k0",
		  "k0+2, kc+1, k8+1" },
		{ "a return stack", "bl 1f; cbz x0, 2f; ret; 1: key a, 2f; ret; 2: ret",
		  "k0 EEENE k0", "k0+1, kc+1, k14+1, k4+1, k8+1", .trcconfigr = TRCCONFIGR_RS },
		{ "it hides the return from ftrace", "fentry; cbz x0, .; b .", "k0 ENN",
		  "k0+1, ambiguous", .trcconfigr = TRCCONFIGR_RS },
	};

	FOR_ROWS(row, rows)
		expect(row->title, capture_of(row, "folder/data"), row->want);
}

/* Without the files, only packets make the lists. Ranges are at the addresses of their files. */
static void expect_of_lists(const struct row *row, bool has_files)
{
	struct tw_capture *capture =
		small_kernel_as_lists(capture_of(row, "folder/data"), has_files);
	const struct tw_binary_counts *part;
	const struct tw_loss *loss;
	struct tw_counts *counts;
	struct words got = { "" };

	REQUIRE_OK(tw_counts_new(&counts) || tw_counts_add(counts, capture, NULL));
	for (size_t i = 0; (part = tw_counts_binary(counts, i)); i++)
		for (size_t n = 0; n < part->range_count; n++)
			words_add(&got, "%x+%u", (uint16_t)part->ranges[n].start,
				  part->ranges[n].instructions);
	for (size_t i = 0; (loss = tw_losses_get(tw_counts_losses(counts), i)); i++)
		words_add(&got, "%s", tw_loss_name(loss->reason));
	REQUIRE(!strcmp(got.text, row->want), "%s:\n got %s\nwant %s", row->title, got.text,
		row->want);
	tw_counts_free(counts);
	tw_capture_free(capture);
}

TEST(lists_of_packets_stop_at_sites)
{
	static const struct row rows[] = {
		{ "a key", "nop; key a, 1f; b 2f; 1: ret; 2: ret", "k0 EE k0", "0+1, ambiguous" },
		{ "a callback", "cap 5, 1f; ret; 1: ret", "k0 E k0", "ambiguous" },
		{ "straight forms", "alt 5, nop, \"mov x0, x1\"; ret", "k0 E k0", "0+2" },
		{ "an interrupt tells", "cap 5, 1f; nop; 1: ret", "k0 !k8 k0", "0+2" },
		{ "ftrace is off", "fentry; ret", "k0 E k0", "0+3" },
		{ "ftrace is on", "fentry; ret; ret x9", "k0 EE kc E k8 E k0",
		  "0+1, 8+1, c+1, ambiguous" },
		{ "a module", "nop", "n0 EE k0", "0+1, ambiguous",
		  "nop; key a, 1f; b 2f; 1: ret; 2: ret" },
	};

	FOR_ROWS(row, rows)
		expect_of_lists(row, false);
}

TEST(lists_made_with_the_files_keep_the_forms)
{
	static const struct row rows[] = {
		{ "a key that is off", "key a, 1f; ret; 1: ret", "k0 E k0", "0+2" },
		{ "a key that is on", "nop; key a, 1f; ret; 1: ret", "k0 EE k0", "0+2, c+1" },
		{ "a callback", "cap 5, 1f; ret; 1: ret", "k0 E k0", "0+2" },
		{ "a module", "nop", "n0 EE k0", "0+1, 8+1", "key a, 1f; ret; 1: ret" },
	};

	FOR_ROWS(row, rows)
		expect_of_lists(row, true);
}

TEST(kcore_leaves_nothing_open_and_names_stay)
{
	static const struct row row = {
		"kcore",
		"key a, 1f; b 2f; 1: ret; 2: ret",
		"k0 EE n0 EE k0",
		"k0+1, k8+1, n0+1, n8+1",
		"named: key b, 1f; b 2f; 1: ret; 2: ret",
		NULL,
		"mkdir -p folder/kcore_dir; cp live folder/kcore_dir/kcore"
	};
	struct tw_capture *capture;

	build_elf(
		"live", "aarch64-linux-gnu",
		"-e 0 -Ttext=0xffffa00020000000 --section-start=.module=0xffffa0001f000000",
		"b 1f; b 2f; 1: ret; 2: ret; .section .module, \"ax\"; b 1f; b 2f; 1: ret; 2: ret");
	capture = capture_of(&row, "folder");

	struct code code = spaces_find(capture->spaces, &(struct view){ 0 }, MEMORY_ANY, NEAR_RAN);
	const struct tw_symbol *symbol = tw_binary_symbol(code.binary, 0);

	assert_string_equal(symbol ? symbol->name : "", "named");
	expect(row.title, capture, row.want);
}

TEST(kcore_has_code_that_a_module_lacks)
{
	static const struct row row = {
		"a stub",
		"nop",
		"n0 EE k0",
		"n0+1, n100+1",
		"fentry",
		NULL,
		"mkdir -p folder/kcore_dir; cp live folder/kcore_dir/kcore"
	};

	build_elf("live", "aarch64-linux-gnu", "-e 0 -Ttext=0xffffa0001f000000",
		  "bl 1f; .org 0x100; 1: ret");
	expect(row.title, capture_of(&row, "folder"), row.want);
}

TEST(a_module_ends_where_the_next_begins)
{
	struct path_encoder path;
	struct perf_file file = small_kernel_start(0, &path);

	build_small_kernel("nop", "ret", NULL);
	perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ "[below]", NEAR_RAN - 0x1000, 0x4000 });
	encode(&path, "n0 E k0");
	expect("its data lies elsewhere", small_kernel_open(&file, &path, "folder/data"), "n0+1");
}

TEST(code_that_erratum_843419_can_move_is_lost)
{
	static const char later[] = "bl 1f; ret; .section .text.unlikely, \"ax\"; 1: nop; ret";
	static const struct {
		const char *midr;
		struct row row;
	} rows[] = {
		{ "410fd083", { "Cortex-A72", "nop", "n0 EE n4 E", "n0+1, n8+2, n4+1", later } },
		{ "410fd034",
		  { "Cortex-A53", "nop", "n0 EE n4 E", "n0+1, no_mapping, n4+1", later } },
		{ "410fd034",
		  { "its PLT", CALLEES, "f0 EE k4 E", "f0+1, no_mapping, k4+2", NULL, "bl g" } },
	};

	FOR_ROWS(row, rows) {
		struct tw_capture *capture;

		tw_capture_free(capture_of(&row->row, "folder/data"));
		run_in_scratch("LC_ALL=C sed -i s/410fd0c0/%s/ folder/data", row->midr);
		REQUIRE_OK(tw_capture_open(scratch_path("folder/data"),
					   TW_OPTS(tw_open_opts, .sysroot = scratch_path("root")),
					   &capture, NULL));
		expect(row->row.title, capture, row->row.want);
	}
}

static void write_poke(struct perf_file *file, uint32_t offset, uint32_t from, uint32_t to,
		       uint64_t time)
{
	perf_write_record(file->writer, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL,
			  (uint32_t[]){ (uint32_t)KERNEL_RAN + offset, KERNEL_RAN >> 32,
					4 << 16 | 4, from, to },
			  5 * sizeof(uint32_t), STAMP(7, 0, time));
}

TEST(pokes_take_effect_at_their_time)
{
	static const struct {
		const char *trace, *want;
	} rows[] = {
		{ "k0 @10 EE k0 @20 @110 EE k0 @120 @210 EE k0",
		  "k0+3, k10+1, k0+2, kc+1, k0+3, k10+1" },
		{ "k0 @10 EE k0 @210", "k0+1, ambiguous" },
	};
	const uint32_t nop = 0xd503201f, jump = 0x14000002;

	build_small_kernel("nop; key a, 1f; b 2f; 1: ret; 2: ret", NULL, NULL);
	FOR_ROWS(row, rows) {
		struct path_encoder path;
		struct perf_file file = small_kernel_start(0, &path);

		write_poke(&file, 4, nop, jump, 100);
		write_poke(&file, 4, jump, nop, 200);
		encode(&path, row->trace);
		expect(row->trace, small_kernel_open(&file, &path, "folder/data"), row->want);
	}
}

/* Otherwise a decoder would index the rest of the kernel anew after each. */
TEST(pokes_leave_the_code_between_them_whole)
{
	const uint32_t nop = 0xd503201f, count = 8, distance = 16;
	struct path_encoder path;
	struct perf_file file = small_kernel_start(0, &path);

	build_small_kernel(".rept 64; nop; .endr", NULL, NULL);
	for (uint32_t i = 0; i < count; i++)
		write_poke(&file, distance * i, nop, nop, 100 + i);
	encode(&path, "k0 E k0");

	struct tw_capture *capture = small_kernel_open(&file, &path, "folder/data");

	for (uint64_t time = 99; time < 100 + count; time++) {
		const struct view view =
			spaces_view(capture->spaces, TID_UNKNOWN, (struct time_span){ time, time },
				    &(uint64_t){ 0 });

		assert_int_equal(
			spaces_find(capture->spaces, &view, MEMORY_ANY, KERNEL_RAN + 200).start,
			KERNEL_RAN + 116);
	}
	tw_capture_free(capture);
}

RUN_TESTS(cmocka_unit_test(follows_calls_out_of_modules),
	  cmocka_unit_test(the_trace_decides_the_forms),
	  cmocka_unit_test(lists_of_packets_stop_at_sites),
	  cmocka_unit_test(lists_made_with_the_files_keep_the_forms),
	  cmocka_unit_test(kcore_leaves_nothing_open_and_names_stay),
	  cmocka_unit_test(kcore_has_code_that_a_module_lacks),
	  cmocka_unit_test(a_module_ends_where_the_next_begins),
	  cmocka_unit_test(code_that_erratum_843419_can_move_is_lost),
	  cmocka_unit_test(pokes_take_effect_at_their_time),
	  cmocka_unit_test(pokes_leave_the_code_between_them_whole))
