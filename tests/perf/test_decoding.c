/* From perf.data to elements and counts: each piece of trace must meet the code that ran. */
#include "record/encoder/frames.h"
#include "record/encoder/packets.h"
#include "tests/support/encoding.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <tracewalk/tracewalk.h>

#define RAW    PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define AT     0x400000
#define KERNEL 0xffff800012345000
#define MODULE 0xffff800000200000

/* Each is a loop at 0x1000, so the length of a range tells them apart too. */
static const struct {
	const char *name;
	const char *flags;
	const char *source;
} programs[] = {
	{ "root/three", "-Ttext=0x1000 --build-id=0x33333333", "1: nop; nop; b 1b" },
	{ "root/two", "-Ttext=0x1000 --build-id=0x22222222", "1: nop; b 1b" },
	{ "jitted", "-N -Ttext=0x1000", "1: nop; b 1b" },
	{ "root/caller", "-Ttext=0x1000", "1: blr x0; b 1b" },
	{ "cache/.build-id/44/444444/vdso", "-Ttext=0x1000 --build-id=0x44444444", "ret" },
	{ "root/boot/vmlinux", "-Ttext=0xffff800000001000",
	  "_text: nop; _stext: nop; nop; b _stext" },
	{ "root/lib/m.ko", NULL, "1: nop; nop; nop; b 1b" },
	/* The kernel as it ran, with a NOP patched into a branch. */
	{ "live", "-Ttext=0xffff800012345000", "nop; 1: nop; b 1b; nop" },
};

static struct perf_file file;
static struct encoder encoder;
static struct formatter formatter;
static uint64_t position; /* in the ring */
static struct tw_capture *capture;

static void build_programs(void)
{
	static bool built;
	char flags[128];

	for (size_t i = 0; !built && i < ARRAY_SIZE(programs); i++) {
		snprintf(flags, sizeof(flags), "-e 0 -z max-page-size=4096 %s",
			 programs[i].flags ? programs[i].flags : "");
		build_elf(programs[i].name, "aarch64-linux-gnu", programs[i].flags ? flags : NULL,
			  programs[i].source);
	}
	built = true;
}

/* The encoder takes the last unit's configuration. */
static void start_with(const char *name, uint64_t trailer, const struct unit *units, size_t count)
{
	build_programs();
	file = perf_file_start(name, trailer);
	perf_write_units(file.writer, units, count);
	encoder = (struct encoder){ .config = etm_config_of(&units[count - 1].info) };
	position = 0;
}

static void start(enum tw_protocol protocol, uint32_t trcconfigr)
{
	struct unit units[] = { usual_unit(protocol, 0, trcconfigr),
				usual_unit(protocol, 1, trcconfigr) };

	start_with("perf.data", FULL_TRAILER, units, ARRAY_SIZE(units));
}

static void map(int32_t pid, uint64_t time, const char *path, uint64_t address)
{
	perf_write_map(file.writer, STAMP(pid, 0, time),
		       &(struct perf_map){ path, address, 0x1000, 0x1000 });
}

static void map_kernel(const char *name, uint64_t address, uint64_t offset)
{
	perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ name, address, 0x1000, offset });
}

static void sync_trace(void)
{
	encode_async(&encoder);
	encode_trace_info(&encoder, (struct trace_info){ 0 });
	encode_header(&encoder, ETM_TRACE_ON);
}

static void run_in(struct tw_context context, uint64_t address, const char *atoms)
{
	context.security = TW_NON_SECURE;
	context.aarch64 = true;
	encode_address_with_context(&encoder, (struct code_address){ address }, &context);
	encode_atoms(&encoder, atoms);
	encode_flush(&encoder);
}

static void run_as(int32_t tid, uint64_t address, const char *atoms)
{
	run_in((struct tw_context){ .context_id = tid, .has_context_id = true }, address, atoms);
}

static void run_kernel(uint8_t level, uint64_t address)
{
	run_in((struct tw_context){ .exception_level = level }, address, "E");
}

static void frame(uint8_t trace_id)
{
	formatter_put(&formatter, trace_id, encoder.out.items, encoder.out.count);
	ARRAY_FREE(&encoder.out);
}

