/* BPF programs and trampolines, which come and go while the kernel runs. */
#include "formats/write/perf/writer_state.h"
#include "tests/support/names.h"

#include <linux/bpf.h>

#define BPF 0xffff800008000000

static void write_ksymbol(struct perf_file *file, uint64_t time, uint64_t address, const char *name,
			  bool ends)
{
	struct bytes *body = perf_begin_record(file->writer, PERF_RECORD_KSYMBOL, 0);

	put64(body, address);
	put32(body, 8);
	put16(body, PERF_RECORD_KSYMBOL_TYPE_BPF);
	put16(body, ends);
	put_text(body, name);
	perf_end_record(file->writer, STAMP(7, 0, time));
}

/* Program 5 has two functions. */
static void write_program(struct perf_file *file, uint64_t time)
{
	static const struct {
		uint8_t code[16];
		uint64_t addresses[2];
		uint32_t sizes[2];
	} data = { "mainmainsub-sub-", { BPF, BPF + 0x40 }, { 8, 8 } };
	static const struct bpf_prog_info info = { .id = 5,
						   .jited_prog_len = sizeof(data.code),
						   .nr_jited_ksyms = 2,
						   .nr_jited_func_lens = 2,
						   .jited_ksyms = 16,
						   .jited_func_lens = 32 };
	struct bytes *feature = &file->writer->features[PERF_FEATURE_BPF_PROG_INFO];

	write_ksymbol(file, time, BPF, "new", false);
	write_ksymbol(file, time, BPF + 0x40, "sub", false);
	perf_write_record(file->writer, PERF_RECORD_BPF_EVENT, 0, "\1\0\0\0\5\0\0\0the tag", 16,
			  STAMP(7, 0, time));
	put32(feature, 1);
	put32(feature, sizeof(info));
	put32(feature, sizeof(data));
	put64(feature, 0x1f9);
	bytes_put(feature, &info, sizeof(info));
	bytes_put(feature, &data, sizeof(data));
}

static struct perf_file record(void)
{
	struct perf_file file = spe_file_start("perf.data", 0, 0);

	perf_write_comm(file.writer, STAMP(7, 0, 1), "app", true);
	write_ksymbol(&file, 10, BPF, "old", false);
	write_ksymbol(&file, 20, BPF, "old", true);
	write_program(&file, 30);
	spe_file_add_loads(&file, STAMP(7, 0, 35), (uint64_t[]){ BPF, BPF + 4, BPF + 0x44, 0 });
	write_ksymbol(&file, 40, BPF, "new", true);
	return file;
}

TEST(each_holds_for_its_time)
{
	static const struct {
		struct time_span span;
		uint64_t address;
		const char *name;
		const char *code;
	} rows[] = {
		{ { 15, 15 }, BPF, "old" },
		{ { 25, 25 }, BPF, "unmapped" },
		{ { 35, 35 }, BPF, "new", "mainmain" },
		{ { 35, 35 }, BPF + 8, "unmapped" },
		{ { 45, 45 }, BPF, "unmapped" },
		{ { 45, 45 }, BPF + 0x40, "sub", "sub-sub-" },
		/* Only one was there during these. */
		{ { 5, 25 }, BPF, "old" },
		{ { 25, 45 }, BPF, "new", "mainmain" },
		{ { 15, 45 }, BPF, "ambiguous" },
	};
	struct perf_file file = record();
	struct tw_capture *capture = perf_file_open(&file, NULL);

	FOR_ROWS(row, rows) {
		struct view view = spaces_view(capture->spaces, 7, row->span, &(uint64_t){ 0 });
		struct code code = spaces_find(capture->spaces, &view, MEMORY_ANY, row->address);
		const char *lack = code.is_ambiguous ? "ambiguous" : "unmapped";

		assert_string_equal(code.binary ? tw_binary_path(code.binary) : lack, row->name);
		if (row->code)
			assert_memory_equal(code.bytes, row->code, 8);
		else
			assert_null(code.bytes);
	}
	tw_capture_free(capture);
}

TEST(the_report_names_them)
{
	struct perf_file file = record();

	perf_file_finish(&file);
	assert_string_equal(
		words_from_command("tracewalk report perf.data --strict" FUNCTION_COUNTS).text,
		"new=2, sub=1");
}

RUN_TESTS(cmocka_unit_test(each_holds_for_its_time), cmocka_unit_test(the_report_names_them))
