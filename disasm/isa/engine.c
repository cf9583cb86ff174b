#include "disasm/isa/engine.h"

#include <pthread.h>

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

/* After an IT, Capstone would make whatever it is given next conditional. NOPs use the block up. */
static void leave_it_block(csh handle, cs_insn *it)
{
	static const uint8_t nops[] = { 0x00, 0xbf, 0x00, 0xbf, 0x00, 0xbf, 0x00, 0xbf };
	const uint8_t *code = nops;
	size_t size = sizeof(nops);
	uint64_t address = 0;
	cs_detail detail;
	cs_insn nop = { .detail = &detail };

	if (it->id == ARM_INS_IT)
		while (size && cs_disasm_iter(handle, &code, &size, &address, &nop))
			continue;
}

static enum tw_status decode_locked(struct engine *engine, enum dialect dialect,
				    const uint8_t *code, size_t size, uint64_t address,
				    const cs_insn **insn)
{
	cs_insn *result;

	if (!engine->results[dialect])
		TRY(open_dialect(engine, dialect));
	result = engine->results[dialect];
	if (!cs_disasm_iter(engine->handles[dialect], &code, &size, &address, result))
		return TW_OK;
	if (modes[dialect] & CS_MODE_THUMB)
		leave_it_block(engine->handles[dialect], result);
	*insn = result;
	return TW_OK;
}

enum tw_status engine_decode(struct engine *engine, enum dialect dialect, const uint8_t *code,
			     size_t size, uint64_t address, const cs_insn **insn)
{
	enum tw_status status;

	*insn = NULL;
	pthread_mutex_lock(&capstone_lock);
	status = decode_locked(engine, dialect, code, size, address, insn);
	pthread_mutex_unlock(&capstone_lock);
	return status;
}
