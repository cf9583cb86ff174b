/* A binary's counts by instruction. Ranges overlap, and cross the bounds of functions and lines. */
#ifndef ANALYSIS_COVERAGE_EXECUTED_H
#define ANALYSIS_COVERAGE_EXECUTED_H

#include "analysis/instructions.h"
#include "base/array.h"
#include "disasm/scanner.h"

#include <tracewalk/counts.h>

struct counted_instruction {
	uint64_t address;
	uint64_t count;
	uint64_t taken;	      /* 0 unless it is a branch */
	int32_t displacement; /* of a direct branch */
	uint8_t size;	      /* 0 if no whole instruction is there */
	uint8_t isa;	      /* enum tw_isa */
	uint8_t waypoint;     /* enum tw_waypoint */
	uint8_t branch_flags; /* enum tw_branch_flag */
};

struct executed {
	const struct tw_binary_counts *counts;
	struct scanner *scanner;
	ARRAY(struct counted_instruction) instructions; /* those that ran, by address */
	uint64_t unplaced; /* how many more ran in code that is not at hand */
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status executed_init(struct executed *executed,
					const struct tw_binary_counts *counts);
void executed_free(struct executed *executed);

/* The first instruction that ran at or after an address, or NULL. */
const struct counted_instruction *executed_from(const struct executed *executed, uint64_t address);

/* The one that ran at exactly this address, or NULL. */
const struct counted_instruction *executed_at(const struct executed *executed, uint64_t address);

/* Decodes any instruction, without counts. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status executed_decode(const struct executed *executed, enum tw_isa isa,
					  uint64_t address,
					  struct counted_instruction *instruction);

/* How often a function was entered. A loop back to its first instruction is no entry. */
uint64_t executed_entries(const struct executed *executed, const struct tw_symbol *function);

/* How many instructions a binary ran in all. It needs no code. */
uint64_t instruction_total(const struct tw_binary_counts *counts);

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline bool instruction_is_conditional(const struct counted_instruction *instruction)
{
	return is_branch(instruction->waypoint) &&
	       instruction->branch_flags & TW_BRANCH_CONDITIONAL;
}

static inline uint64_t instruction_target(const struct counted_instruction *instruction)
{
	return instruction->address + (uint64_t)(int64_t)instruction->displacement;
}

#endif
