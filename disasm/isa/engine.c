#include "disasm/isa/engine.h"

#include "disasm/it_block.h"

#include <pthread.h>

enum {
	T32_NOP = 0xbf00,
	IT_OF_ONE = 0x8, /* the mask */
	MAX_IT_LENGTH = 4,
};

static const cs_mode modes[DIALECT_COUNT] = {
	[DIALECT_A64] = CS_MODE_ARM,
	[DIALECT_A32] = CS_MODE_ARM,
	[DIALECT_T32] = CS_MODE_THUMB,
	[DIALECT_A32_V8] = CS_MODE_V8,
	[DIALECT_T32_V8] = CS_MODE_THUMB | CS_MODE_V8,
	[DIALECT_T32_M] = CS_MODE_THUMB | CS_MODE_MCLASS,
};

/*
 * Capstone fills static tables and buffers on first use, without a lock, and which ones depends on
 * its release. Code is decoded once and cached, so threads lose little by taking turns.
 */
static pthread_mutex_t capstone_lock = PTHREAD_MUTEX_INITIALIZER;

void engine_close(struct engine *engine)
{
	for (size_t i = 0; i < DIALECT_COUNT; i++) {
		if (engine->results[i]) {
			cs_free(engine->results[i], 1);
			cs_close(&engine->handles[i]);
		}
	}
}

static enum tw_status open_dialect(struct engine *engine, enum dialect dialect)
{
	cs_arch architecture = dialect == DIALECT_A64 ? CS_ARCH_ARM64 : CS_ARCH_ARM;
	csh *handle = &engine->handles[dialect];

	if (cs_open(architecture, modes[dialect], handle) != CS_ERR_OK)
		return TW_ENOMEM;
	if (cs_option(*handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		engine->results[dialect] = cs_malloc(*handle);
	if (engine->results[dialect])
		return TW_OK;
	cs_close(handle);
	return TW_ENOMEM;
}

/* Capstone keeps its own ITSTATE, which only decoding an instruction can change. */
static void decode_for_effect(csh handle, uint16_t halfword)
{
	const uint8_t bytes[] = { (uint8_t)halfword, (uint8_t)(halfword >> 8) };
	const uint8_t *code = bytes;
	cs_detail detail;

	cs_disasm_iter(handle, &code, &(size_t){ sizeof(bytes) }, &(uint64_t){ 0 },
		       &(cs_insn){ .detail = &detail });
}

static enum tw_status decode_locked(struct engine *engine, enum dialect dialect, uint8_t it_state,
				    const uint8_t *code, size_t size, uint64_t address,
				    const cs_insn **insn)
{
	if (!engine->results[dialect])
		TRY(open_dialect(engine, dialect));

	csh handle = engine->handles[dialect];
	cs_insn *result = engine->results[dialect];

	if (it_state)
		decode_for_effect(handle, T32_IT | (it_state & T32_IT_CONDITION) | IT_OF_ONE);
	if (cs_disasm_iter(handle, &code, &size, &address, result))
		*insn = result;
	/* NOPs use up what is left of a block, or it would cover whatever is decoded next. */
	if (it_state || (*insn && modes[dialect] & CS_MODE_THUMB && result->id == ARM_INS_IT))
		for (unsigned i = 0; i < MAX_IT_LENGTH; i++)
			decode_for_effect(handle, T32_NOP);
	return TW_OK;
}

enum tw_status engine_decode(struct engine *engine, enum dialect dialect, uint8_t it_state,
			     const uint8_t *code, size_t size, uint64_t address,
			     const cs_insn **insn)
{
	enum tw_status status;

	*insn = NULL;
	pthread_mutex_lock(&capstone_lock);
	status = decode_locked(engine, dialect, it_state, code, size, address, insn);
	pthread_mutex_unlock(&capstone_lock);
	return status;
}
