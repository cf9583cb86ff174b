/* Whose each SPE record is, and what its branches count. */
#include "tests/support/spe_records.h"
#include "tests/support/toolchain.h"

#include <tracewalk/counts.h>

#define LINK "-e 0 -z max-page-size=4096 -Ttext=0x1000"

enum {
	TEXT = 0x400000,
	NONE = -1,
};

/* The contexts are those of EL1 and EL2. */
static void put(struct bytes *run, uint64_t time, int el1, int el2)
{
	spe_encode_record(run,
			  &(struct tw_spe_record){
				  .fields = TW_SPE_HAS_PC | (time ? TW_SPE_HAS_TIMESTAMP : 0) |
					    (el1 != NONE ? TW_SPE_HAS_CONTEXT_EL1 : 0) |
					    (el2 != NONE ? TW_SPE_HAS_CONTEXT_EL2 : 0),
				  .pc = TEXT + 8,
				  .timestamp = time,
				  .context_el1 = el1,
				  .context_el2 = el2 },
			  0);
}

static void map(struct perf_file *file, int32_t pid, uint64_t time, const char *path)
{
	perf_write_map(file->writer, STAMP(pid, 0, time),
		       &(struct perf_map){ .path = path, .address = TEXT, .length = 4096 });
}

/* Processes 10 and 20 have their programs at one address. */
static struct perf_file start(void)
{
	struct perf_file file = spe_file_start("owners.data", 0, 0);

	perf_write_comm(file.writer, STAMP(10, 0, 1), "ten", true);
	map(&file, 10, 2, "/a");
	perf_write_comm(file.writer, STAMP(20, 0, 3), "twenty", true);
	map(&file, 20, 4, "/b");
	return file;
}

static void switch_in(struct perf_file *file, const struct perf_stamp *stamp)
{
	perf_write_record(file->writer, PERF_RECORD_SWITCH, 0, "", 0, stamp);
}

static void expect_owners(struct perf_file *file, const struct tw_decode_opts *opts,
			  const char *want)
{
	struct tw_capture *capture = perf_file_open(file, NULL);
	const struct tw_spe_record *record;
	struct tw_spe_records *records;
	struct words got = { "" };

	REQUIRE_OK(tw_spe_records_new(capture, opts, &records));
	while (tw_spe_records_next(records, &record) == TW_OK) {
		struct tw_spe_place place = tw_spe_records_locate(records, record->pc);

		assert_false(place.has_code);
		assert_int_equal(place.address, place.binary ? 8 : record->pc);
		words_add(&got, "%d %s%s", record->tid, record->command,
			  place.binary ? tw_binary_path(place.binary) : "?");
	}
	assert_string_equal(got.text, want);
	tw_spe_records_free(records);
	tw_capture_free(capture);
}

TEST(a_context_names_the_thread)
{
	const struct {
		const struct tw_decode_opts *opts;
		const char *want;
	} rows[] = {
		{ NULL, "10 ten/a, 20 twenty/b, 10 ten/a, 10 ten/a, 0 ?" },
		{ TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TID, .tid = 20), "20 twenty/b" },
		{ TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TIME, .time_from = 101,
			  .time_to = 103),
		  "20 twenty/b, 10 ten/a" },
		{ TW_OPTS(tw_decode_opts, .filters = TW_FILTER_CPU, .cpu = 1), "" },
	};

	FOR_ROWS(row, rows) {
		struct perf_file file = start();
		struct bytes run = { 0 };

		put(&run, 100, 10, NONE);
		put(&run, 101, NONE, 20);
		put(&run, 102, 20, 10);
		put(&run, 103, NONE, NONE);
		put(&run, 104, NONE, 0);
		spe_file_add_run(&file, STAMP(20, 0, 200), &(uint64_t){ 0 }, &run, 0);
		expect_owners(&file, row->opts, row->want);
	}
}

TEST(switches_of_its_own_cpu_name_the_thread)
{
	struct perf_file file = start();
	struct bytes run = { 0 };

	switch_in(&file, STAMP(10, 1, 100));
	switch_in(&file, STAMP(20, 0, 105));
	switch_in(&file, STAMP(20, 1, 120));
	switch_in(&file, STAMP(10, 1, 130));
	put(&run, 110, NONE, NONE);
	put(&run, 119, NONE, NONE);
	put(&run, 120, NONE, NONE);
	put(&run, 131, NONE, NONE);
	put(&run, 125, NONE, NONE);
	spe_file_add_run(&file, STAMP(10, 1, 200), &(uint64_t){ 0 }, &run, 0);
	expect_owners(&file, NULL, "10 ten/a, 10 ten/a, 20 twenty/b, 10 ten/a, 20 twenty/b");
}

