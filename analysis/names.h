/* The words for the API's values, the same in every output and on the command line. */
#ifndef ANALYSIS_NAMES_H
#define ANALYSIS_NAMES_H

#include "decoder/stream/protocols.h"

#include <tracewalk/elements.h>

/* Each gives NULL past the last value of its enum. */
const char *isa_name(size_t isa);
const char *waypoint_name(size_t waypoint);
const char *framing_name(size_t framing);
const char *security_name(size_t security);
const char *transaction_name(size_t transaction);

/* The last part of a binary's path. */
const char *binary_short_name(const struct tw_binary *binary);

#endif
