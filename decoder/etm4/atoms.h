/* The atoms of the 64 atom headers. */
#ifndef DECODER_ETM4_ATOMS_H
#define DECODER_ETM4_ATOMS_H

#include "decoder/core/flow_op.h"
#include "decoder/etm4/fields.h"

/* By header, as for ATOMS_NONE. Header 0 has none, as the zeros that end a segment's packets. */
extern const uint32_t etm_atom_headers[UINT8_MAX + 1];

static inline uint32_t atoms_of_header(uint8_t header)
{
	return etm_atom_headers[header];
}

/* How many atoms a segment's packets have. */
static inline uint32_t atoms_in_packets(uint64_t packets)
{
	uint32_t count = 0;

	for (unsigned i = 0; i < MAX_SEGMENT_PACKETS; i++)
		count += atoms_count(atoms_of_header((uint8_t)(packets >> 8 * i)));
	return count;
}

#endif
