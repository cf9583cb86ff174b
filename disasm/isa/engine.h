/* Capstone, made stateless and safe to use from several threads. */
#ifndef DISASM_ISA_ENGINE_H
#define DISASM_ISA_ENGINE_H

#include "base/status.h"

#include <capstone.h>
#include <tracewalk/code.h>

/* Capstone has no one mode that takes all of A32 or of T32. The first three are enum tw_isa's. */
enum dialect {
	DIALECT_A64 = TW_ISA_A64,
	DIALECT_A32 = TW_ISA_A32,
	DIALECT_T32 = TW_ISA_T32,
	DIALECT_A32_V8,
	DIALECT_T32_V8,
	DIALECT_T32_M,
	DIALECT_COUNT,
};

/* Zeroed, it is ready. Each handle is opened on first use. */
struct engine {
	csh handles[DIALECT_COUNT];
	cs_insn *results[DIALECT_COUNT];
};

void engine_close(struct engine *engine);

/*
 * Decodes the instruction that is these bytes, under an ITSTATE. *insn lasts until the next call,
 * and is NULL if Capstone rejects it. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status engine_decode(struct engine *engine, enum dialect dialect,
					uint8_t it_state, const uint8_t *code, size_t size,
					uint64_t address, const cs_insn **insn);

#endif
