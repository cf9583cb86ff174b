/* The units and packets of ETMv3, PTM and the MTB by name. */
#include "tests/support/script.h"
#include "tests/support/test.h"

void script_take_aarch32_options(struct tw_unit *unit, struct script_words *words)
{
	static const struct {
		const char *flag;
		uint32_t etmcr;
	} flags[] = {
		{ "cycles", ETMCR_CYCLE_ACCURATE },
		{ "context-ids", ETMCR_CONTEXT_ID_SIZE },
		{ "return-stack", ETMCR_RETURN_STACK },
		{ "data", ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES },
	};

	unit->registers.etmidr = take_number(words, "etmidr");
	unit->registers.etmccer = take_number(words, "etmccer");
	FOR_ROWS(flag, flags)
		unit->registers.etmcr |= take_flag(words, flag->flag) ? flag->etmcr : 0;
}

static uint32_t take_position(struct script_words *words)
{
	struct code_address address = take_address(words);

	return address.value | address.thumb;
}

static void take_context(struct aarch32_encoder *encoder, struct script_words *words)
{
	uint32_t id = take_number(words, "cid");

	encoder->context.context_id = id ? id : encoder->context.context_id;
	encoder->context.security = take_flag(words, "secure") ? TW_SECURE : TW_NON_SECURE;
	encoder->context.exception_level = 2 * take_flag(words, "hyp");
}

static void put_isync(struct aarch32_encoder *encoder, struct script_words *words,
		      enum tw_sync_reason reason)
{
	take_context(encoder, words);
	reason = take_flag(words, "enabled")	? TW_SYNC_ENABLED
		 : take_flag(words, "overflow") ? TW_SYNC_OVERFLOW
						: reason;
	aarch32_put_isync(encoder, take_position(words), reason);
}

static void put_exception(struct aarch32_encoder *encoder, struct script_words *words)
{
	const uint16_t type = take_digits(words, 10);
	const bool cancel = take_flag(words, "cancel");

	take_context(encoder, words);
	aarch32_put_branch(encoder, take_position(words), type, cancel);
}

static void put_jump(struct aarch32_encoder *encoder, struct script_words *words)
{
	const unsigned flags = take_flag(words, "exception") * TW_JUMP_EXCEPTION |
			       take_flag(words, "start") * TW_JUMP_START;
	const uint32_t source = take_position(words);

	aarch32_put_jump(encoder, source, take_position(words), flags);
}

static void put_atoms(struct aarch32_encoder *encoder, struct script_words *words,
		      const char *atoms)
{
	REQUIRE(!atoms[strspn(atoms, "EN")], "%s: \"%s\" is no packet", words->place, atoms);
	for (; *atoms; atoms++)
		aarch32_put_atom(encoder, *atoms == 'E');
	aarch32_flush(encoder);
}

void script_encode_aarch32(struct aarch32_encoder *encoder, struct script_words *words)
{
	const char *name = take_word(words);

	if (!strcmp(name, "start")) {
		aarch32_put_async(encoder);
		put_isync(encoder, words, TW_SYNC_ENABLED);
	} else if (!strcmp(name, "async")) {
		aarch32_put_async(encoder);
	} else if (!strcmp(name, "isync")) {
		put_isync(encoder, words, TW_SYNC_PERIODIC);
	} else if (!strcmp(name, "at")) {
		aarch32_put_branch(encoder, take_position(words), 0, false);
	} else if (!strcmp(name, "exception")) {
		put_exception(encoder, words);
	} else if (!strcmp(name, "eret")) {
		aarch32_put_header(encoder, ETM3X_EXCEPTION_RETURN);
	} else if (!strcmp(name, "update")) {
		aarch32_put_waypoint_update(encoder, take_position(words));
	} else if (!strcmp(name, "context")) {
		take_context(encoder, words);
		aarch32_put_context_id(encoder);
	} else if (!strcmp(name, "timestamp")) {
		encoder->time = take_digits(words, 16);
		aarch32_put_timestamp(encoder);
	} else if (!strcmp(name, "jump")) {
		put_jump(encoder, words);
	} else if (!strcmp(name, "hex")) {
		take_bytes(words, &encoder->out);
	} else {
		put_atoms(encoder, words, name);
	}
}
