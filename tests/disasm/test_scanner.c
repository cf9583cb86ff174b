/* Where a scan ends, IT blocks, and the fast walker against Capstone. */
#include "disasm/scanner.h"
#include "tests/support/assemble.h"
#include "tests/support/test.h"

#include <pthread.h>

#define C_LIBRARY "/usr/aarch64-linux-gnu/lib/libc.so.6"
#define ALL	  UINT32_MAX

/* Little-endian code, as strings. */
#define NOP	   "\x1f\x20\x03\xd5"
#define RET	   "\xc0\x03\x5f\xd6"
#define T_NOP	   "\x00\xbf"
#define T_MOV_W	   "\x4f\xf0\x01\x00"
#define T_BX_LR	   "\x70\x47"
#define T_IT	   "\x08\xbf"
#define T_ITT	   "\x04\xbf"
#define T_ITTTT	   "\x01\xbf"
#define CODE(text) (const uint8_t *)(text), sizeof(text) - 1

static const struct {
	const char *name;
	enum tw_isa isa;
	const uint8_t *code;
	size_t size;
	size_t start;
	uint32_t limit;
	uint32_t taken_size;
	uint32_t instructions;
	uint8_t last_size;
	bool reaches_return;
	bool conditional;
} scans[] = {
	{ "through the waypoint", TW_ISA_A64, CODE(NOP NOP RET NOP), 0, ALL, 12, 3, 4, true },
	{ "from the middle", TW_ISA_A64, CODE(RET NOP RET), 4, ALL, 8, 2, 4, true },
	{ "to the end of the code", TW_ISA_A64, CODE(NOP NOP), 0, ALL, 8, 2, 4 },
	{ "not into a cut word", TW_ISA_A64, CODE(NOP "\xc0\x03\x5f"), 0, ALL, 4, 1, 4 },
	{ "from the end", TW_ISA_A64, CODE(NOP), 4, ALL, 0, 0, 0 },
	{ "a limit of 0", TW_ISA_A64, CODE(RET), 0, 0, 0, 0, 0 },
	{ "a limit of 1", TW_ISA_A64, CODE(NOP RET), 0, 1, 4, 1, 4 },
	{ "a limit at the waypoint", TW_ISA_A64, CODE(NOP RET), 0, 4, 4, 1, 4 },
	{ "a limit inside it", TW_ISA_A64, CODE(NOP RET), 0, 5, 8, 2, 4, true },
	{ "over an unknown word", TW_ISA_A64, CODE("\xff\xff\xff\xff" RET), 0, ALL, 8, 2, 4, true },
	{ "the last two bytes", TW_ISA_T32, CODE(T_MOV_W T_BX_LR), 0, ALL, 6, 2, 2, true },
	{ "not into half a wide one", TW_ISA_T32, CODE(T_NOP "\x4f\xf0"), 0, ALL, 2, 1, 2 },
	{ "not into one byte", TW_ISA_T32, CODE("\x70"), 0, ALL, 0, 0, 0 },
	{ "a limit inside a wide one", TW_ISA_T32, CODE(T_MOV_W T_BX_LR), 0, 2, 4, 1, 4 },
	{ "just after an IT", TW_ISA_T32, CODE(T_IT T_BX_LR), 2, ALL, 2, 1, 2, true, true },
	{ "inside a block", TW_ISA_T32, CODE(T_ITT T_MOV_W T_BX_LR), 2, ALL, 6, 2, 2, true, true },
	{ "at the end of the longest block", TW_ISA_T32,
	  CODE(T_ITTTT T_MOV_W T_MOV_W T_MOV_W T_BX_LR), 14, ALL, 2, 1, 2, true, true },
	{ "after a block", TW_ISA_T32, CODE(T_ITT T_NOP T_MOV_W T_BX_LR), 8, ALL, 2, 1, 2, true },
	{ "out of a block", TW_ISA_T32, CODE(T_ITT T_NOP T_NOP T_BX_LR), 4, ALL, 4, 2, 2, true },
	{ "over a second half that looks like an IT", TW_ISA_T32, CODE("\xd0\xf8" T_IT T_BX_LR), 0,
	  ALL, 6, 2, 2, true },
};

