/* Reports and coverage of counts that are written out here, on code that an assembler makes. */
#include "analysis/times.h"
#include "decoder/core/capture.h"
#include "formats/write/profile/writers.h"
#include "formats/write/report/report.h"
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

/* first falls into second, whose loop begins at its first instruction. */
static const char thumb_source[] =
	".syntax unified; .thumb\n"
	".file 1 \"/s/a.c\"\n"
	".type first, %function; first:\n"
	".loc 1 1; movs r0, #1\n" /* 1000 */
	"movw r1, #1000\n"	  /* 1002 */
	".size first, . - first\n"
	".type second, %function; second:\n"
	".loc 1 2; subs.w r1, r1, #1\n" /* 1006 */
	".loc 1 3; bne second\n"	/* 100a */
	"cbz r0, 1f\n"			/* 100c */
	"bx lr\n"			/* 100e */
	".word 0xd0fed0fe\n"		/* 1010: as code, two conditional branches */
	"1: .loc 1 4; beq 1b\n"		/* 1014 */
	".size second, . - second\n"
	".type \"a,b\nc\", %function; \"a,b\nc\":\n"
	".file 2 \"/s/x\\nend_of_record\\nSF:y\"\n"
	".loc 2 9; bx lr\n" /* 1016 */
	"end:\n"
	".section .debug_abbrev; .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 1, 0, 0, 0\n"
	".section .debug_info; .word 20; .short 4; .word 0; .byte 4, 1; .word 0, 0x1000, 0x1018\n";

#define T32(start, last, end, count, not_taken, instructions)                \
	{                                                                    \
		start, last, end, count, not_taken, instructions, TW_ISA_T32 \
	}

static const struct tw_range_count thumb_ranges[] = {
	T32(0x1000, 0x100a, 0x100c, 10, 1, 4), T32(0x1006, 0x100a, 0x100c, 30, 7, 2),
	T32(0x1006, 0x100e, 0x1010, 2, 0, 4), /* from a Source Address: two branches not taken */
	T32(0x100c, 0x100c, 0x100e, 8, 8, 1),  T32(0x100e, 0x100e, 0x1010, 8, 0, 1),
	T32(0x9000, 0x9002, 0x9004, 3, 0, 2), /* outside the binary */
};

enum {
	ANNOTATION = RANK_BY_TARGET + 1,
	COVERAGE,
};

static void expect_output(const struct tw_binary_counts *counts, unsigned what,
			  enum table_format format, const char *want)
{
	struct bytes text = { 0 };
	struct out out;
	struct report report = { &out, format, 0, counts, 1 };

	out_to_memory(&out, &text);
	if (what == COVERAGE)
		REQUIRE_OK(write_lcov(&out, &(struct profile){ .binaries = counts, .count = 1 }));
	else if (what == ANNOTATION)
		REQUIRE_OK(report_annotation(&report, "second"));
	else
		REQUIRE_OK(report_ranking(&report, what));
	out_char(&out, '\0');
	assert_true(out_flush(&out));
	REQUIRE(strstr((const char *)text.items, want), "no\n%s\nin\n%s", want, text.items);
	ARRAY_FREE(&text);
}

static struct tw_binary *thumb_binary(void)
{
	return binary_new(
		build_elf("thumb", "thumbv7m-none-eabi", "-Ttext=0x1000 -e 0x1001", thumb_source));
}

