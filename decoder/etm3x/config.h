/* What the registers of an ETMv3 or a PTM say of its trace. Linux calls the two together etm3x. */
#ifndef DECODER_ETM3X_CONFIG_H
#define DECODER_ETM3X_CONFIG_H

#include "decoder/etm3x/fields.h"

#include <tracewalk/capture.h>

struct etm3x_config {
	uint8_t minor; /* of the version */
	uint8_t context_id_size;
	bool is_ptm;
	bool m_profile;
	bool cycle_accurate;
	bool alternative_addresses;
	bool wide_timestamps;
	bool gray_timestamps;
	/* PTM: */
	bool return_stack;
	bool barriers_are_waypoints;
	/* ETMv3: */
	bool atom_per_halfword;
	bool data_trace;
	bool data_addresses;
	bool data_only;
};

#define ETM3X_PROTOCOLS (BIT(TW_PROTOCOL_ETM3) | BIT(TW_PROTOCOL_PTM))

static inline bool is_etm3x(enum tw_protocol protocol)
{
	return protocol == TW_PROTOCOL_ETM3 || protocol == TW_PROTOCOL_PTM;
}

/* Settles the protocol by ETMIDR. Without that register, it fills in those of a usual core. */
void etm3x_configure(struct tw_unit *unit);

struct etm3x_config etm3x_config_of(const struct tw_unit *unit);

#endif
