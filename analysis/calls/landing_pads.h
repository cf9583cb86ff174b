/*
 * Where an exception lands for each call that it passes through, from the tables that the unwinder
 * itself reads: .eh_frame, and the call sites in the LSDAs that it points to.
 */
#ifndef ANALYSIS_CALLS_LANDING_PADS_H
#define ANALYSIS_CALLS_LANDING_PADS_H

#include "base/status.h"
#include "base/table.h"

#include <tracewalk/code.h>

/* Code whose calls share a landing pad, in ELF virtual addresses. */
struct call_site {
	uint64_t start;
	uint64_t size;
	size_t next; /* 1 + the index of another with that pad, or 0 */
};

/* Of any number of binaries, each read when it is first asked about. All zeros is an empty one. */
struct landing_pads {
	struct table binaries;
	struct table pads; /* a binary and an address to 1 + an index into sites */
	ARRAY(struct call_site) sites;
};

/* Gives the number of the pad at an address, or 0. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status landing_pad_at(struct landing_pads *pads, const struct tw_binary *binary,
					 uint64_t address, size_t *pad);

/* Does an exception land there from the call that would return to this ELF virtual address? */
bool landing_pad_serves(const struct landing_pads *pads, size_t pad, uint64_t return_address);

void landing_pads_free(struct landing_pads *pads);

#endif
