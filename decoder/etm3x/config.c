#include "decoder/etm3x/config.h"

static struct tw_registers usual_registers(const struct tw_unit *unit)
{
	if (unit->protocol == TW_PROTOCOL_PTM)
		return (struct tw_registers){ .etmidr = CORTEX_A15_ETMIDR,
					      .etmccer = CORTEX_A15_ETMCCER };
	if (unit->m_profile)
		return (struct tw_registers){ .etmidr = CORTEX_M4_ETMIDR,
					      .etmccer = CORTEX_M4_ETMCCER };
	return (struct tw_registers){ .etmidr = CORTEX_A7_ETMIDR, .etmccer = CORTEX_A7_ETMCCER };
}

static struct tw_registers registers_of(const struct tw_unit *unit)
{
	struct tw_registers registers = unit->registers;

	if (registers.etmidr)
		return registers;
	registers.etmidr = usual_registers(unit).etmidr;
	if (!registers.etmccer)
		registers.etmccer = usual_registers(unit).etmccer;
	return registers;
}

void etm3x_configure(struct tw_unit *unit)
{
	unit->registers = registers_of(unit);

	uint64_t major = FIELD_GET(ETMIDR_MAJOR, unit->registers.etmidr);

	if (major == ETMIDR_MAJOR_ETM3 || major == ETMIDR_MAJOR_PTM)
		unit->protocol = major == ETMIDR_MAJOR_PTM ? TW_PROTOCOL_PTM : TW_PROTOCOL_ETM3;
	else if (!unit->skipped)
		unit->skipped =
			"ETMIDR is that of neither ETMv3 nor a PTM; correct it, or leave it out";
}

struct etm3x_config etm3x_config_of(const struct tw_unit *unit)
{
	const struct tw_registers registers = registers_of(unit);
	const uint32_t control = registers.etmcr;
	const uint8_t minor = (uint8_t)FIELD_GET(ETMIDR_MINOR, registers.etmidr);
	const bool is_ptm = unit->protocol == TW_PROTOCOL_PTM;
	/* In PFT 1.0 the bits of ETMCCER that tell of timestamps mean nothing. */
	const uint32_t timestamps = is_ptm && !minor ? 0 : registers.etmccer;

	return (struct etm3x_config){
		.minor = minor,
		.context_id_size = (uint8_t)(BIT(FIELD_GET(ETMCR_CONTEXT_ID_SIZE, control)) / 2),
		.is_ptm = is_ptm,
		.m_profile = unit->m_profile,
		.cycle_accurate = control & ETMCR_CYCLE_ACCURATE,
		.alternative_addresses =
			is_ptm || (minor >= 4 && registers.etmidr & ETMIDR_ALTERNATIVE),
		.wide_timestamps = timestamps & ETMCCER_WIDE_TIMESTAMPS,
		.gray_timestamps = !(timestamps & ETMCCER_BINARY_TIMESTAMPS),
		.return_stack = is_ptm && control & ETMCR_RETURN_STACK,
		.barriers_are_waypoints = is_ptm && registers.etmccer & ETMCCER_BARRIERS,
		.atom_per_halfword = !is_ptm && !(registers.etmidr & ETMIDR_WHOLE_T32),
		.data_trace = !is_ptm && control & (ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES),
		.data_addresses = !is_ptm && control & ETMCR_DATA_ADDRESSES,
		.data_only = !is_ptm && control & ETMCR_DATA_ONLY,
	};
}
