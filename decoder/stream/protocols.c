#include "decoder/stream/protocols.h"

#include "decoder/etm3/etm3.h"
#include "decoder/etm4/etm4.h"
#include "decoder/itm/itm.h"
#include "decoder/mtb/mtb.h"
#include "decoder/ptm/ptm.h"
#include "decoder/spe/front_end.h"
#include "decoder/stm/stm.h"

static const struct protocol *const protocols[] = {
	[TW_PROTOCOL_ETM4] = &etm4_protocol, [TW_PROTOCOL_ETE] = &etm4_protocol,
	[TW_PROTOCOL_SPE] = &spe_protocol,   [TW_PROTOCOL_ITM] = &itm_protocol,
	[TW_PROTOCOL_STM] = &stm_protocol,   [TW_PROTOCOL_PTM] = &ptm_protocol,
	[TW_PROTOCOL_ETM3] = &etm3_protocol, [TW_PROTOCOL_MTB] = &mtb_protocol,
};

const struct protocol *protocol_of(enum tw_protocol protocol)
{
	return (size_t)protocol < ARRAY_SIZE(protocols) ? protocols[protocol] : NULL;
}

enum tw_protocol decoded_protocol(size_t index)
{
	for (size_t protocol = 0; protocol < ARRAY_SIZE(protocols); protocol++)
		if (protocols[protocol] && !index--)
			return (enum tw_protocol)protocol;
	return TW_PROTOCOL_OTHER;
}

bool unit_traces_flow(const struct tw_unit *unit)
{
	const struct protocol *protocol = protocol_of(unit->protocol);

	return protocol && protocol->kind == TRACE_FLOW;
}

bool unit_gives_records(const struct tw_unit *unit)
{
	const struct protocol *protocol = protocol_of(unit->protocol);

	return protocol && protocol->kind == TRACE_RECORDS;
}
