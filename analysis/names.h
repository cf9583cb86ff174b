/* The words for the API's values, the same in every output and on the command line. */
#ifndef ANALYSIS_NAMES_H
#define ANALYSIS_NAMES_H

#include <tracewalk/elements.h>

/* Each gives NULL past the last value of its enum. */
const char *isa_name(size_t isa);
const char *waypoint_name(size_t waypoint);
const char *protocol_name(size_t protocol);
const char *framing_name(size_t framing);
const char *security_name(size_t security);
const char *transaction_name(size_t transaction);

enum {
	EXCEPTION_NAME_SIZE = 32
};

/* The name of a type of exception in ETMv4 or ETE, which may lie in room; NULL if the type is
 * reserved. */
const char *exception_name(uint64_t type, bool m_profile, char room[EXCEPTION_NAME_SIZE]);

/* The same by an M-profile exception's number in the architecture, which is what a DWT sends. */
const char *exception_number_name(uint64_t number, char room[EXCEPTION_NAME_SIZE]);

/* The same by the numbers of a unit's own protocol. */
const char *unit_exception_name(const struct tw_unit *unit, uint64_t type,
				char room[EXCEPTION_NAME_SIZE]);

/* Is it the A or R profile's SVC, HVC or SMC, which has run when it is taken? */
bool exception_is_call(const struct tw_unit *unit, uint64_t type);

/* Is it raised by an instruction that cannot complete? */
bool exception_is_fault(const struct tw_unit *unit, uint64_t type);

/* The last part of a binary's path. */
const char *binary_short_name(const struct tw_binary *binary);

/* An entry of a table of names, or NULL past the last. */
#define NAME_AT(names, index) ((index) < sizeof(names) / sizeof(*(names)) ? (names)[index] : NULL)

#endif
