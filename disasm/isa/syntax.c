/*
 * The text of instructions that Capstone cannot print. In a row's syntax, "{x5}" stands for the
 * operand of kind x whose field begins at bit 5. put_operand lists the kinds.
 */
#include "disasm/isa/isa.h"
#include "disasm/it_block.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define A64_SF		 BIT(31)
#define A64_ZERO_OR_SP	 31
#define CLRM_APSR_NUMBER 15

struct output {
	char *text;
	size_t left;
};

static const char *const conditions[] = { "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
					  "hi", "ls", "ge", "lt", "gt", "le", "al", "nv" };
static const char *const register_tests[] = { "gt", "ge", "hi", "hs", "??", "??", "eq", "ne" };
static const char *const immediate_tests[] = { "gt", "lt", "hi", "lo", "??", "??", "eq", "ne" };
static const char *const registers[] = { "r0", "r1", "r2",  "r3",  "r4",  "r5", "r6", "r7",
					 "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc" };

PRINTF_LIKE(2) static void put(struct output *output, const char *format, ...)
{
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	length = (size_t)vsnprintf(output->text, output->left, format, arguments);
	va_end(arguments);
	length = MIN(length, output->left - 1);
	output->text += length;
	output->left -= length;
}

static void put_a64_register(struct output *output, char width, uint32_t field, bool may_be_sp)
{
	if (field % 32 != A64_ZERO_OR_SP)
		put(output, "%c%" PRIu32, width, field % 32);
	else if (may_be_sp)
		put(output, "sp");
	else
		put(output, "%czr", width);
}

static void put_clear_list(struct output *output, uint32_t list)
{
	const char *comma = "";

	for (unsigned i = 0; i < ARRAY_SIZE(registers); i++) {
		if (list & BIT(i)) {
			put(output, "%s%s", comma, i == CLRM_APSR_NUMBER ? "apsr" : registers[i]);
			comma = ", ";
		}
	}
}

static void put_operand(struct output *output, char kind, uint32_t field, uint32_t word,
			uint64_t target)
{
	switch (kind) {
	case 'x': /* an X register */
	case 'p': /* an X register or SP */
		put_a64_register(output, 'x', field, kind == 'p');
		break;
	case 's': /* an X or W register, by the sf bit */
		put_a64_register(output, word & A64_SF ? 'x' : 'w', field, false);
		break;
	case 'r': /* an AArch32 register */
		put(output, "%s", registers[field % 16]);
		break;
	case 'L': /* CLRM's registers */
		put_clear_list(output, field);
		break;
	case 'k': /* a pointer authentication key */
		put(output, "%c", field & 1 ? 'b' : 'a');
		break;
	case 'c': /* a condition */
		put(output, "%s", conditions[field % 16]);
		break;
	case 'g': /* what CB tests of two registers */
		put(output, "%s", register_tests[field % 8]);
		break;
	case 'l': /* what CB tests of a register and a number */
		put(output, "%s", immediate_tests[field % 8]);
		break;
	case 'i': /* that number */
		put(output, "#%" PRIu32, field % 64);
		break;
	case 'e': /* the bits in a vector element */
		put(output, "%u", 8U << field % 4);
		break;
	case 'm': /* where the return address was signed: a modifier, not a target */
		put(output, "#0x%" PRIx64, target - 4 * (uint64_t)(uint16_t)field);
		break;
	case 't': /* the target */
		put(output, "#0x%" PRIx64, target);
		break;
	default: /* the whole word */
		put(output, "0x%08" PRIx32, word);
	}
}

void encoding_text(const struct encoding *encoding, uint32_t word, uint8_t it_state,
		   uint64_t address, char *text, size_t size)
{
	uint64_t target =
		address + (uint64_t)(int64_t)encoding_meaning(encoding, word).displacement;
	struct output output = { text, size };

	for (const char *at = encoding->syntax; *at; at++) {
		/* The condition ends the mnemonic. A directive has none. */
		if (it_state && *encoding->syntax != '.' && at == strchr(encoding->syntax, ' '))
			put(&output, "%s", conditions[FIELD_GET(T32_IT_CONDITION, it_state)]);
		if (at[0] == '{' && at[1] != '{') {
			put_operand(&output, at[1], word >> strtoul(at + 2, NULL, 10), word,
				    target);
			at += strcspn(at, "}");
		} else {
			put(&output, "%c", *at);
		}
	}
}