TEST(ends_where_it_should)
{
	for (enum tw_walker walker = TW_WALKER_FAST; walker <= TW_WALKER_CAPSTONE; walker++) {
		struct scanner *scanner = scanner_new(walker);

		FOR_ROWS(row, scans) {
			struct scan_request request = { row->code,  row->size,	row->start,
							row->limit, row->start, row->isa };
			unsigned flags = (row->reaches_return ? TW_BRANCH_RETURN : 0) |
					 (row->conditional ? TW_BRANCH_CONDITIONAL : 0);
			struct stretch got;

			REQUIRE_OK(scanner_scan(scanner, &request, &got));
			REQUIRE(got.size == row->taken_size &&
					got.instructions == row->instructions &&
					got.last_size == row->last_size &&
					!!got.waypoint == row->reaches_return &&
					got.branch_flags == flags,
				"%s: %u bytes, %u instructions, the last of %d, flags %#x",
				row->name, got.size, got.instructions, got.last_size,
				got.branch_flags);
		}
		scanner_free(scanner);
	}
}

TEST(an_it_does_not_colour_later_calls)
{
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);
	struct scan_request it = { CODE(T_ITTTT), .limit = 1, .isa = TW_ISA_T32 };
	struct scan_request bx = { CODE(T_BX_LR), .limit = 1, .isa = TW_ISA_T32 };
	struct instruction_text text;
	struct stretch got;

	REQUIRE_OK(scanner_scan(scanner, &it, &got));
	REQUIRE_OK(scanner_scan(scanner, &bx, &got));
	assert_int_equal(got.branch_flags, TW_BRANCH_RETURN);
	REQUIRE_OK(scanner_text(scanner, TW_ISA_T32, 0, CODE(T_ITTTT), 0, &text));
	REQUIRE_OK(scanner_text(scanner, TW_ISA_T32, 0, CODE(T_BX_LR), 0, &text));
	assert_string_equal(text.text, "bx lr");
	assert_int_equal(text.size, 2);
	REQUIRE_OK(scanner_text(scanner, TW_ISA_T32, 0, CODE("\x4f\xf0"), 0, &text));
	assert_int_equal(text.size, 0);
	scanner_free(scanner);
}

/* Returns the number of stretches, and frees the code. */
static size_t compare_walkers(struct bytes code, enum tw_isa isa)
{
	struct scanner *fast = scanner_new(TW_WALKER_FAST), *slow = scanner_new(TW_WALKER_CAPSTONE);
	struct scan_request request = { code.items, code.count, .limit = ALL, .isa = isa,
					.optional_waypoints = UINT8_MAX };
	size_t stretches = 0;

	for (struct stretch a, b; request.start < code.count; request.start += a.size) {
		REQUIRE_OK(scanner_scan(fast, &request, &a));
		REQUIRE_OK(scanner_scan(slow, &request, &b));
		REQUIRE(a.size && a.size == b.size && a.instructions == b.instructions &&
				a.waypoint == b.waypoint && a.branch_flags == b.branch_flags &&
				a.displacement == b.displacement,
			"the walkers differ on %#x",
			load_le32(code.items + request.start + MIN(a.size, b.size) - 4));
		stretches++;
	}
	scanner_free(fast);
	scanner_free(slow);
	ARRAY_FREE(&code);
	return stretches;
}

TEST(walkers_agree_on_a_c_library)
{
	assert_true(compare_walkers(elf_section_bytes(C_LIBRARY, ".text"), TW_ISA_A64) > 50000);
}

TEST(walkers_agree_on_random_words)
{
	/* Waypoints are rare among random words, so most are near misses of one. */
	static const uint32_t near[] = {
		0xd61f0000, 0xd63f0000, 0xd65f03c0, 0xd69f03e0, 0xd71f0800,
		0xd503207f, 0xd5033fdf, 0xd5031000, 0xd5233060, 0x5500001f
	};
	struct random random = { 1 };
	struct bytes code = { 0 };

	for (int i = 0; i < 100000; i++) {
		uint64_t flips = random_next(&random);

		bytes_put_le(&code, flips, 4);
		for (int thinning = 0; thinning < 3; thinning++)
			flips &= random_next(&random);
		bytes_put_le(&code, near[i % ARRAY_SIZE(near)] ^ flips, 4);
	}
	assert_true(compare_walkers(code, TW_ISA_A64) > 10000);
}