TEST(splits_thumb_ranges)
{
	static const struct {
		unsigned what;
		enum table_format format;
		const char *want;
	} rows[] = {
		{ RANK_BY_FUNCTION, TABLE_TEXT,
		  "   share  instructions  entries  binary  function\n"
		  "  80.00%           104       10  thumb   second\n"
		  "  15.38%            20       10  thumb   first\n"
		  "   4.62%             6           thumb   [no symbol]\n"
		  "\nTotal instructions: 130.\n" },
		{ RANK_BY_LINE, TABLE_TEXT,
		  "62  thumb   a.c:3\n  32.31%            42  thumb   a.c:2\n" },
		{ RANK_BY_ADDRESS, TABLE_CSV,
		  ",0x1002,/s/a.c,1,first,first,2,\"movw r1, #0x3e8\",\n" },
		{ RANK_BY_BRANCH, TABLE_JSONL, "\"minority\":10,\"taken\":32,\"not_taken\":10," },
		{ RANK_BY_TARGET, TABLE_TEXT, "No indirect calls.\n" },
		{ ANNOTATION, TABLE_TEXT, "-> second  taken 32, not taken 10\n" },
		{ ANNOTATION, TABLE_TEXT, "-> +0xe  taken 0, not taken 10\n" },
		{ ANNOTATION, TABLE_TEXT,
		  "\n      0x1010  +0xa  .word 0xd0fed0fe\n      a.c:4\n   .  0x1014  +0xe  beq" },
		{ COVERAGE, TABLE_TEXT,
		  "TN:\nSF:/s/a.c\nFN:1,first\nFN:2,second\nFNDA:10,first\nFNDA:10,second\n"
		  "FNF:2\nFNH:2\nBRDA:3,0,0,10\nBRDA:3,0,1,32\nBRDA:3,1,0,10\nBRDA:3,1,1,0\n"
		  "BRDA:4,0,0,-\nBRDA:4,0,1,-\nBRF:6\nBRH:3\n"
		  "DA:1,10\nDA:2,42\nDA:3,42\nDA:4,0\nLF:4\nLH:3\nend_of_record\n" },
		{ COVERAGE, TABLE_TEXT,
		  "\nSF:/s/x\\x0aend_of_record\\x0aSF:y\nFN:9,a;b\\x0ac\nFNDA:0,a;b\\x0ac\n" },
	};
	struct tw_binary *binary = thumb_binary();
	struct tw_binary_counts counts = { binary, thumb_ranges, ARRAY_SIZE(thumb_ranges) };

	FOR_ROWS(row, rows)
		expect_output(&counts, row->what, row->format, row->want);
	binary_release(binary);
}

TEST(huge_counts_stick_and_spoil_no_others)
{
	static const struct tw_range_count ranges[] = {
		T32(0x1000, 0x1000, 0x1002, UINT64_MAX, 0, 1),
		T32(0x1000, 0x1002, 0x1006, 5, 0, 2),
	};
	struct tw_binary *binary = thumb_binary();
	struct tw_binary_counts counts = { binary, ranges, ARRAY_SIZE(ranges) };

	expect_output(&counts, RANK_BY_ADDRESS, TABLE_TEXT,
		      "18,446,744,073,709,551,615  thumb    0x1000");
	expect_output(&counts, RANK_BY_ADDRESS, TABLE_TEXT, " 5  thumb    0x1002");
	binary_release(binary);
}

TEST(times_convert_back_to_the_first_timestamp)
{
	struct random random = { 1 };

	for (int i = 0; i < 2000; i++) {
		struct tw_capture capture = { .clock = { .shift = 16 + random_below(&random, 16),
							 .mult = 1 +
								 random_below(&random, BIT(32)) } };
		uint64_t timestamp = BIT(40) + random_below(&random, BIT(44));
		uint64_t elapsed = clock_nanoseconds(&capture.clock, timestamp);

		capture.clock.zero = i % 2 ? elapsed / 2 : -(elapsed / 2);

		uint64_t time = clock_nanoseconds(&capture.clock, timestamp);
		uint64_t found = timestamp_at(&capture, time);

		assert_int_equal(clock_nanoseconds(&capture.clock, found), time);
		assert_true(clock_nanoseconds(&capture.clock, found - 1) < time);
		assert_true(timestamp_at(&capture, UINT64_MAX) > timestamp);
	}
}

RUN_TESTS(cmocka_unit_test(splits_thumb_ranges),
	  cmocka_unit_test(huge_counts_stick_and_spoil_no_others),
	  cmocka_unit_test(times_convert_back_to_the_first_timestamp))