static void send(struct bytes *trace, int32_t ring_cpu, const struct perf_stamp *stamp,
		 uint64_t flags)
{
	perf_write_aux(file.writer, stamp, position, trace->count, flags);
	perf_write_payload(file.writer,
			   &(struct perf_payload){ .cpu = ring_cpu,
						   .tid = ring_cpu < 0 ? stamp->tid : -1,
						   .position = position,
						   .bytes = trace->items,
						   .size = trace->count });
	position += trace->count;
	ARRAY_FREE(trace);
}

static void send_raw(int32_t tid, uint64_t time)
{
	send(&encoder.out, 0, STAMP(tid, 0, time), RAW);
}

static void send_frames(int32_t cpu, uint64_t time)
{
	formatter_flush(&formatter);
	send(&formatter.out, cpu, STAMP(7, cpu, time), 0);
	formatter = (struct formatter){ 0 };
}

static void loop_once(int32_t tid, uint64_t time)
{
	sync_trace();
	run_as(tid, AT, "E");
	send_raw(tid, time);
}

static void open_path(const char *path)
{
	perf_file_finish(&file);
	REQUIRE_OK(tw_capture_open(path,
				   TW_OPTS(tw_open_opts, .sysroot = scratch_path("root"),
					   .build_id_cache = scratch_path("cache")),
				   &capture, NULL));
}

static uint64_t counted_instructions(struct tw_counts *counts)
{
	const struct tw_binary_counts *binary;
	uint64_t total = 0;

	REQUIRE_OK(tw_counts_add(counts, capture, NULL));
	for (size_t i = 0; (binary = tw_counts_binary(counts, i)); i++)
		for (size_t n = 0; n < binary->range_count; n++)
			total += binary->ranges[n].count * binary->ranges[n].instructions;
	return total;
}

/* want lists ranges as "cpu/tid path start+instructions", and gaps. The counts must agree. */
static void expect_elements(const char *want)
{
	const struct tw_element *element;
	struct tw_elements *elements;
	struct tw_counts *counts;
	struct words got = { "" };
	uint64_t instructions = 0;

	REQUIRE_OK(tw_elements_new(capture, NULL, &elements));
	while (tw_elements_next(elements, &element) == TW_OK) {
		const struct tw_range *range = &element->range;
		const struct tw_gap *gap = &element->gap;

		if (element->kind == TW_ELEMENT_GAP)
			words_add(&got, "%s%s", tw_loss_name(gap->reason),
				  gap->binary ? tw_binary_path(gap->binary) : "");
		if (element->kind != TW_ELEMENT_RANGE)
			continue;
		words_add(&got, "%d/%d %s %zx+%u", element->unit->cpu, element->tid,
			  tw_binary_path(range->binary), (size_t)range->binary_start,
			  range->instructions);
		instructions += range->instructions;
	}
	assert_string_equal(got.text, want);
	REQUIRE_OK(tw_counts_new(&counts));
	assert_int_equal(counted_instructions(counts), instructions);
	tw_counts_free(counts);
	tw_elements_free(elements);
	tw_capture_free(capture);
}

static void expect(const char *want)
{
	open_path(file.path);
	expect_elements(want);
}

TEST(two_processes_at_one_address)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	map(8, 1, "/two", AT);
	sync_trace();
	run_as(7, AT, "E");
	run_as(8, AT, "E");
	run_as(7, AT, "E");
	send_raw(7, 9);
	expect("0/7 /three 1000+3, 0/8 /two 1000+2, 0/7 /three 1000+3");
}

TEST(two_mappings_at_one_address)
{
	/* With no time in the records, as perf record --per-thread has it, their order tells. */
	static const uint64_t trailers[] = { FULL_TRAILER, PERF_SAMPLE_TID | PERF_SAMPLE_ID };
	struct unit unit = usual_unit(TW_PROTOCOL_ETE, 0, TRCCONFIGR_CID);

	FOR_ROWS(trailer, trailers) {
		start_with("perf.data", *trailer, &unit, 1);
		map(7, 10, "/three", AT);
		loop_once(7, 20);
		map(7, 30, "/two", AT);
		loop_once(7, 40);
		expect("0/7 /three 1000+3, 0/7 /two 1000+2");
	}
}