/* Every opcode field, with registers that are mostly the PC and register 0. */
TEST(walkers_agree_on_a32)
{
	struct random random = { 4 };
	struct bytes code = { 0 };

	for (uint32_t i = 0; i < 1 << 17; i++) {
		uint32_t word = random_next(&random) & ~0x0ff000f0;

		word |= 0xf << 4 * random_below(&random, 6) & 0xfff0f;
		word &= i >> 12 & 1 ? ~0xfff00 : ~(0xf << 4 * random_below(&random, 6));
		bytes_put_le(&code, word | (i & 0xff0) << 16 | (i & 0xf) << 4, 4);
	}
	bytes_put_le(&code, 0xe160006e, 4); /* eret */
	assert_true(compare_walkers(code, TW_ISA_A32) > 10000);
}

/* Every first halfword, before second ones that are mostly made of the PC and of register 0. */
TEST(walkers_agree_on_t32)
{
	struct scanner *fast = scanner_new(TW_WALKER_FAST), *slow = scanner_new(TW_WALKER_CAPSTONE);
	struct random random = { 3 };

	for (uint32_t first = 0; first <= UINT16_MAX; first++) {
		for (int i = 0; i < (first < 0xe800 ? 1 : 32); i++) {
			uint32_t second = random_next(&random);
			uint8_t code[4];
			struct scan_request request = { code, sizeof(code), .limit = 1,
							.isa = TW_ISA_T32,
							.optional_waypoints = UINT8_MAX };
			struct stretch a, b;

			second |= 0xf << 4 * random_below(&random, 6);
			second &= ~(0xf << 4 * random_below(&random, 6));
			store_le(code, first | second << 16, sizeof(code));
			REQUIRE_OK(scanner_scan(fast, &request, &a));
			REQUIRE_OK(scanner_scan(slow, &request, &b));
			REQUIRE(a.size == b.size && a.waypoint == b.waypoint &&
					a.branch_flags == b.branch_flags,
				"%04x %04x", first, (uint16_t)second);
		}
	}
	scanner_free(fast);
	scanner_free(slow);
}

/* Scans and prints random code in every instruction set, and sums up what came of it. */
static void *digest_random_code(void *result)
{
	struct scanner *scanner = scanner_new(TW_WALKER_CAPSTONE);
	struct random random = { 2 };
	uint64_t *digest = result;

	for (int i = 0; i < 9000; i++) {
		uint64_t code = random_next(&random);
		struct scan_request request = { (uint8_t *)&code, sizeof(code), .limit = ALL,
						.isa = i % 3 };
		struct instruction_text text;
		struct stretch got;

		if (scanner_scan(scanner, &request, &got) ||
		    scanner_text(scanner, request.isa, 0, request.code, request.size, 0, &text))
			break;
		*digest = *digest * 31 + got.size + got.branch_flags + strlen(text.text);
	}
	scanner_free(scanner);
	return NULL;
}

TEST(threads_do_not_disturb_each_other)
{
	uint64_t alone = 0, digests[3] = { 0 };
	pthread_t threads[ARRAY_SIZE(digests)];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		REQUIRE_OK(pthread_create(&threads[i], NULL, digest_random_code, &digests[i]));
	FOR_ROWS(thread, threads)
		REQUIRE_OK(pthread_join(*thread, NULL));
	digest_random_code(&alone);
	assert_int_not_equal(alone, 0);
	FOR_ROWS(digest, digests)
		assert_int_equal(*digest, alone);
}

/* The threads come first, so that they are the ones to find Capstone cold. */
RUN_TESTS(cmocka_unit_test(threads_do_not_disturb_each_other),
	  cmocka_unit_test(ends_where_it_should),
	  cmocka_unit_test(an_it_does_not_colour_later_calls),
	  cmocka_unit_test(walkers_agree_on_a_c_library),
	  cmocka_unit_test(walkers_agree_on_random_words), cmocka_unit_test(walkers_agree_on_a32),
	  cmocka_unit_test(walkers_agree_on_t32))