/* The kernel says only once that a thread has started, and ends a run whenever one leaves. */
TEST(otherwise_the_run_names_the_thread)
{
	static const int32_t tids[] = { 10, 20, 10 };
	struct perf_file file = start();
	struct bytes run = { 0 };
	uint64_t position = 0;

	for (uint64_t i = 0, time = 100; i < ARRAY_SIZE(tids); i++, time += 100) {
		if (i < 2)
			perf_write_itrace_start(file.writer, STAMP(tids[i], 0, time));
		put(&run, time + 10, NONE, NONE);
		put(&run, 0, NONE, NONE);
		spe_file_add_run(&file, STAMP(tids[i], 0, time + 50), &position, &run, 0);
	}
	expect_owners(&file, NULL,
		      "10 ten/a, 10 ten/a, 20 twenty/b, 20 twenty/b, 10 ten/a, 10 ten/a");
}

TEST(a_record_sees_the_mappings_of_its_time)
{
	struct perf_file file = start();
	struct bytes run = { 0 };

	map(&file, 10, 150, "/c");
	map(&file, 10, 300, "/d");
	put(&run, 149, NONE, 10);
	put(&run, 150, NONE, 10);
	put(&run, BIT(50), NONE, 10); /* on another clock */
	spe_file_add_run(&file, STAMP(10, 0, 200), &(uint64_t){ 0 }, &run, 0);
	expect_owners(&file, NULL, "10 ten/a, 10 ten/c, 10 ten?");
}

TEST(a_time_outside_the_run_dates_nothing)
{
	struct perf_file file = start();
	struct bytes run = { 0 };

	perf_write_itrace_start(file.writer, STAMP(10, 0, 100));
	map(&file, 10, 150, "/c");
	put(&run, 99, NONE, 10);
	put(&run, 100, NONE, 10);
	put(&run, 201, NONE, 10);
	spe_file_add_run(&file, STAMP(10, 0, 200), &(uint64_t){ 0 }, &run, 0);
	expect_owners(&file, NULL, "10 ten?, 10 ten/a, 10 ten?");
}

/* With no time in the records, the instruction's class is all that tells two files apart. */
TEST(a_record_goes_to_the_only_file_that_it_fits)
{
	static const struct {
		uint64_t pc;
		enum spe_class op_class;
		const char *want;
	} rows[] = {
		{ TEXT, SPE_CLASS_MEMORY, "/loads" },
		{ TEXT, SPE_CLASS_BRANCH, "/jumps" },
		{ TEXT + 4, SPE_CLASS_OTHER, NULL },
	};
	struct perf_file file = spe_file_start("fit.data", 0, 0);
	const struct tw_spe_record *record;
	struct tw_spe_records *records;
	struct bytes run = { 0 };

	build_elf("root/loads", "aarch64-linux-gnu", LINK, "ldr x0, [x1]; add x0, x0, x0");
	build_elf("root/jumps", "aarch64-linux-gnu", LINK, "1: b 1b; add x0, x0, x0");
	for (uint64_t i = 0; i < 2; i++)
		perf_write_map(file.writer, STAMP(10, 0, 10 + 10 * i),
			       &(struct perf_map){ i ? "/jumps" : "/loads", TEXT, 4096, 0x1000 });
	FOR_ROWS(row, rows)
		spe_encode_record(&run,
				  &(struct tw_spe_record){ .fields = TW_SPE_HAS_PC | TW_SPE_HAS_OP |
								     TW_SPE_HAS_CONTEXT_EL1,
							   .pc = row->pc,
							   .context_el1 = 10,
							   .op_class = row->op_class },
				  0);
	spe_file_add_run(&file, STAMP(10, 0, 200), &(uint64_t){ 0 }, &run, 0);

	struct tw_capture *capture =
		perf_file_open(&file, TW_OPTS(tw_open_opts, .sysroot = scratch_path("root")));

	REQUIRE_OK(tw_spe_records_new(capture, NULL, &records));
	FOR_ROWS(row, rows) {
		REQUIRE_OK(tw_spe_records_next(records, &record));

		struct tw_spe_place place = tw_spe_records_locate(records, record->pc);

		assert_int_equal(place.has_code, row->want != NULL);
		if (row->want)
			assert_string_equal(tw_binary_path(place.binary), row->want);
	}
	tw_spe_records_free(records);
	tw_capture_free(capture);
}

