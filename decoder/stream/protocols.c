#include "decoder/stream/protocols.h"

/* Each is in its folder's front_end.c. */
extern const struct protocol etm3_protocol, etm4_protocol, itm_protocol, mtb_protocol, ptm_protocol,
	spe_protocol, stm_protocol;

static const struct {
	const char *name;
	const struct protocol *protocol;
} protocols[PROTOCOL_COUNT] = {
	[TW_PROTOCOL_ETM4] = { "etm4", &etm4_protocol },
	[TW_PROTOCOL_ETE] = { "ete", &etm4_protocol },
	[TW_PROTOCOL_SPE] = { "spe", &spe_protocol },
	[TW_PROTOCOL_OTHER] = { "other", NULL },
	[TW_PROTOCOL_PTM] = { "ptm", &ptm_protocol },
	[TW_PROTOCOL_ETM3] = { "etm3", &etm3_protocol },
	[TW_PROTOCOL_MTB] = { "mtb", &mtb_protocol },
	[TW_PROTOCOL_ITM] = { "itm", &itm_protocol },
	[TW_PROTOCOL_STM] = { "stm", &stm_protocol },
};

const struct protocol *protocol_of(enum tw_protocol protocol)
{
	return (size_t)protocol < PROTOCOL_COUNT ? protocols[protocol].protocol : NULL;
}

const char *protocol_name(size_t protocol)
{
	return protocol < PROTOCOL_COUNT ? protocols[protocol].name : NULL;
}

enum tw_protocol decoded_protocol(size_t index)
{
	for (size_t protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
		if (protocols[protocol].protocol && !index--)
			return (enum tw_protocol)protocol;
	return TW_PROTOCOL_OTHER;
}

const struct protocol *unit_protocol(const struct tw_unit *unit)
{
	static const struct protocol none;
	const struct protocol *protocol = protocol_of(unit->protocol);

	return protocol ? protocol : &none;
}

const char *unit_exception_name(const struct tw_unit *unit, uint64_t type,
				char room[EXCEPTION_NAME_SIZE])
{
	const struct exception_types *types = unit_protocol(unit)->exception_types;

	return types ? types->name(type, unit->m_profile, room) : NULL;
}

bool exception_is_call(const struct tw_unit *unit, uint64_t type)
{
	const struct exception_types *types = unit_protocol(unit)->exception_types;

	return types && type < 64 && !unit->m_profile && types->a_calls & BIT(type);
}

bool exception_is_fault(const struct tw_unit *unit, uint64_t type)
{
	const struct exception_types *types = unit_protocol(unit)->exception_types;

	return types && type < 64 &&
	       (unit->m_profile ? types->m_faults : types->a_faults) & BIT(type);
}