TEST(with_no_aux_records_the_order_of_the_file_tells)
{
	static const char *const paths[] = { "/three", "/two" };

	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	FOR_ROWS(path, paths) {
		map(7, 1 + position, *path, AT);
		sync_trace();
		run_as(7, AT, "E");
		perf_write_payload(file.writer,
				   &(struct perf_payload){ .position = position,
							   .bytes = encoder.out.items,
							   .size = encoder.out.count });
		position += encoder.out.count;
		ARRAY_FREE(&encoder.out);
	}
	expect("0/7 /three 1000+3, 0/7 /two 1000+2");
}

TEST(timestamps_choose_the_mapping_inside_a_run)
{
	struct unit unit = usual_unit(TW_PROTOCOL_ETE, 0, TRCCONFIGR_CID | TRCCONFIGR_TS);

	unit.system_time = true;
	start_with("perf.data", FULL_TRAILER, &unit, 1);
	perf_write_clock(file.writer, &(struct clock){ .shift = 1, .mult = 20, .zero = 1000 });
	map(7, 1010, "/three", AT);
	map(7, 1500, "/two", AT);
	sync_trace();
	encode_timestamp(&encoder, 10);
	run_as(7, AT, "E");
	encode_timestamp(&encoder, 20);
	encode_timestamp(&encoder, 60);
	run_as(7, AT, "E");
	encode_timestamp(&encoder, 70);
	send_raw(7, 2000);
	expect("0/7 /three 1000+3, 0/7 /two 1000+2");
}

TEST(fork_and_exec_count_in_the_order_of_time)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	loop_once(8, 30);
	sync_trace();
	run_as(9, AT, "E");
	send_raw(7, 50);
	loop_once(8, 60);
	perf_write_comm(file.writer, STAMP(8, 1, 40), "other", true);
	perf_write_fork(file.writer, STAMP(8, 1, 20), 7, 7);
	perf_write_fork(file.writer, &(struct perf_stamp){ .pid = 7, .tid = 9, .time = 21 }, 7, 7);
	perf_write_exit(file.writer, STAMP(7, 1, 25), 1, 1);
	map(7, 10, "/three", AT);
	perf_write_comm(file.writer, STAMP(7, 0, 0), "parent", false);
	open_path(file.path);
	assert_string_equal(spaces_thread(capture->spaces, 9, 50)->name, "parent");
	expect_elements("0/8 /three 1000+3, 0/9 /three 1000+3, no_mapping");
}

TEST(execution_crosses_into_the_next_mapping)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	perf_write_map(file.writer, STAMP(7, 0, 1), &(struct perf_map){ "/three", AT, 8, 0x1000 });
	map(7, 2, "/two", AT + 8);
	sync_trace();
	run_as(7, AT, "EE");
	send_raw(7, 9);
	expect("0/7 /three 1000+4, 0/7 /two 1000+2");
}

TEST(an_atom_that_the_code_cannot_give)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	sync_trace();
	run_as(7, AT, "N");
	send_raw(7, 9);
	expect("0/7 /three 1000+3, impossible_atom/three");
}

TEST(calls_into_the_vdso)
{
	static const struct {
		const char *build_id;
		const char *want;
	} rows[] = {
		{ "44444444", "0/7 /caller 1000+1, 0/7 [vdso] 1000+1, 0/7 /caller 1004+1" },
		{ "55555555", "0/7 /caller 1000+1, no_image[vdso], 0/7 /caller 1004+1" },
	};

	FOR_ROWS(row, rows) {
		start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
		map(7, 1, "/caller", AT);
		perf_write_map(file.writer, STAMP(7, 0, 1),
			       &(struct perf_map){ "[vdso]", 0x7000, 0x2000 });
		perf_write_build_id(file.writer, "[vdso]", row->build_id, false);
		sync_trace();
		run_as(7, AT, "E");
		run_as(7, 0x8000, "E");
		run_as(7, AT + 4, "E");
		send_raw(7, 9);
		expect(row->want);
	}
}

