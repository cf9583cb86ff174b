/* What one instruction means to trace, by instruction set. Only disasm/ uses this. */
#ifndef DISASM_ISA_ISA_H
#define DISASM_ISA_ISA_H

#include "base/bits.h"
#include "disasm/scanner.h"

#include <tracewalk/code.h>

struct cs_insn;

struct meaning {
	int32_t displacement; /* of a direct branch: its target - its own address */
	uint8_t waypoint;     /* enum tw_waypoint */
	uint8_t branch_flags; /* enum tw_branch_flag */
};

/* Where a direct branch keeps its target. */
enum target_field {
	TARGET_NONE,
	TARGET_A64_IMM26,
	TARGET_A64_IMM19,
	TARGET_A64_IMM14,
	TARGET_A64_IMM9,
	TARGET_T32_LOOP_START,
	TARGET_T32_LOOP_END,
};

/*
 * A row of a table. A word is the first row for which (word & mask) == value. A T32 word has its
 * first halfword on top, and 0 below if that is all of it.
 */
struct encoding {
	uint32_t mask;
	uint32_t value;
	uint8_t waypoint;     /* enum tw_waypoint */
	uint8_t branch_flags; /* enum tw_branch_flag */
	uint8_t target;	      /* enum target_field */
	const char *syntax;   /* see syntax.c; NULL if Capstone's text is right */
};

/* The row for a word that some release of Capstone lacks or misreads, or NULL. */
const struct encoding *encoding_beyond_capstone(enum tw_isa isa, uint32_t word);

struct meaning encoding_meaning(const struct encoding *encoding, uint32_t word);

/* Writes the text of a word whose row has a syntax. */
void encoding_text(const struct encoding *encoding, uint32_t word, uint8_t it_state,
		   uint64_t address, char *text, size_t size);

/* Every A64 waypoint is in the group "branches, exception generation and system". */
static inline bool a64_may_be_waypoint(uint32_t word)
{
	return FIELD_GET(GENMASK(28, 26), word) == 5;
}

/* The groups of those names, without SVE and SME. */
static inline bool a64_is_load_or_store(uint32_t word)
{
	return (word & (BIT(27) | BIT(25))) == BIT(27);
}

static inline bool a64_is_data_processing(uint32_t word)
{
	return FIELD_GET(GENMASK(28, 26), word) == 4 || FIELD_GET(GENMASK(27, 25), word) == 5;
}

/*
 * False for the common T32 instructions that compute, load or store, and do not name the PC. The
 * word is as struct encoding has it.
 */
static inline bool t32_may_be_waypoint(uint32_t word)
{
	uint32_t first = word >> 16;
	bool has_pc_as_rd = FIELD_GET(GENMASK(11, 8), word) == 15;
	bool has_pc_as_rt = FIELD_GET(GENMASK(15, 12), word) == 15;
	bool has_pc_as_rn = FIELD_GET(GENMASK(19, 16), word) == 15;

	if (first < 0xe800) /* narrow: not high registers, the miscellany or branches */
		return (first >= 0x4400 && first < 0x4800) || first >> 12 == 0xb || first >= 0xd000;
	if ((first & 0xfe00) == 0xea00 || ((first & 0xf800) == 0xf000 && !(word & BIT(15))))
		return has_pc_as_rd;					   /* data processing */
	return (first & 0xfe00) != 0xf800 || has_pc_as_rt || has_pc_as_rn; /* one load or store */
}

#define A32_CONDITION GENMASK(31, 28)
#define A32_CLASS     GENMASK(27, 25)

enum {
	A32_ALWAYS = 14,
	A32_NO_CONDITION = 15,	/* another table of instructions */
	A32_CLASS_MULTIPLE = 4, /* below it, all that compute, load or store one word */
	A32_CLASS_BRANCH = 5,
};

/* Likewise for A32. ERET lies among the miscellaneous instructions. */
static inline bool a32_may_be_waypoint(uint32_t word)
{
	return FIELD_GET(A32_CONDITION, word) == A32_NO_CONDITION ||
	       FIELD_GET(A32_CLASS, word) >= A32_CLASS_MULTIPLE ||
	       FIELD_GET(GENMASK(15, 12), word) == 15 || (word & 0x0f900000) == 0x01000000;
}

/* B or BL. */
static inline bool a32_is_plain_branch(uint32_t word)
{
	return FIELD_GET(A32_CLASS, word) == A32_CLASS_BRANCH &&
	       FIELD_GET(A32_CONDITION, word) != A32_NO_CONDITION;
}

struct meaning a32_plain_branch_meaning(uint32_t word);

/* Decodes any A64 word without Capstone. */
struct meaning a64_meaning_by_mask(uint32_t word);

/* From Capstone's details of an instruction that has no row beyond Capstone. */
struct meaning a64_meaning(const struct cs_insn *insn);
struct meaning aarch32_meaning(const struct cs_insn *insn, enum tw_isa isa);

#endif
