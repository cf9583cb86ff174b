#include "decoder/etm4/config.h"

enum {
	ARCHPART_TRACE = 0xa13,
	ARCHVER_ETE = 5,
	TRCDATA_IMPLEMENTED = 3,
	MIN_CYCLE_BITS = 12,
};

enum tw_protocol etm_protocol_of(const struct tw_unit *unit)
{
	uint32_t devarch = unit->registers.trcdevarch;

	if (FIELD_GET(TRCDEVARCH_ARCHPART, devarch) != ARCHPART_TRACE)
		return unit->protocol;
	return FIELD_GET(TRCDEVARCH_ARCHVER, devarch) == ARCHVER_ETE ? TW_PROTOCOL_ETE
								     : TW_PROTOCOL_ETM4;
}

static uint8_t version_of(const struct tw_unit *unit)
{
	const struct tw_registers *registers = &unit->registers;

	if (unit->protocol == TW_PROTOCOL_ETE)
		return (uint8_t)ETM_VERSION(5,
					    FIELD_GET(TRCDEVARCH_REVISION, registers->trcdevarch));
	/* With no TRCIDR1, as in raw trace, accept the packets of every version. */
	if (!registers->trcidr1)
		return ETM_VERSION(4, 6);
	return (uint8_t)ETM_VERSION(4, FIELD_GET(TRCIDR1_TRCARCHMIN, registers->trcidr1));
}

static uint8_t vmid_size_of(uint32_t idr2, uint8_t version)
{
	uint8_t size = (uint8_t)FIELD_GET(TRCIDR2_VMIDSIZE, idr2);
	bool wide = (size == 2 || size == 4) && version >= ETM_VERSION(4, 1);

	return size == 1 || wide ? size : 0;
}

static enum thread_field thread_field_of(uint32_t configr, uint8_t vmid_size)
{
	/* A narrow VMID is a guest's number, and cannot hold a thread's ID. */
	if (configr & (TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT) && vmid_size == sizeof(uint32_t))
		return THREAD_IN_VMID;
	return configr & TRCCONFIGR_CID ? THREAD_IN_CONTEXT_ID : THREAD_IN_NOTHING;
}

static bool traces_conditionals(uint32_t configr)
{
	uint64_t mode = FIELD_GET(TRCCONFIGR_COND, configr);

	return (mode >= 1 && mode <= 3) || mode == 7;
}

struct etm_config etm_config_of(const struct tw_unit *unit)
{
	uint32_t configr = unit->registers.trcconfigr;
	uint32_t idr0 = unit->registers.trcidr0;
	uint32_t idr2 = unit->registers.trcidr2;
	uint8_t version = version_of(unit);
	uint8_t vmid_size = vmid_size_of(idr2, version);
	bool ete = unit->protocol == TW_PROTOCOL_ETE;

	return (struct etm_config){
		.max_speculation = unit->registers.trcidr8,
		.cycle_mask = (uint32_t)BIT(MIN_CYCLE_BITS + FIELD_GET(TRCIDR2_CCSIZE, idr2)) - 1,
		.thread_field = thread_field_of(configr, vmid_size),
		.version = version,
		.context_id_size = FIELD_GET(TRCIDR2_CIDSIZE, idr2) == 4 ? 4 : 0,
		.vmid_size = vmid_size,
		.ete = ete,
		.m_profile = unit->m_profile,
		.cycle_counts_commit = !(idr0 & TRCIDR0_COMMOPT && idr0 & TRCIDR0_TRCCCI),
		.has_q = idr0 & TRCIDR0_QSUPP,
		.return_stack = configr & TRCCONFIGR_RS,
		.waits_are_waypoints = idr2 & TRCIDR2_WFXMODE && version >= ETM_VERSION(4, 3),
		.transaction_start_is_p0 = !(idr0 & TRCIDR0_COMMTRANS),
		.timestamps_need_marker = idr0 & TRCIDR0_TSMARK && version >= ETM_VERSION(5, 1),
		.data_trace = !ete && FIELD_GET(TRCIDR0_TRCDATA, idr0) == TRCDATA_IMPLEMENTED &&
			      configr & TRCCONFIGR_INSTP0 &&
			      configr & (TRCCONFIGR_DA | TRCCONFIGR_DV),
		.conditional_trace = !ete && idr0 & TRCIDR0_TRCCOND && traces_conditionals(configr),
	};
}

const char *etm_unsupported(const struct tw_unit *unit)
{
	uint32_t configr = unit->registers.trcconfigr;

	if (unit->protocol == TW_PROTOCOL_ETE)
		return NULL;
	if (configr & TRCCONFIGR_INSTP0)
		return "data trace is not decoded; record with TRCCONFIGR.INSTP0 = 0";
	if (traces_conditionals(configr))
		return "conditional-instruction trace is not decoded; record with TRCCONFIGR.COND = 0";
	return NULL;
}
