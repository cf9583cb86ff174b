#include "decoder/etm4/front_end.h"

/* The M-profile types below the first of these are the architecture's numbers. */
enum {
	M_OTHER_TYPES = 0x18,
	M_HIGH_IRQ_BASE = 0x200, /* stands for interrupt 0, but the first eight have low types */
	M_IRQ_COUNT = 496,
};

static const char *name_of(uint64_t type, bool m_profile, char room[EXCEPTION_NAME_SIZE])
{
	static const char *const a_names[] = {
		[0x00] = "PE reset",
		[0x01] = "debug halt",
		[0x02] = "call",
		[0x03] = "trap",
		[0x04] = "system error",
		[0x06] = "instruction debug",
		[0x07] = "data debug",
		[0x0a] = "alignment",
		[0x0b] = "instruction fault",
		[0x0c] = "data fault",
		[0x0e] = "IRQ",
		[0x0f] = "FIQ",
		[0x18] = "transaction failure",
	};
	static const char *const m_others[] = { "debug halt", "lazy FP push", "lockup" };
	const uint64_t number = type - M_HIGH_IRQ_BASE + M_FIRST_IRQ;

	if (!m_profile)
		return NAME_AT(a_names, type);
	if (type < M_OTHER_TYPES)
		return type ? exception_number_name(type, room) : NULL;
	if (number >= M_OTHER_TYPES && number < M_FIRST_IRQ + M_IRQ_COUNT)
		return exception_number_name(number, room);
	return NAME_AT(m_others, type - M_OTHER_TYPES);
}

const struct exception_types etm4_exception_types = {
	.name = name_of,
	.a_calls = BIT(EXCEPTION_CALL),
	.a_faults = BIT(EXCEPTION_TRAP) | GENMASK(EXCEPTION_DATA_FAULT, 0x0a),
	.m_faults = GENMASK(0x07, 0x03),
};
