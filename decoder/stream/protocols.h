/* The protocol table: which front end decodes a unit. */
#ifndef DECODER_STREAM_PROTOCOLS_H
#define DECODER_STREAM_PROTOCOLS_H

#include "decoder/core/protocol.h"

/* NULL for a protocol that does not go through the push decoder. */
const struct protocol *protocol_of(enum tw_protocol protocol);

/* Number index of those that protocol_of() knows. TW_PROTOCOL_OTHER past the last. */
enum tw_protocol decoded_protocol(size_t index);

/* The same in every output and on the command line. NULL past the last. */
const char *protocol_name(size_t protocol);

/* All zeros if it has none. */
const struct protocol *unit_protocol(const struct tw_unit *unit);

/* Does its trace give the path that ran? */
static inline bool unit_traces_flow(const struct tw_unit *unit)
{
	return unit_protocol(unit)->kind == TRACE_FLOW;
}

static inline bool unit_gives_records(const struct tw_unit *unit)
{
	return unit_protocol(unit)->kind == TRACE_RECORDS;
}

static inline bool unit_gives_samples(const struct tw_unit *unit)
{
	return unit_protocol(unit)->kind == TRACE_SAMPLES;
}

/* The name may lie in room. NULL if the type is reserved, or the unit tells none. */
const char *unit_exception_name(const struct tw_unit *unit, uint64_t type,
				char room[EXCEPTION_NAME_SIZE]);

/* Is it the A or R profile's SVC, HVC or SMC, which has run when it is taken? */
bool exception_is_call(const struct tw_unit *unit, uint64_t type);

/* Is it raised by an instruction that cannot complete? */
bool exception_is_fault(const struct tw_unit *unit, uint64_t type);

#endif
