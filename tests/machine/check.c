/* Holds what is decoded of a whole machine against what it ran. run.sh starts it. */
#include "decoder/etm4/fields.h"
#include "image/binary.h"
#include "tests/machine/replay.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <tracewalk/tracewalk.h>

#define PROGRAMS_END 0x10000000 /* above them lies only the vDSO, whose code is not saved */

static struct machine machine;

struct comparison {
	uint64_t ran;
	uint64_t right;
	uint64_t wrong; /* counted more often than they ran */
};

static struct tw_capture *open_capture(const char *path)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(!tw_capture_open(path, TW_OPTS(tw_open_opts, .sysroot = "sysroot"), &capture,
				 &error),
		"%s", error.message);
	return capture;
}

/*
 * Run-time address - ELF address. The guest's programs are static, and run where they were linked.
 */
static uint64_t shift_of(const struct tw_binary *binary)
{
	uint64_t linked;

	for (size_t i = 0; i < machine.module_count; i++)
		if (!strcmp(tw_binary_path(binary), machine.modules[i].path))
			return machine.modules[i].start;
	if (strcmp(tw_binary_path(binary), PERF_KERNEL_NAME) != 0)
		return 0;
	REQUIRE(binary_symbol_value(binary, "_stext", &linked), "no vmlinux");
	REQUIRE(machine.text != linked, "KASLR was off");
	return machine.text - linked;
}

/* Fills a table from run-time addresses to counts. */
static void decode(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		   struct table *counted)
{
	const struct tw_binary_counts *part;
	struct tw_counts *counts;

	REQUIRE_OK(tw_counts_new(&counts) || tw_counts_add(counts, capture, opts));
	if (!opts)
		print_message("  losses: %s\n", words_for_losses(tw_counts_losses(counts)).text);
	for (size_t i = 0; (part = tw_counts_binary(counts, i)); i++) {
		const uint64_t shift = shift_of(part->binary);

		for (const struct tw_range_count *range = part->ranges;
		     range < part->ranges + part->range_count; range++)
			for (uint64_t address = range->start; address != range->end; address += 4)
				*table_put(counted, address + shift, 0) += range->count;
	}
	tw_counts_free(counts);
}

static struct comparison compare(const struct table *counted, const char *what, uint64_t first,
				 uint64_t last)
{
	struct comparison result = { 0 };

	TABLE_FOR(entry, &machine.instructions)
		result.ran += entry->key[0] >= first && entry->key[0] <= last ? entry->value : 0;
	TABLE_FOR(entry, counted) {
		const uint64_t *found = table_find(&machine.instructions, entry->key[0], 0);
		const uint64_t ran = found ? *found : 0;

		if (entry->key[0] < first || entry->key[0] > last)
			continue;
		if (entry->value > ran && !result.wrong)
			print_message("  the first wrong count is at %" PRIx64 "\n", entry->key[0]);
		result.right += MIN(entry->value, ran);
		result.wrong += entry->value - MIN(entry->value, ran);
	}
	print_message(
		"  %s: %" PRIu64 " of %" PRIu64 " instructions (%.3f%%), and %" PRIu64 " wrongly\n",
		what, result.right, result.ran, 100.0 * result.right / result.ran, result.wrong);
	return result;
}

static void expect_counts(const char *path, double least_share)
{
	struct tw_capture *capture = open_capture(path);
	struct table counted = { 0 };
	uint64_t first = UINT64_MAX, last = 0;

	decode(capture, NULL, &counted);
	for (size_t i = 0; i < machine.module_count; i++) {
		first = MIN(first, machine.modules[i].start);
		last = MAX(last, machine.modules[i].start + (1 << 20));
	}

	const struct comparison kernel =
		compare(&counted, "kernel and modules", BIT(63), UINT64_MAX);
	const struct comparison modules = compare(&counted, "modules", first, last);
	const struct comparison programs = compare(&counted, "programs", 0, PROGRAMS_END);

	assert_int_equal(kernel.wrong + programs.wrong, 0);
	assert_true(kernel.right >= least_share * kernel.ran && modules.right);
	assert_true(programs.right >= least_share * programs.ran);
	table_free(&counted);
	tw_capture_free(capture);
}

static void replay(const char *path, uint32_t trcconfigr)
{
	table_free(&machine.instructions);
	table_free(&machine.threads);
	machine = (struct machine){ 0 };
	replay_machine(path, trcconfigr, &machine);
	print_message("  %zu threads, %" PRIu64 " system calls, %" PRIu64 " interrupts\n",
		      machine.threads.entries.count, machine.system_calls, machine.interrupts);
	assert_true(machine.system_calls && machine.interrupts);
}

TEST(the_running_code_gives_exact_counts)
{
	replay("perf.data/data", 0);
	expect_counts("perf.data", 1);
}

TEST(each_thread_has_the_kernel_code_that_it_ran)
{
	struct tw_capture *capture = open_capture("perf.data");

	TABLE_FOR(thread, &machine.threads) {
		struct table counted = { 0 };
		uint64_t sum = 0;

		decode(capture,
		       TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TID, .tid = thread->key[0]),
		       &counted);
		TABLE_FOR(entry, &counted)
			sum += entry->key[0] >> 63 ? entry->value : 0;
		REQUIRE(sum == thread->value,
			"thread %" PRIu64 " has %" PRIu64 " instructions, not %" PRIu64,
			thread->key[0], sum, thread->value);
		table_free(&counted);
	}
	tw_capture_free(capture);
}

TEST(the_files_alone_give_nearly_all_and_nothing_wrong)
{
	expect_counts("perf.data/data", 0.99);
}

TEST(a_return_stack_costs_more_but_gives_nothing_wrong)
{
	replay("return-stack.data", TRCCONFIGR_RS);
	expect_counts("return-stack.data", 0);
}

RUN_TESTS(cmocka_unit_test(the_running_code_gives_exact_counts),
	  cmocka_unit_test(each_thread_has_the_kernel_code_that_it_ran),
	  cmocka_unit_test(the_files_alone_give_nearly_all_and_nothing_wrong),
	  cmocka_unit_test(a_return_stack_costs_more_but_gives_nothing_wrong))
