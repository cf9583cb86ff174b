/* The text of a T32 instruction depends on the IT before it, and on nothing that looks like one. */
#include "analysis/coverage/listing.h"
#include "disasm/it_block.h"
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <stdio.h>

TEST(shows_the_condition)
{
	static const struct {
		const char *source; /* the instruction at the label is shown */
		const char *text;
	} rows[] = {
		{ "it gt; here: addgt r2, r0, #3", "addgt r2, r0, #3" },
		{ "it gt; addgt r2, r0, #3; here: adds r2, r0, #3", "adds r2, r0, #3" },
		{ "ite eq; moveq r0, #1; here: movne r0, #0", "movne r0, #0" },
		{ "itete lo; ldrlo.w r0, [r1]; ldrhs.w r0, [r1]; ldrlo.w r0, [r1]; here: bxhs lr",
		  "bxhs lr" },
		{ "ittt mi; movmi r0, r1; movmi r0, r1; here: popmi {r4, pc}", "popmi {r4, pc}" },
		{ "it ne; here: bxnsne lr", "bxnsne lr" },
		/* The second half of this branch is 0xbfc8, "it gt". */
		{ "1: .fill 54, 2, 0; b.w 1b; here: adds r2, r0, #3", "adds r2, r0, #3" },
		/* And that of this load could begin a wide instruction. */
		{ "ldr.w lr, [r1, #2048]; it gt; here: addgt r2, r0, #3", "addgt r2, r0, #3" },
		{ "bx lr; .p2align 2; .float -1.5625; here: adds r2, r0, #3", "adds r2, r0, #3" },
	};
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);

	FOR_ROWS(row, rows) {
		struct instruction_text text;
		struct tw_binary *binary;
		char source[256];
		uint64_t here;

		/* The label is data's, so that it does not begin a function. */
		snprintf(source, sizeof(source), ".type here, %%object; nop; %s", row->source);
		binary = binary_new(
			build_elf("it", "thumbv8m.main -mattr=+8msecext", "-e0", source));
		REQUIRE(binary_symbol_value(binary, "here", &here), "no label");
		REQUIRE_OK(disassemble(scanner, binary, TW_ISA_T32, here, &text));
		assert_string_equal(text.text, row->text);
		binary_release(binary);
	}
	scanner_free(scanner);
}

TEST(leaves_no_condition_behind_when_the_instruction_is_unknown)
{
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);
	struct instruction_text text;

	REQUIRE_OK(scanner_text(scanner, TW_ISA_T32, 0xc8, (const uint8_t *)"\xff\xff\xff\xff", 4,
				0, &text));
	assert_string_equal(text.text, ".inst 0xffffffff");
	REQUIRE_OK(scanner_text(scanner, TW_ISA_T32, OUTSIDE_IT_BLOCK, (const uint8_t *)"\x70\x47",
				2, 0, &text));
	assert_string_equal(text.text, "bx lr");
	scanner_free(scanner);
}

RUN_TESTS(cmocka_unit_test(shows_the_condition),
	  cmocka_unit_test(leaves_no_condition_behind_when_the_instruction_is_unknown))
