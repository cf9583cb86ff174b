/* What a trace unit's registers mean for decoding. */
#ifndef DECODER_ETM4_CONFIG_H
#define DECODER_ETM4_CONFIG_H

#include "decoder/core/flow_op.h"
#include "decoder/etm4/fields.h"

#include <tracewalk/capture.h>

/* Versions in one order: ETMv4.3 is ETM_VERSION(4, 3), and ETE 1.n is ETM_VERSION(5, n). */
#define ETM_VERSION(major, minor) ((major) << 4 | (minor))

struct etm_config {
	uint32_t max_speculation;
	uint32_t cycle_mask;
	enum thread_field thread_field;
	uint8_t version;
	uint8_t context_id_size;
	uint8_t vmid_size;
	bool ete;
	bool m_profile;
	bool cycle_counts_commit; /* commit mode 0 */
	bool has_q;
	bool return_stack;
	bool waits_are_waypoints;
	bool transaction_start_is_p0;
	bool timestamps_need_marker;
	bool data_trace;
	bool conditional_trace;
};

static inline bool etm_is_protocol(enum tw_protocol protocol)
{
	return protocol == TW_PROTOCOL_ETM4 || protocol == TW_PROTOCOL_ETE;
}

/* ETMv4 or ETE, by TRCDEVARCH if it was recorded: recorders label ETMv4 units as ETE. */
enum tw_protocol etm_protocol_of(const struct tw_unit *unit);

struct etm_config etm_config_of(const struct tw_unit *unit);

/* Static words on why the unit's flow cannot be followed, or NULL. Its packets still parse. */
const char *etm_unsupported(const struct tw_unit *unit);

#endif
