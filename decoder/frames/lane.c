#include "decoder/frames/lane.h"

bool lane_init(struct lane *lane, size_t chunk_size)
{
	/* A frame that began in the last chunk can add to this one. */
	*lane = (struct lane){ .bytes = calloc(1, LANE_MAX_REST + FRAME_SIZE + chunk_size +
							  LANE_SLACK) };
	return lane->bytes && ARRAY_RESERVE(&lane->marks, LANE_MAX_REST);
}

void lane_free(struct lane *lane)
{
	free(lane->bytes);
	ARRAY_FREE(&lane->marks);
}

void lane_clear(struct lane *lane)
{
	lane->size = 0;
	lane->at = 0;
	lane->marks.count = 0;
	lane->mark = 0;
}

static void copy_rest(struct lane *lane, struct lane_rest *rest)
{
	rest->size = lane->size - lane->at;
	for (uint32_t i = 0; i < rest->size; i++) {
		rest->bytes[i] = lane->bytes[lane->at + i];
		rest->offsets[i] = lane_offset(lane, lane->at + i);
	}
}

void lane_save(struct lane *lane, struct lane_rest *rest)
{
	memset(rest, 0, sizeof(*rest));
	copy_rest(lane, rest);
}

void lane_restore(struct lane *lane, const struct lane_rest *rest)
{
	lane_clear(lane);
	for (uint32_t i = 0; i < rest->size; i++) {
		lane->bytes[lane->size++] = rest->bytes[i];
		lane->marks.items[lane->marks.count++] =
			(struct lane_mark){ rest->offsets[i], i, 0 };
	}
}

void lane_compact(struct lane *lane)
{
	struct lane_rest rest;

	copy_rest(lane, &rest);
	lane_restore(lane, &rest);
}
