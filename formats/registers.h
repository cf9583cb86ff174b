/* The registers of trace units by name, as snapshots, options and info all have them. */
#ifndef FORMATS_REGISTERS_H
#define FORMATS_REGISTERS_H

#include "base/bits.h"

#include <tracewalk/capture.h>

struct named_register {
	const char *name;
	const char *key;    /* in JSON; NULL if it is left out */
	size_t offset;	    /* in struct tw_registers */
	uint32_t protocols; /* that have it, as bits */
	uint32_t setting;   /* enum tw_setting; 0 if it is never worked out */
	bool is_needed;	    /* with 0 in its place, trace may be misread */
};

/* Number index of all; NULL past the last. */
const struct named_register *register_at(size_t index);

static inline bool register_is_of(const struct named_register *named, enum tw_protocol protocol)
{
	return named->protocols & BIT(protocol);
}

static inline uint32_t register_get(const struct tw_registers *registers,
				    const struct named_register *named)
{
	uint32_t value;

	memcpy(&value, (const char *)registers + named->offset, sizeof(value));
	return value;
}

static inline void register_set(struct tw_registers *registers, const struct named_register *named,
				uint32_t value)
{
	memcpy((char *)registers + named->offset, &value, sizeof(value));
}

#endif
