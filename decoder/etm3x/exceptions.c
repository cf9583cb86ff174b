#include "decoder/etm3x/front_end.h"

static const char *name_of(uint64_t type, bool m_profile, char room[EXCEPTION_NAME_SIZE])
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

const struct exception_types etm3x_exception_types = {
	.name = name_of,
	.a_calls = BIT(ETM3X_SMC) | BIT(ETM3X_SVC),
	.a_faults = BIT(ETM3X_UNDEFINED) | BIT(ETM3X_PREFETCH_ABORT) | BIT(ETM3X_DATA_ABORT),
	.m_faults = BIT(9) | BIT(13) | BIT(19) | BIT(21),
};