TEST(another_build_is_not_used)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	perf_write_map(file.writer, STAMP(7, 0, 1),
		       &(struct perf_map){ "/three", AT, 0x1000, 0x1000, .build_id = "33333334" });
	loop_once(7, 9);
	expect("wrong_build_id/three");
}

TEST(a_run_is_cut_inside_a_packet)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	sync_trace();
	run_as(7, AT, "E");
	bytes_put(&encoder.out, "\x9d\x01\x02", 3); /* a 64-bit address */
	perf_write_aux(file.writer, STAMP(7, 0, 5), 0, encoder.out.count, RAW);
	position = encoder.out.count;
	sync_trace();
	run_as(7, AT + 4, "E");
	perf_write_aux(file.writer, STAMP(7, 0, 6), position, encoder.out.count - position, RAW);
	perf_write_payload(file.writer, &(struct perf_payload){ .bytes = encoder.out.items,
								.size = encoder.out.count });
	ARRAY_FREE(&encoder.out);
	expect("0/7 /three 1000+3, bad_packet, 0/7 /three 1004+2");
}

TEST(code_given_by_address_stands_in_for_what_has_no_file)
{
	const struct tw_code_file code = { .path = scratch_path("jitted"),
					   .address = AT,
					   .has_address = true };
	static const char *const paths[] = { "//anon", "/gone" };

	FOR_ROWS(path, paths) {
		struct words want = { "" };

		start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
		map(7, 1, *path, AT);
		map(8, 1, "/three", AT);
		sync_trace();
		run_as(7, AT + 0x800, "E");
		run_as(7, AT, "E");
		run_as(8, AT, "E");
		send_raw(7, 9);
		capture =
			perf_file_open(&file, TW_OPTS(tw_open_opts, .sysroot = scratch_path("root"),
						      .code_files = &code, .code_file_count = 1));
		words_add(&want, "no_image%s, 0/7 %s 1000+2, 0/8 /three 1000+3", *path, code.path);
		expect_elements(want.text);
	}
}

TEST(a_kernel_that_leaves_the_context_id_at_zero)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	sync_trace();
	run_as(0, AT, "E");
	send_raw(7, 9);
	expect("0/7 /three 1000+3");
}

TEST(half_a_packet_before_missing_trace_is_no_damage)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	sync_trace();
	run_as(7, AT, "E");
	do
		bytes_put(&encoder.out, "\x70", 1);
	while (encoder.out.count % 8 != 7);
	bytes_put(&encoder.out, "\x9d", 1);
	perf_write_aux(file.writer, STAMP(7, 0, 5), 0, encoder.out.count + 100, RAW);
	perf_write_payload(file.writer, &(struct perf_payload){ .bytes = encoder.out.items,
								.size = encoder.out.count });
	ARRAY_FREE(&encoder.out);
	expect("0/7 /three 1000+3");
}

TEST(a_barrier_is_a_gap)
{
	start(TW_PROTOCOL_ETM4, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	sync_trace();
	run_as(7, AT, "E");
	frame(0x10);
	formatter_barrier(&formatter);
	encode_atoms(&encoder, "EEE");
	sync_trace();
	run_as(7, AT + 4, "E");
	frame(0x10);
	send_frames(0, 9);
	expect("0/7 /three 1000+3, framing, unsynced, 0/7 /three 1004+2");
}

TEST(ignore_bytes_before_a_sync_are_no_loss)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID);
	map(7, 1, "/three", AT);
	for (int i = 0; i < 256; i++)
		encode_header(&encoder, ETM_IGNORE);
	loop_once(7, 9);
	expect("0/7 /three 1000+3");
}

TEST(raw_trace_of_a_thread_uses_its_cpus_registers)
{
	struct unit units[] = { usual_unit(TW_PROTOCOL_ETE, 0, 0),
				usual_unit(TW_PROTOCOL_ETE, 1, 0) };

	units[0].info.registers.trcidr8 = 32; /* here, atoms would wait for a commit */
	start_with("perf.data", FULL_TRAILER, units, ARRAY_SIZE(units));
	map(7, 1, "/three", AT);
	sync_trace();
	run_in((struct tw_context){ 0 }, AT, "E");
	send(&encoder.out, -1, STAMP(7, 1, 9), RAW);
	expect("1/7 /three 1000+3");
}

