/*
 * The length table: for every byte of a window of trace, the segment that would begin there. Vector
 * instructions work this out for all bytes at once. Going from one segment to the next is then a
 * single load, where parsing would be a chain of four.
 */
#ifndef DECODER_ETM4_LENGTH_TABLE_H
#define DECODER_ETM4_LENGTH_TABLE_H

#include "decoder/core/flow_op.h"
#include "decoder/etm4/address_forms.h"

#include <stddef.h>

enum {
	WINDOW_SIZE = 1024,
	WINDOW_MARGIN = 32, /* a vector's width, by which each pass looks further than the next */
	WINDOW_READS = WINDOW_SIZE + 4 * WINDOW_MARGIN,
};

struct length_table {
	/* Above MAX_SEGMENT_SIZE if no address ends the segment. */
	uint8_t sizes[WINDOW_SIZE + WINDOW_MARGIN];
	uint8_t atom_packets[WINDOW_SIZE];
	uint8_t forms[WINDOW_SIZE + 3 * WINDOW_MARGIN]; /* of an address packet that begins there */
};

/*
 * While a table is made, each byte has the distance to the nearest packet that is no atom, and that
 * packet's size. Three passes each double how far it looks.
 */
#define NEAREST_DISTANCE GENMASK(7, 5)
#define NEAREST_SIZE	 GENMASK(4, 0)

enum {
	NOT_AN_ADDRESS = MAX_SEGMENT_SIZE + 1, /* in place of a size */
	NONE_NEAR = UINT8_MAX,
	RUN_TOO_LONG =
		MAX_SEGMENT_PACKETS + NEAREST_SIZE, /* the size of a segment with none near */
};

/*
 * Each covers at least size bytes, up to WINDOW_SIZE, and reads no more than WINDOW_READS. The
 * second is for x86-64 processors with AVX2.
 */
void length_table_portable(struct length_table *restrict table, const uint8_t *restrict bytes,
			   size_t size);
void length_table_avx2(struct length_table *restrict table, const uint8_t *restrict bytes,
		       size_t size);

/* A size in whole vectors. */
static inline size_t in_whole_vectors(size_t size)
{
	return (size + WINDOW_MARGIN - 1) / WINDOW_MARGIN * WINDOW_MARGIN;
}

#endif
