#include "formats/read/raw/given.h"

#include "formats/registers.h"

bool registers_suit(const struct tw_open_opts *opts, enum tw_protocol protocol)
{
	const struct named_register *named;
	bool names_any = false;

	for (size_t i = 0; (named = register_at(i)); i++) {
		if (opts->given & named->setting && register_is_of(named, protocol))
			return true;
		names_any |= (opts->given & named->setting) != 0;
	}
	return !names_any;
}

struct tw_unit given_unit(const struct tw_open_opts *opts, enum tw_protocol protocol, uint8_t id,
			  uint32_t *given)
{
	struct tw_unit unit = {
		.protocol = protocol, .cpu = -1, .trace_id = id, .midr = opts->midr
	};
	const struct named_register *named;

	*given = protocol_is_given(opts) ? TW_SETTING_PROTOCOL : 0U;
	for (size_t i = 0; registers_suit(opts, protocol) && (named = register_at(i)); i++) {
		if (!register_is_of(named, protocol))
			continue;
		register_set(&unit.registers, named, register_get(&opts->registers, named));
		if (register_get(&opts->registers, named) || opts->given & named->setting)
			*given |= named->setting;
	}
	if (!unit.registers.trctraceidr)
		unit.registers.trctraceidr = id;
	return unit;
}

enum tw_status check_registers(const struct input *input, const struct tw_capture *capture)
{
	ARRAY_FOR(unit, &capture->units)
		if (registers_suit(&input->opts, unit->info.protocol))
			return TW_OK;
	return FAIL(input->error, TW_EINVAL,
		    "%s: the registers that are given are not those of its protocol; leave them "
		    "out, or name the protocol with --protocol",
		    input->name);
}