TEST(the_kernels_trace_ids_win_sink_by_sink)
{
	static const int32_t rings[] = { 1, 127 };
	struct unit units[128];

	for (int cpu = 0; cpu < 128; cpu++)
		units[cpu] = usual_unit(TW_PROTOCOL_ETM4, cpu, TRCCONFIGR_CID);
	start_with("perf.data", FULL_TRAILER, units, ARRAY_SIZE(units));
	map(7, 1, "/two", AT);
	FOR_ROWS(ring, rings) {
		position = 0;
		sync_trace();
		run_as(7, AT, "E");
		frame(0x10);
		send_frames(*ring, 10 + *ring);
	}
	for (int cpu = 0; cpu < 128; cpu++)
		perf_write_hw_id(file.writer, STAMP(7, cpu, 1),
				 1ULL << 56 | (500 + cpu / 64) << 8 | (1 + cpu % 64));
	expect("15/7 /two 1000+2, 79/7 /two 1000+2");
}

TEST(several_trace_ids_with_timestamps_of_zero)
{
	start(TW_PROTOCOL_ETM4, TRCCONFIGR_CID | TRCCONFIGR_TS);
	map(7, 1, "/three", AT);
	map(8, 1, "/two", AT);
	for (int cpu = 0; cpu < 2; cpu++) {
		sync_trace();
		encode_timestamp(&encoder, 0);
		run_as(7 + cpu, AT, "E");
		frame(0x10 + 2 * cpu);
	}
	send_frames(1, 9);
	expect("0/7 /three 1000+3, 1/8 /two 1000+2");
}

TEST(a_kernel_at_el2_is_not_its_guests)
{
	start(TW_PROTOCOL_ETE, TRCCONFIGR_CID | TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT);
	map(7, 1, "/three", AT);
	map(8, 1, "/two", AT);
	map_kernel("[kernel.kallsyms]_text", KERNEL, KERNEL);
	sync_trace();
	run_in(
		(struct tw_context){
			.context_id = 7, .vmid = 8, .has_context_id = true, .has_vmid = true },
		AT, "E");
	run_kernel(2, KERNEL);
	run_kernel(1, KERNEL);
	send_raw(7, 9);
	expect("0/8 /two 1000+2, 0/8 [kernel.kallsyms] ffff800000001000+4, no_mapping");
}

TEST(undoes_kaslr_and_follows_modules)
{
	static const struct {
		const char *name;
		uint64_t offset;
	} rows[] = {
		{ "[kernel.kallsyms]_text", KERNEL },
		{ "[kernel.kallsyms]_stext", KERNEL + 4 },
		{ "[kernel.kallsyms]", 0 }, /* simpleperf */
	};

	FOR_ROWS(row, rows) {
		start(TW_PROTOCOL_ETE, 0);
		map_kernel(row->name, KERNEL, row->offset);
		map_kernel("/lib/m.ko", MODULE, 0);
		sync_trace();
		run_kernel(1, KERNEL + 4);
		encode_header(&encoder, ETM_TRACE_ON);
		run_kernel(1, MODULE + 4);
		send_raw(7, 9);
		expect("0/7 [kernel.kallsyms] ffff800000001004+3, 0/7 /lib/m.ko 4+3");
	}
}

TEST(the_kernel_has_code_before_its_map)
{
	start(TW_PROTOCOL_ETE, 0);
	map_kernel("[kernel.kallsyms]_stext", KERNEL + 4, KERNEL + 4);
	sync_trace();
	run_kernel(1, KERNEL);
	send_raw(7, 9);
	expect("0/7 [kernel.kallsyms] ffff800000001000+4");
}

TEST(kcore_has_the_code_that_ran)
{
	struct unit unit = usual_unit(TW_PROTOCOL_ETE, 0, 0);

	start_with("folder/data", FULL_TRAILER, &unit, 1);
	run_in_scratch("mkdir folder/kcore_dir; cp live folder/kcore_dir/kcore");
	map_kernel("[kernel.kallsyms]_text", KERNEL, KERNEL);
	sync_trace();
	run_kernel(1, KERNEL + 4);
	send_raw(7, 9);
	open_path(scratch_path("folder"));

	struct code code =
		spaces_find(capture->spaces, &(struct view){ 0 }, MEMORY_ANY, KERNEL + 4);
	const struct tw_symbol *symbol = tw_binary_symbol(code.binary, 0xffff800000001004);

	assert_string_equal(symbol ? symbol->name : "", "_stext");
	expect_elements("0/7 [kernel.kallsyms] ffff800000001004+2");
}