TEST(retired_branches_are_counted)
{
	enum {
		TAKEN = TW_SPE_RETIRED,
		FELL = TW_SPE_RETIRED | TW_SPE_NOT_TAKEN,
	};
	static const struct {
		uint64_t previous_target, pc, target, events;
		enum spe_class op_class;
	} rows[] = {
		{ 0x1000, 0x1010, 0x1040, TAKEN, SPE_CLASS_BRANCH },
		{ 0, 0x1010, 0x1040, TAKEN | TW_SPE_MISPREDICTED, SPE_CLASS_BRANCH },
		{ 0x1000, 0x1010, 0x1014, FELL, SPE_CLASS_BRANCH },
		{ 0x1000, 0x1010, 0x1040, FELL | TW_SPE_MISPREDICTED, SPE_CLASS_BRANCH },
		{ 0x1000, 0x1020, 0x1080, 0, SPE_CLASS_BRANCH },
		{ 0x1000, 0x1024, 0x1028, TW_SPE_NOT_TAKEN, SPE_CLASS_BRANCH },
		{ 0x1000, 0x1008, 0, TAKEN, SPE_CLASS_OTHER },
		{ 0x1060, 0x1050, 0x9000, TAKEN, SPE_CLASS_BRANCH },
		{ 0, 0x9000, 0x1000, TAKEN, SPE_CLASS_BRANCH },
		{ 0, 0x1010, 0x1044, TAKEN, SPE_CLASS_BRANCH },
		{ 0, 0x1014, 0x1040, TAKEN, SPE_CLASS_BRANCH },
	};
	/* b.eq +0x30; br x0 */
	static const uint8_t code[256] = {
		[0x10] = 0x80, 0x01, 0x00, 0x54, [0x50] = 0x00, 0x00, 0x1f, 0xd6
	};
	struct words got = { "" };
	struct bytes run = { 0 };
	struct tw_counts *counts;

	FOR_ROWS(row, rows)
		spe_encode_record(&run,
				  &(struct tw_spe_record){ .fields = TW_SPE_HAS_PC | TW_SPE_HAS_OP |
								     TW_SPE_HAS_EVENTS |
								     TW_SPE_HAS_TARGET |
								     TW_SPE_HAS_PREVIOUS_TARGET,
							   .previous_target = row->previous_target,
							   .pc = row->pc,
							   .target = row->target,
							   .events = row->events,
							   .op_class = row->op_class },
				  0);

	struct tw_capture *capture = spe_capture(run.items, run.count);

	REQUIRE_OK(tw_capture_add_mapping(
		capture, TW_OPTS(tw_mapping_opts, .path = "code", .address = 0x1000,
				 .length = sizeof(code), .offset = 0x200, .code = code)));
	REQUIRE_OK(tw_counts_new(&counts));
	assert_false(tw_counts_sampled(counts));
	REQUIRE_OK(tw_counts_add(counts, capture, NULL));
	REQUIRE_OK(tw_counts_add(counts, capture, NULL));
	assert_true(tw_counts_sampled(counts));

	const struct tw_binary_counts *sum = tw_counts_binary(counts, 0);

	REQUIRE(sum, "nothing was counted");
	for (const struct tw_range_count *range = sum->ranges;
	     range < sum->ranges + sum->range_count; range++)
		words_add(&got, "%x-%x (%u) ran %u fell %u missed %u", (unsigned)range->start,
			  (unsigned)range->last, range->instructions, (unsigned)range->count,
			  (unsigned)range->not_taken, (unsigned)range->mispredicted);
	for (const struct tw_branch_count *edge = sum->branches;
	     edge < sum->branches + sum->branch_count; edge++)
		words_add(&got, "%x>%x taken %u missed %u", (unsigned)edge->from,
			  (unsigned)edge->to, (unsigned)edge->count, (unsigned)edge->mispredicted);
	assert_string_equal(got.text, "200-210 (5) ran 2 fell 0 missed 0, "
				      "210-210 (1) ran 0 fell 4 missed 2, "
				      "210>240 taken 4 missed 2, 250>0 taken 2 missed 0");
	assert_string_equal(words_for_losses(tw_counts_losses(counts)).text,
			    "bad_flow 1, no_mapping 1, impossible_atom 2");
	tw_counts_free(counts);
	tw_capture_free(capture);
	ARRAY_FREE(&run);
}

RUN_TESTS(cmocka_unit_test(a_context_names_the_thread),
	  cmocka_unit_test(switches_of_its_own_cpu_name_the_thread),
	  cmocka_unit_test(otherwise_the_run_names_the_thread),
	  cmocka_unit_test(a_record_sees_the_mappings_of_its_time),
	  cmocka_unit_test(a_time_outside_the_run_dates_nothing),
	  cmocka_unit_test(a_record_goes_to_the_only_file_that_it_fits),
	  cmocka_unit_test(retired_branches_are_counted))
