/* What every test program includes: cmocka, tables of cases, seeded numbers and scratch files. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "base/bits.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): row is a name that the macro declares. */
#define FOR_ROWS(row, rows) \
	for (__typeof__((rows)[0]) *row = rows; row < (rows) + ARRAY_SIZE(rows); row++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...)                                             \
	int main(void)                                             \
	{                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
		return cmocka_run_group_tests(tests, NULL, NULL);  \
	}

/* Fails the test unless the condition holds. Unlike cmocka's macros, analysers see that it ends. */
#define REQUIRE(condition, ...)                \
	do {                                   \
		if (!(condition)) {            \
			fail_msg(__VA_ARGS__); \
			__builtin_trap();      \
		}                              \
	} while (0)

#define REQUIRE_OK(call) REQUIRE((call) == 0, "%s failed", #call)

/* Numbers that a seed fixes. */
struct random {
	uint64_t state;
};

uint64_t random_next(struct random *random);

/* From 0 up to, but not including, bound. */
static inline uint64_t random_below(struct random *random, uint64_t bound)
{
	return random_next(random) % bound;
}

/* A path in a folder that is removed when the program ends. It lasts until then. */
const char *scratch_path(const char *name);

/* Writes a file there, making the folders in its name, and returns its path. */
const char *scratch_file(const char *name, const void *data, size_t size);

#endif
