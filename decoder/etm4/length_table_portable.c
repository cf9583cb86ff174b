/* These loops have no branches, so compilers turn them into NEON or SSE2. */
#include "decoder/etm4/length_table.h"

static inline uint8_t all_if(bool condition)
{
	return (uint8_t)-condition;
}

/* If the header is one of count from first, the size, folded with NOT_AN_ADDRESS; otherwise 0. */
static inline uint8_t size_if(uint8_t header, uint8_t first, uint8_t count, uint8_t size)
{
	return all_if((uint8_t)(header - first) < count) & (NOT_AN_ADDRESS ^ size);
}

static inline void classify(const uint8_t *restrict bytes, uint8_t *restrict nearest,
			    uint8_t *restrict forms, size_t end)
{
	for (size_t i = 0; i < end; i++) {
		uint8_t header = bytes[i];
		uint8_t size = NOT_AN_ADDRESS ^
			       (size_if(header, ETM_ADDRESS_MATCH, ETM_ADDRESS_HISTORY, 1) |
				size_if(header, ETM_ADDRESS_SHORT, 2, 2) |
				size_if(header, ETM_ADDRESS_32, 2, 5) |
				size_if(header, ETM_ADDRESS_64, 2, 9));
		uint8_t is_longer = all_if(size == 2) & all_if(bytes[i + 1] >= ADDRESS_SHORT_MORE);

		nearest[i] = (uint8_t)(size - is_longer) | all_if(header >= ETM_ATOM);
		forms[i] = (uint8_t)(header % FORM_COUNT + (is_longer & FORM_LONGER));
	}
}

/* The nearer of two, the second of which is a distance further on. */
static inline uint8_t nearer(uint8_t here, uint8_t further, unsigned distance)
{
	uint8_t extra = (uint8_t)FIELD_PREP(NEAREST_DISTANCE, distance);
	uint8_t ceiling = (uint8_t)(NONE_NEAR - extra);
	uint8_t moved = (uint8_t)(MIN(further, ceiling) + extra);

	return MIN(here, moved);
}

/* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): each loop is shorter than the last. */
void length_table_portable(struct length_table *restrict table, const uint8_t *restrict bytes,
			   size_t size)
{
	const size_t end = in_whole_vectors(size);
	uint8_t within_1[WINDOW_SIZE + 3 * WINDOW_MARGIN];
	uint8_t within_2[WINDOW_SIZE + 2 * WINDOW_MARGIN];
	uint8_t within_4[WINDOW_SIZE + WINDOW_MARGIN];

	classify(bytes, within_1, table->forms, end + 3 * WINDOW_MARGIN);
	for (size_t i = 0; i < end + 2 * WINDOW_MARGIN; i++)
		within_2[i] = nearer(within_1[i], within_1[i + 1], 1);
	for (size_t i = 0; i < end + WINDOW_MARGIN; i++)
		within_4[i] = nearer(within_2[i], within_2[i + 2], 2);
	for (size_t i = 0; i < end; i++) {
		uint8_t nearest = nearer(within_4[i], within_4[i + 4], 4);
		uint8_t distance = nearest >> FIELD_SHIFT(NEAREST_DISTANCE);

		table->atom_packets[i] = distance;
		table->sizes[i] = (uint8_t)(distance + (nearest & (uint8_t)NEAREST_SIZE));
	}
}
/* NOLINTEND(clang-analyzer-core.CallAndMessage) */
