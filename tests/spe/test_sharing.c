/* Threads share a cache line only if they are alive at one time. */
#include "tests/support/names.h"

#define LINE 0x5000

struct user {
	uint64_t start; /* 0: no record tells */
	uint64_t end;
	uint64_t offset;
	bool writes;
};

static void add_user(struct perf_file *file, int32_t tid, const struct user *user,
		     uint64_t *position)
{
	struct perf_stamp stamp = { .pid = 7, .tid = tid, .time = user->start };
	struct bytes run = { 0 };

	if (user->start)
		perf_write_fork(file->writer, &stamp, 7, 7);
	else
		perf_write_comm(file->writer, &stamp, "app", false);
	spe_encode_record(&run,
			  &(struct tw_spe_record){ .fields = TW_SPE_HAS_OP | TW_SPE_HAS_VA |
							     TW_SPE_HAS_CONTEXT_EL1,
						   .op_class = 1,
						   .subclass = user->writes,
						   .va = LINE + user->offset,
						   .context_el1 = tid },
			  0);
	stamp.time++;
	spe_file_add_run(file, &stamp, position, &run, 0);
	stamp.time = user->end;
	if (user->end)
		perf_write_exit(file->writer, &stamp, 7, 7);
}

TEST(only_lives_that_overlap_count)
{
	static const struct {
		struct user users[3];
		const char *sharing; /* as the list of lines has it, and then the contended ones */
	} rows[] = {
		{ { { 10, 20, 0, true }, { 30, 40, 8, true }, { 50, 60, 0, true } }, "null" },
		{ { { 10, 35, 0, true }, { 30, 40, 8, true }, { 50, 60, 0, true } },
		  "false, false" },
		{ { { 10, 55, 0, true }, { 30, 40, 8, true }, { 50, 60, 0, false } },
		  "true, true" },
		{ { { 10, 20, 0, true }, { 30, 55, 0, false }, { 50, 60, 8, false } },
		  "read-only" },
		{ { { 50, 60, 0, false }, { 10, 20, 0, true }, { 30, 55, 8, true } },
		  "false, false" },
		/* One that has no exit, or no fork. */
		{ { { 10, 0, 0, true }, { 30, 40, 8, true }, { 50, 60, 16, true } },
		  "false, false" },
		{ { { 0, 20, 0, true }, { 30, 40, 8, true }, { 50, 0, 16, true } }, "null" },
		{ { { 10, 20, 0, true }, { 30, 40, 8, true }, { 0, 60, 8, true } }, "true, true" },
	};

	FOR_ROWS(row, rows) {
		struct perf_file file = spe_file_start("perf.data", 0, 0);
		uint64_t position = 0;

		FOR_ROWS(user, row->users)
			add_user(&file, 8 + (int32_t)(user - row->users), user, &position);
		perf_file_finish(&file);
		assert_string_equal(
			words_from_command(
				"tracewalk report perf.data -q --format jsonl | jq -r "
				"'select(.kind == \"cache_line\" or (.kind == \"sharing\" and .tid == 8)).sharing'")
				.text,
			row->sharing);
	}
}

RUN_TESTS(cmocka_unit_test(only_lives_that_overlap_count))
