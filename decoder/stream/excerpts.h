/* Excerpts: the atoms from one address in the kernel to the next, each kept once. */
#ifndef DECODER_STREAM_EXCERPTS_H
#define DECODER_STREAM_EXCERPTS_H

#include "decoder/core/capture.h"

enum excerpt_ending {
	ENDS_UNTOLD, /* the trace broke off, or the excerpt is too long */
	ENDS_AT_ADDRESS,
	ENDS_IN_EXCEPTION,
};

struct excerpt {
	uint64_t start;
	uint64_t end;	     /* the next address, or the exception's return address */
	uint32_t first_word; /* an index into atoms */
	uint16_t atom_count;
	uint8_t ending; /* enum excerpt_ending */
	uint8_t optional_waypoints;
	bool return_stack;
};

/* In the order of the trace. All zeros is none. */
struct excerpts {
	ARRAY(struct excerpt) all;
	ARRAY(uint64_t) atoms; /* the oldest in bit 0; 1 for E */
};

static inline bool excerpt_atom(const struct excerpts *excerpts, const struct excerpt *excerpt,
				uint32_t number)
{
	return excerpts->atoms.items[excerpt->first_word + number / 64] & BIT(number % 64);
}

/*
 * Reads all of a capture, for what ran in some memory spaces. Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status excerpts_gather(struct excerpts *excerpts,
					  const struct tw_capture *capture, uint8_t memory_spaces);
void excerpts_free(struct excerpts *excerpts);

#endif
