/* The protocol table: which front end decodes a unit. */
#ifndef DECODER_STREAM_PROTOCOLS_H
#define DECODER_STREAM_PROTOCOLS_H

#include "decoder/core/capture.h"

/* NULL for a protocol that does not go through the push decoder. */
const struct protocol *protocol_of(enum tw_protocol protocol);

/* Number index of those that protocol_of() knows. TW_PROTOCOL_OTHER past the last. */
enum tw_protocol decoded_protocol(size_t index);

/* Does its trace give the path that ran? */
bool unit_traces_flow(const struct tw_unit *unit);
/* Is it an ITM or an STM? */
bool unit_gives_records(const struct tw_unit *unit);

#endif
