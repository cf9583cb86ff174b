/* The code and names in a JIT compiler's dump, at their times. */
#include "formats/write/perf/writer_state.h"
#include "tests/support/names.h"
#include "tests/support/toolchain.h"

#define JIT	  0x7f0000000000
#define DUMP	  "jit-7.dump"
#define SECOND	  1000000000ULL
#define MARKED_AT SECOND

struct record {
	uint64_t time; /* in seconds; 0 ends a list */
	uint64_t address;
	const char *name; /* NULL: the first function moves here */
};

static const struct record records[] = {
	{ 2, JIT, "first" },
	{ 2, JIT + 0x100, "alone" },
	{ 4, JIT + 8, "second" },
	{ 6, JIT + 0x200, NULL },
	{ 0 },
};

enum {
	CODE_SIZE = 16
};

static struct bytes make_dump(uint64_t created, uint64_t flags)
{
	struct bytes dump = { 0 };

	bytes_put(&dump, "DTiJ\1\0\0\0\50\0\0\0\267\0\0\0\0\0\0\0\7\0\0\0", 24);
	put64(&dump, created);
	put64(&dump, flags);
	for (const struct record *record = records; record->time; record++) {
		/* One of another kind comes before each. */
		put64(&dump, 2 | 16ULL << 32);
		put64(&dump, 0);
		put32(&dump, !record->name);
		put32(&dump, record->name ? 57 + (int64_t)strlen(record->name) + CODE_SIZE : 64);
		put64(&dump, record->time * SECOND);
		put64(&dump, 7 | 7ULL << 32);
		put64(&dump, record->address);
		if (!record->name)
			put64(&dump, JIT);
		put64(&dump, record->address);
		put64(&dump, CODE_SIZE);
		put64(&dump, record->name ? record - records : 0);
		if (record->name) {
			put_text(&dump, record->name);
			bytes_put_zeros(&dump, CODE_SIZE);
		}
	}
	return dump;
}

static struct tw_capture *open_capture(void)
{
	struct perf_file file = spe_file_start("perf.data", 0, 0);
	const struct perf_map anonymous = { "//anon", JIT, 0x1000 };

	perf_write_map(file.writer, STAMP(7, 0, 1), &anonymous);
	perf_write_map(file.writer, STAMP(7, 0, MARKED_AT),
		       &(struct perf_map){ "/elsewhere/" DUMP, 0x1000, 0x1000 });
	/* A change of protection. */
	perf_write_map(file.writer, STAMP(7, 0, 2 * SECOND + 1), &anonymous);
	perf_write_fork(file.writer, STAMP(8, 0, 3 * SECOND), 7, 7);
	perf_write_map(file.writer, STAMP(8, 0, 3 * SECOND + 1), &anonymous);
	/* Another container's file of that name. */
	perf_write_map(file.writer, STAMP(9, 0, MARKED_AT),
		       &(struct perf_map){ "/elsewhere/" DUMP, 0x1000, 0x1000 });
	spe_file_add_loads(&file, STAMP(7, 0, 9 * SECOND), (uint64_t[]){ JIT, 0 });
	return perf_file_open(&file, NULL);
}

TEST(puts_each_function_in_place_at_its_time)
{
	static const struct {
		uint64_t created;
		uint64_t flags;
		int32_t pid;
		uint64_t time;
		uint64_t address;
		const char *words;
	} rows[] = {
		{ MARKED_AT, 0, 7, 3, JIT + 12, "first+c " DUMP },
		{ MARKED_AT, 0, 7, 5, JIT + 12, "second+4 " DUMP },
		{ MARKED_AT, 0, 7, 7, JIT + 0x204, "first+4 " DUMP },
		{ MARKED_AT, 0, 8, 5, JIT + 12, "first+c " DUMP },
		{ MARKED_AT, 0, 9, 5, JIT + 12, "unmapped" },
		/* The times are those of the counter, which the capture can convert. */
		{ 0, 1, 7, 5, JIT + 12, "second+4 " DUMP },
		/* They are of another clock. */
		{ 0, 0, 7, 3, JIT + 12, "? anon" },
		{ 0, 0, 7, 5, JIT + 12, "? anon" },
		{ 0, 0, 7, 5, JIT + 0x104, "alone+4 " DUMP },
	};

	FOR_ROWS(row, rows) {
		struct bytes dump = make_dump(row->created, row->flags);

		scratch_file(DUMP, dump.items, dump.count);

		struct tw_capture *capture = open_capture();

		assert_string_equal(
			words_for_address(capture, row->pid, row->time * SECOND + 2, row->address)
				.text,
			row->words);
		assert_string_equal(words_for_losses(&capture->losses).text, "");
		tw_capture_free(capture);
		ARRAY_FREE(&dump);
	}
}

TEST(keeps_what_comes_before_a_cut)
{
	/* Where records end, up to that of the second function. */
	static const size_t ends[] = { 40, 56, 134, 150, 228 };
	struct bytes dump = make_dump(MARKED_AT, 0);

	for (size_t size = 0; size <= ends[4]; size++) {
		bool is_whole = false;

		FOR_ROWS(end, ends)
			is_whole |= size == *end;
		scratch_file(DUMP, dump.items, size);

		struct tw_capture *capture = open_capture();

		assert_string_equal(words_for_address(capture, 7, 9 * SECOND, JIT).text,
				    size < ends[2] ? "? anon" : "first+0 " DUMP);
		assert_string_equal(words_for_losses(&capture->losses).text,
				    is_whole ? "" : "malformed_file 1");
		tw_capture_free(capture);
	}
	ARRAY_FREE(&dump);
}

TEST(names_a_dump_that_is_missing)
{
	run_in_scratch("rm -f " DUMP);
	tw_capture_free(open_capture());
	assert_string_equal(words_from_command("tracewalk report perf.data 2>&1 >/dev/null | "
					       "grep -c '/elsewhere/" DUMP ".*beside the capture'")
				    .text,
			    "1");
}

RUN_TESTS(cmocka_unit_test(puts_each_function_in_place_at_its_time),
	  cmocka_unit_test(keeps_what_comes_before_a_cut),
	  cmocka_unit_test(names_a_dump_that_is_missing))
