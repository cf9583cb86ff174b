/* T32's IT instruction, which makes up to four instructions after it conditional. */
#ifndef DISASM_IT_BLOCK_H
#define DISASM_IT_BLOCK_H

#include "base/bits.h"

#include <tracewalk/code.h>

#define T32_FIRST_WIDE	 0xe800 /* first halfwords from here up begin 32-bit instructions */
#define T32_IT		 0xbf00
#define T32_IT_OPCODE	 GENMASK(15, 8)
#define T32_IT_CONDITION GENMASK(7, 4)
#define T32_IT_MASK	 GENMASK(3, 0)

/* An ITSTATE is the low byte of an IT, as far as it has been used up. */
#define OUTSIDE_IT_BLOCK 0

static inline uint8_t t32_size(const uint8_t *bytes)
{
	return load_le16(bytes) >= T32_FIRST_WIDE ? 4 : 2;
}

/* How many instructions this one covers: 0 unless it is an IT. */
static inline unsigned it_length(const uint8_t *bytes)
{
	uint16_t halfword = load_le16(bytes);

	if ((halfword & T32_IT_OPCODE) != T32_IT || !(halfword & T32_IT_MASK) ||
	    FIELD_GET(T32_IT_CONDITION, halfword) == 0xf)
		return 0;
	return 4 - (unsigned)__builtin_ctz(halfword);
}

/*
 * How many instructions from start on an earlier IT may cover. Any halfword counts that would be
 * an IT whose block leads to start: calling a branch conditional in error is harmless, but the
 * reverse would reject good trace.
 */
unsigned it_left_at(const uint8_t *code, size_t start);

/* The ITSTATE of the instruction at an ELF virtual address. Here only a true IT counts. */
uint8_t it_state_at(const struct tw_binary *binary, enum tw_isa isa, uint64_t address);

#endif
