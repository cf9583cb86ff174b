/* What the types of exception mean. Each protocol numbers them in its own way. */
#ifndef DECODER_CORE_EXCEPTIONS_H
#define DECODER_CORE_EXCEPTIONS_H

#include "base/bits.h"

enum {
	EXCEPTION_NAME_SIZE = 32,
	M_FIRST_IRQ = 16, /* its number in the M profile */
};

/* The sets are of types, as bits. */
struct exception_types {
	/* The name may lie in room. NULL if the type is reserved. */
	const char *(*name)(uint64_t type, bool m_profile, char room[EXCEPTION_NAME_SIZE]);
	uint64_t a_calls; /* the A or R profile's SVC, HVC and SMC */
	/* Traps, undefined instructions, aborts and all that is called a fault: */
	uint64_t a_faults;
	uint64_t m_faults;
};

/* The name for an M-profile exception's number in the architecture, which is what a DWT sends. */
const char *exception_number_name(uint64_t number, char room[EXCEPTION_NAME_SIZE]);

#endif
