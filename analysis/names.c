#include "analysis/names.h"

#include "base/bits.h"

#include <stdio.h>
#include <string.h>

/* The M-profile exception types that stand for interrupts 0 to 7, and 8 to 495. */
enum {
	M_LOW_IRQ_BASE = 0x10,
	M_LOW_IRQ_COUNT = 8,
	M_HIGH_IRQ_BASE = 0x200,
	M_IRQ_COUNT = 496,
};

/* The A-profile exception types of calls. In ETMv3 and PTM, the first is only SMC's. */
enum {
	A_CALL = 2,
	A_ETM3X_SVC = 10,
};

const char *isa_name(size_t isa)
{
	static const char *const names[] = {
		[TW_ISA_A64] = "a64",
		[TW_ISA_A32] = "a32",
		[TW_ISA_T32] = "t32",
	};

	return NAME_AT(names, isa);
}

const char *waypoint_name(size_t waypoint)
{
	static const char *const names[] = {
		[TW_WAYPOINT_NONE] = "none",	     [TW_WAYPOINT_DIRECT] = "direct",
		[TW_WAYPOINT_INDIRECT] = "indirect", [TW_WAYPOINT_ISB] = "isb",
		[TW_WAYPOINT_WAIT] = "wait",	     [TW_WAYPOINT_TSTART] = "tstart",
		[TW_WAYPOINT_BARRIER] = "barrier",
	};

	return NAME_AT(names, waypoint);
}

const char *protocol_name(size_t protocol)
{
	static const char *const names[] = {
		[TW_PROTOCOL_ETM4] = "etm4", [TW_PROTOCOL_ETE] = "ete",
		[TW_PROTOCOL_SPE] = "spe",   [TW_PROTOCOL_OTHER] = "other",
		[TW_PROTOCOL_PTM] = "ptm",   [TW_PROTOCOL_ETM3] = "etm3",
		[TW_PROTOCOL_MTB] = "mtb",   [TW_PROTOCOL_ITM] = "itm",
		[TW_PROTOCOL_STM] = "stm",
	};

	return NAME_AT(names, protocol);
}

const char *framing_name(size_t framing)
{
	static const char *const names[] = {
		[TW_FRAMING_AUTO] = "auto",	  [TW_FRAMING_NONE] = "none",
		[TW_FRAMING_MEMORY] = "memory",	  [TW_FRAMING_TPIU] = "tpiu",
		[TW_FRAMING_DSTREAM] = "dstream",
	};

	return NAME_AT(names, framing);
}

const char *security_name(size_t security)
{
	static const char *const names[] = {
		[TW_SECURE] = "secure",
		[TW_NON_SECURE] = "non-secure",
		[TW_ROOT] = "root",
		[TW_REALM] = "realm",
	};

	return NAME_AT(names, security);
}

const char *transaction_name(size_t transaction)
{
	static const char *const names[] = {
		[TW_TRANSACTION_OPEN] = "open",
		[TW_TRANSACTION_START] = "start",
		[TW_TRANSACTION_COMMIT] = "commit",
		[TW_TRANSACTION_FAILURE] = "failure",
	};

	return NAME_AT(names, transaction);
}

static const char *irq_name(uint64_t number, char *room)
{
	snprintf(room, EXCEPTION_NAME_SIZE, "IRQ %u", (unsigned)number);
	return room;
}

const char *exception_name(uint64_t type, bool m_profile, char room[EXCEPTION_NAME_SIZE])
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
	static const char *const m_names[] = {
		[0x01] = "reset",	 [0x02] = "NMI",      [0x03] = "HardFault",
		[0x04] = "MemManage",	 [0x05] = "BusFault", [0x06] = "UsageFault",
		[0x07] = "SecureFault",	 [0x0b] = "SVCall",   [0x0c] = "DebugMonitor",
		[0x0e] = "PendSV",	 [0x0f] = "SysTick",  [0x18] = "debug halt",
		[0x19] = "lazy FP push", [0x1a] = "lockup",
	};

	if (!m_profile)
		return NAME_AT(a_names, type);
	if (type >= M_LOW_IRQ_BASE && type < M_LOW_IRQ_BASE + M_LOW_IRQ_COUNT)
		return irq_name(type - M_LOW_IRQ_BASE, room);
	if (type >= M_HIGH_IRQ_BASE + M_LOW_IRQ_COUNT && type < M_HIGH_IRQ_BASE + M_IRQ_COUNT)
		return irq_name(type - M_HIGH_IRQ_BASE, room);
	return NAME_AT(m_names, type);
}

const char *exception_number_name(uint64_t number, char room[EXCEPTION_NAME_SIZE])
{
	if (number >= M_LOW_IRQ_BASE)
		return irq_name(number - M_LOW_IRQ_BASE, room);
	return number ? exception_name(number, true, room) : "thread mode";
}

static const char *etm3x_exception_name(uint64_t type, bool m_profile, char *room)
{
	static const char *const a_names[] = {
		[1] = "debug halt",
		[2] = "SMC",
		[3] = "Hyp entry",
		[4] = "asynchronous abort",
		[5] = "Jazelle or ThumbEE check",
		[8] = "reset",
		[9] = "undefined instruction",
		[10] = "SVC",
		[11] = "prefetch abort",
		[12] = "data abort",
		[13] = "generic",
		[14] = "IRQ",
		[15] = "FIQ",
	};
	/* The architecture's numbers, where they differ; 0 if the type is reserved. */
	static const uint8_t m_numbers[] = { 0,	 17, 18, 19, 20, 21, 22, 23, 16, 6, 2, 11,
					     12, 4,  14, 15, 0,	 1,  0,	 3,  0,	 5, 0, 0 };

	if (!m_profile)
		return NAME_AT(a_names, type);
	if (type < ARRAY_SIZE(m_numbers))
		type = m_numbers[type];
	return type ? exception_number_name(type, room) : NULL;
}

static bool has_etm3x_types(const struct tw_unit *unit)
{
	return unit->protocol == TW_PROTOCOL_ETM3 || unit->protocol == TW_PROTOCOL_PTM;
}

const char *unit_exception_name(const struct tw_unit *unit, uint64_t type,
				char room[EXCEPTION_NAME_SIZE])
{
	if (has_etm3x_types(unit))
		return etm3x_exception_name(type, unit->m_profile, room);
	return exception_name(type, unit->m_profile, room);
}

bool exception_is_call(const struct tw_unit *unit, uint64_t type)
{
	return !unit->m_profile &&
	       (type == A_CALL || (has_etm3x_types(unit) && type == A_ETM3X_SVC));
}

bool exception_is_fault(const struct tw_unit *unit, uint64_t type)
{
	/* Traps, undefined instructions, aborts and all that is called a fault, by the tables
	 * above. */
	const uint64_t a_types =
		has_etm3x_types(unit) ? BIT(9) | GENMASK(12, 11) : BIT(0x03) | GENMASK(0x0c, 0x0a);
	const uint64_t m_types =
		has_etm3x_types(unit) ? BIT(9) | BIT(13) | BIT(19) | BIT(21) : GENMASK(0x07, 0x03);

	return type < 64 && (unit->m_profile ? m_types : a_types) & BIT(type);
}

const char *binary_short_name(const struct tw_binary *binary)
{
	const char *path = tw_binary_path(binary);
	const char *name = basename(path);

	return *name ? name : path;
}
