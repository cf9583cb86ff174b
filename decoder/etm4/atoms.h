/* The atoms of the 64 atom headers. */
#ifndef DECODER_ETM4_ATOMS_H
#define DECODER_ETM4_ATOMS_H

#include "decoder/core/flow_op.h"
#include "decoder/etm4/fields.h"

#include <tracewalk/packets.h>

/* By header, as for ATOMS_NONE. Header 0 has none, as the zeros that end a segment's packets. */
extern const uint32_t etm_atom_headers[UINT8_MAX + 1];
extern const uint8_t etm_atom_counts[UINT8_MAX + 1];

/* Any other header gives no atoms. */
static inline void set_atoms_of_header(struct tw_packet *packet, uint8_t header)
{
	const uint8_t count = etm_atom_counts[header];

	packet->atoms = etm_atom_headers[header] & ~(1U << count);
	packet->atom_count = count;
}

/* How many atoms a segment's packets have. */
static inline uint32_t atoms_in_packets(uint64_t packets)
{
	uint32_t count = 0;

	for (unsigned i = 0; i < MAX_SEGMENT_PACKETS; i++)
		count += etm_atom_counts[(uint8_t)(packets >> 8 * i)];
	return count;
}

#endif
