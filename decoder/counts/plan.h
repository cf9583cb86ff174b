/*
 * For every byte of a window of trace, the step that would begin there. Vector instructions work
 * this out for all bytes at once. Going from one step to the next is then a single load, where
 * parsing would be a chain of four.
 */
#ifndef DECODER_COUNTS_PLAN_H
#define DECODER_COUNTS_PLAN_H

#include "decoder/etm/fields.h"

enum {
	PLAN_SIZE = 1024,
	PLAN_MARGIN = 32, /* a vector's width, by which each pass looks further than the next */
	PLAN_READS = PLAN_SIZE + 4 * PLAN_MARGIN,
	MAX_STEP_ATOM_PACKETS = 7,
	MAX_STEP_SIZE = MAX_STEP_ATOM_PACKETS + 9,
};

/* An address packet's form: the low four bits of its header, except for these two. */
enum {
	FORM_SHORT_IS0_TWO_BYTES = 7,
	FORM_SHORT_IS1_TWO_BYTES = 8,
	FORM_COUNT = 16,
};

struct plan {
	uint8_t sizes[PLAN_SIZE]; /* above MAX_STEP_SIZE if no address ends the step */
	uint8_t atom_packets[PLAN_SIZE];
	uint8_t forms[PLAN_SIZE + 3 * PLAN_MARGIN]; /* of an address packet that begins there */
};

/* While a plan is made, each byte has the distance to a packet that is no atom, and its size. */
#define NEAREST_DISTANCE GENMASK(7, 5)
#define NEAREST_SIZE	 GENMASK(4, 0)

enum {
	NOT_AN_ADDRESS = MAX_STEP_SIZE + 1,
	NONE_NEAR = UINT8_MAX,
	RUN_TOO_LONG = MAX_STEP_ATOM_PACKETS + NEAREST_SIZE, /* the size of a step with none near */
};

/* The loops below are written so that compilers vectorise them: fixed counts, and no branches. */

static ALWAYS_INLINE uint8_t all_if(bool condition)
{
	return (uint8_t)-condition;
}

static ALWAYS_INLINE void plan_packets(const uint8_t *restrict bytes, uint8_t *restrict nearest,
				       uint8_t *restrict forms)
{
	for (size_t i = 0; i < PLAN_SIZE + 3 * PLAN_MARGIN; i++) {
		uint8_t header = bytes[i];
		uint8_t is_match =
			all_if((uint8_t)(header - ETM_ADDRESS_MATCH) < ETM_ADDRESS_HISTORY);
		uint8_t is_short = all_if((uint8_t)(header - ETM_ADDRESS_SHORT) < 2);
		uint8_t is_32 = all_if((uint8_t)(header - ETM_ADDRESS_32) < 2);
		uint8_t is_64 = all_if((uint8_t)(header - ETM_ADDRESS_64) < 2);
		uint8_t is_longer = is_short & all_if(bytes[i + 1] >= ADDRESS_SHORT_MORE);
		uint8_t size =
			(uint8_t)((is_match & (NOT_AN_ADDRESS ^ 1)) |
				  (is_short & (NOT_AN_ADDRESS ^ 2)) |
				  (is_32 & (NOT_AN_ADDRESS ^ 5)) | (is_64 & (NOT_AN_ADDRESS ^ 9)));

		nearest[i] =
			(uint8_t)((size ^ NOT_AN_ADDRESS) - is_longer) | all_if(header >= ETM_ATOM);
		forms[i] = (uint8_t)((header & (FORM_COUNT - 1)) + (is_longer & 2));
	}
}

/* The nearer of two, the second of which is a distance further on. */
static ALWAYS_INLINE uint8_t nearer(uint8_t here, uint8_t further, unsigned distance)
{
	uint8_t extra = (uint8_t)FIELD_PREP(NEAREST_DISTANCE, distance);
	uint8_t ceiling = (uint8_t)(NONE_NEAR - extra);
	uint8_t moved = (uint8_t)(MIN(further, ceiling) + extra);

	return MIN(here, moved);
}

/* It reads PLAN_READS bytes. */
static ALWAYS_INLINE void plan_make(struct plan *restrict plan, const uint8_t *restrict bytes)
{
	uint8_t within_1[PLAN_SIZE + 3 * PLAN_MARGIN];
	uint8_t within_2[PLAN_SIZE + 2 * PLAN_MARGIN];
	uint8_t within_4[PLAN_SIZE + PLAN_MARGIN];

	plan_packets(bytes, within_1, plan->forms);
	for (size_t i = 0; i < sizeof(within_2); i++)
		within_2[i] = nearer(within_1[i], within_1[i + 1], 1);
	for (size_t i = 0; i < sizeof(within_4); i++)
		within_4[i] = nearer(within_2[i], within_2[i + 2], 2);
	for (size_t i = 0; i < PLAN_SIZE; i++) {
		uint8_t nearest = nearer(within_4[i], within_4[i + 4], 4);
		uint8_t distance = nearest >> FIELD_SHIFT(NEAREST_DISTANCE);

		plan->atom_packets[i] = distance;
		plan->sizes[i] = (uint8_t)(distance + (nearest & (uint8_t)NEAREST_SIZE));
	}
}

#endif
