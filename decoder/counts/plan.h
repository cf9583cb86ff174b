/*
 * For every byte of a window of trace, the step that would begin there. Vector instructions work
 * this out for all bytes at once. Going from one step to the next is then a single load, where
 * parsing would be a chain of four.
 */
#ifndef DECODER_COUNTS_PLAN_H
#define DECODER_COUNTS_PLAN_H

#include "decoder/etm/address_forms.h"

#include <stddef.h>

enum {
	PLAN_SIZE = 1024,
	PLAN_MARGIN = 32, /* a vector's width, by which each pass looks further than the next */
	PLAN_READS = PLAN_SIZE + 4 * PLAN_MARGIN,
	MAX_STEP_ATOM_PACKETS = 7,
	MAX_STEP_SIZE = MAX_STEP_ATOM_PACKETS + MAX_ADDRESS_SIZE,
};

struct plan {
	uint8_t sizes[PLAN_SIZE +
		      PLAN_MARGIN]; /* above MAX_STEP_SIZE if no address ends the step */
	uint8_t atom_packets[PLAN_SIZE];
	uint8_t forms[PLAN_SIZE + 3 * PLAN_MARGIN]; /* of an address packet that begins there */
};

/*
 * While a plan is made, each byte has the distance to the nearest packet that is no atom, and that
 * packet's size. Three passes each double how far it looks.
 */
#define NEAREST_DISTANCE GENMASK(7, 5)
#define NEAREST_SIZE	 GENMASK(4, 0)

enum {
	NOT_AN_ADDRESS = MAX_STEP_SIZE + 1, /* in place of a size */
	NONE_NEAR = UINT8_MAX,
	RUN_TOO_LONG = MAX_STEP_ATOM_PACKETS + NEAREST_SIZE, /* the size of a step with none near */
};

/*
 * Each plans at least size bytes, up to PLAN_SIZE, and reads no more than PLAN_READS. The second is
 * for x86-64 processors with AVX2.
 */
void plan_portable(struct plan *restrict plan, const uint8_t *restrict bytes, size_t size);
void plan_avx2(struct plan *restrict plan, const uint8_t *restrict bytes, size_t size);

/* A size in whole vectors. */
static inline size_t plan_rounded(size_t size)
{
	return (size + PLAN_MARGIN - 1) / PLAN_MARGIN * PLAN_MARGIN;
}

#endif
