/* The helpers that everything rests on, against naive versions. */
#include "base/reader.h"
#include "base/sort.h"
#include "base/status.h"
#include "base/table.h"
#include "tests/support/test.h"

struct pair {
	uint64_t word;
	uint64_t tie;
	uint64_t filler;
};

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left;
	const struct pair *b = right;

	return a->word != b->word ? COMPARE(a->word, b->word) : COMPARE(a->tie, b->tie);
}

TEST(sorting_equals_qsort)
{
	enum {
		MOST = 3000
	};
	static struct pair got[MOST], wanted[MOST];

	for (uint64_t seed = 0; seed < 200; seed++) {
		struct random random = { seed };
		size_t count = random_below(&random, MOST);
		size_t split = random_below(&random, count + 1);
		uint64_t mask = random_next(&random) >> random_below(&random, 64);

		for (size_t i = 0; i < count; i++)
			got[i] = (struct pair){ random_next(&random) & mask, random_next(&random),
						seed };
		if (seed & 1)
			qsort(got, split, sizeof(*got), compare_pairs);
		if (seed & 2)
			qsort(got + split, count - split, sizeof(*got), compare_pairs);
		memcpy(wanted, got, sizeof(got));
		qsort(wanted, count, sizeof(*wanted), compare_pairs);
		assert_true(sort_by_first_word(got, count, sizeof(*got), compare_pairs));
		assert_memory_equal(got, wanted, sizeof(got));
	}
}

TEST(a_table_keeps_what_it_is_given)
{
	enum {
		COUNT = 50000
	};
	struct table table = { 0 };

	for (uint64_t i = 0; i < 2 * COUNT; i++) {
		uint64_t *value = table_put(&table, i % COUNT << 32, i % 2);

		REQUIRE(value, "out of memory");
		*value += i;
	}
	assert_int_equal(table.entries.count, COUNT);
	for (uint64_t i = 0; i < COUNT; i++) {
		const uint64_t *value = table_find(&table, i << 32, i % 2);

		REQUIRE(value && *value == 2 * i + COUNT, "entry %d", (int)i);
		assert_null(table_find(&table, i << 32, !(i % 2)));
	}
	table_free(&table);
}

TEST(a_reader_stops_at_its_end)
{
	static const uint8_t bytes[] = { 1, 2, 3, 4, 'a', 'b' };
	struct reader reader = reader_of(bytes, sizeof(bytes));

	assert_int_equal(reader_u16(&reader), 0x0201);
	reader.big_endian = true;
	assert_int_equal(reader_u16(&reader), 0x0304);
	assert_false(reader.failed);
	assert_string_equal(reader_string(&reader), "");
	assert_true(reader.failed);
	assert_int_equal(reader_u8(&reader), 0);
}

TEST(options_of_other_releases_are_taken_if_they_can_be)
{
	static const struct {
		size_t theirs[4];
		enum tw_status status;
		size_t second;
	} rows[] = {
		{ { sizeof(size_t), 7 }, TW_OK, 0 },
		{ { 2 * sizeof(size_t), 7, 9 }, TW_OK, 7 },
		{ { 3 * sizeof(size_t), 7, 0 }, TW_OK, 7 },
		{ { 3 * sizeof(size_t), 7, 9 }, TW_EINVAL, 0 },
		{ { 0, 7 }, TW_EINVAL, 0 },
	};

	FOR_ROWS(row, rows) {
		size_t ours[2];

		assert_int_equal(opts_copy(ours, sizeof(ours), row->theirs), row->status);
		assert_int_equal(ours[1], row->second);
	}
}

RUN_TESTS(cmocka_unit_test(sorting_equals_qsort), cmocka_unit_test(a_table_keeps_what_it_is_given),
	  cmocka_unit_test(a_reader_stops_at_its_end),
	  cmocka_unit_test(options_of_other_releases_are_taken_if_they_can_be))
