/* The atoms of the 64 atom headers. */
#ifndef DECODER_ETM_ATOMS_H
#define DECODER_ETM_ATOMS_H

#include "decoder/etm/fields.h"

/*
 * Atoms as one word: the oldest in bit 0, 1 for E, and a 1 above the newest to mark the end. So
 * ATOMS_NONE is 1, and shifting right drops the oldest.
 */
enum {
	ATOMS_NONE = 1
};

extern const uint32_t etm_atom_headers[64];

static inline uint32_t atoms_of_header(uint8_t header)
{
	return etm_atom_headers[header - ETM_ATOM];
}

static inline uint32_t atoms_count(uint32_t atoms)
{
	return 31 - (uint32_t)__builtin_clz(atoms);
}

#endif