TEST(linux_perf_reads_the_writers_files)
{
	struct unit unit = usual_unit(TW_PROTOCOL_ETM4, 0, TRCCONFIGR_CID);
	/* Past any real ID: perf seeks the files of a live process in its mount namespace. */
	const int32_t pid = 5000006;
	const int32_t tid = 5000007;

	/* perf 6.1 matches AUX records to a thread's ring only if they name no CPU. */
	start_with("perf.data", FULL_TRAILER & ~PERF_SAMPLE_CPU, &unit, 1);
	perf_write_clock(file.writer, &(struct clock){ .shift = 1, .mult = 2 });
	perf_write_comm(file.writer, STAMP(pid, 0, 1), "app", true);
	map(pid, 2, "/three", AT);
	perf_write_fork(file.writer, STAMP(tid, 0, 3), pid, pid);
	perf_write_build_id(file.writer, "/three", "33333333", false);
	perf_write_itrace_start(file.writer, STAMP(tid, 0, 4));
	sync_trace();
	run_as(tid, AT, "EEE");
	frame(0x10);
	formatter_flush(&formatter);
	send(&formatter.out, -1, STAMP(tid, 0, 9), 0);
	perf_write_round(file.writer);
	perf_write_exit(file.writer, STAMP(tid, 0, 10), pid, pid);
	expect("0/5000007 /three 1000+3, 0/5000007 /three 1000+3, 0/5000007 /three 1000+3");
	run_in_scratch(
		"export HOME=$PWD; perf script --header --symfs root --itrace=i1i "
		"-F comm,tid,ip,dso -i perf.data >out 2>err; test $(grep -c 'CS ETM' err) = 0; "
		"grep -q 'cs_etm = 8' out; "
		"grep -q 'cmdline : tracewalk record' out; "
		"test $(grep -Ec 'app +5000007 +40000[048] .*three' out) = 9; "
		"perf buildid-list -i perf.data 2>err | grep -q '^33333333 */three'");
}

RUN_TESTS(cmocka_unit_test(two_processes_at_one_address),
	  cmocka_unit_test(two_mappings_at_one_address),
	  cmocka_unit_test(with_no_aux_records_the_order_of_the_file_tells),
	  cmocka_unit_test(timestamps_choose_the_mapping_inside_a_run),
	  cmocka_unit_test(fork_and_exec_count_in_the_order_of_time),
	  cmocka_unit_test(execution_crosses_into_the_next_mapping),
	  cmocka_unit_test(an_atom_that_the_code_cannot_give),
	  cmocka_unit_test(calls_into_the_vdso), cmocka_unit_test(another_build_is_not_used),
	  cmocka_unit_test(a_run_is_cut_inside_a_packet),
	  cmocka_unit_test(code_given_by_address_stands_in_for_what_has_no_file),
	  cmocka_unit_test(a_kernel_that_leaves_the_context_id_at_zero),
	  cmocka_unit_test(half_a_packet_before_missing_trace_is_no_damage),
	  cmocka_unit_test(a_barrier_is_a_gap),
	  cmocka_unit_test(ignore_bytes_before_a_sync_are_no_loss),
	  cmocka_unit_test(raw_trace_of_a_thread_uses_its_cpus_registers),
	  cmocka_unit_test(the_kernels_trace_ids_win_sink_by_sink),
	  cmocka_unit_test(several_trace_ids_with_timestamps_of_zero),
	  cmocka_unit_test(a_kernel_at_el2_is_not_its_guests),
	  cmocka_unit_test(undoes_kaslr_and_follows_modules),
	  cmocka_unit_test(the_kernel_has_code_before_its_map),
	  cmocka_unit_test(kcore_has_the_code_that_ran),
	  cmocka_unit_test(linux_perf_reads_the_writers_files))
