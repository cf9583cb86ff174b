#include "formats/read/raw/slips.h"

enum {
	TRIAL_SIZE = 32 * FRAME_SIZE, /* by which each other way to cut frames is judged */
	READ_SIZE = 8 * TRIAL_SIZE,
	TRACE_ID_TRIGGER = 0x7d,
};

static unsigned frame_oddities(const uint8_t *raw, struct id_set ids, uint8_t *id)
{
	static const uint8_t padding[FRAME_SIZE];
	unsigned oddities = 0;
	struct frame frame;

	frame_decode(raw, id, &frame);
	for (const struct frame_span *span = frame.spans; span < frame.spans + frame.span_count;
	     span++)
		oddities += span->id == TRACE_ID_NONE
				    ? memcmp(frame.bytes + span->start, padding, span->size) != 0
				    : span->id != TRACE_ID_TRIGGER && !id_set_has(ids, span->id);
	return oddities;
}

static unsigned trial_oddities(const uint8_t *bytes, size_t size, struct id_set ids)
{
	uint8_t id = TRACE_ID_TRIGGER; /* whatever comes before the first ID is let pass */
	unsigned oddities = 0;

	for (size_t at = 0; at + FRAME_SIZE <= MIN(size, TRIAL_SIZE); at += FRAME_SIZE)
		oddities += frame_oddities(bytes + at, ids, &id);
	return oddities;
}

/* How far from the start of an odd frame the next begins. Of equals, the fewest bytes are lost. */
static size_t next_frame(const uint8_t *odd, size_t size, struct id_set ids)
{
	unsigned to_beat = trial_oddities(odd + FRAME_SIZE, size - FRAME_SIZE, ids) / 2;
	size_t best = FRAME_SIZE;

	for (size_t step = FRAME_SIZE - 1; step && to_beat; step--) {
		unsigned oddities = trial_oddities(odd + step, size - step, ids);

		if (oddities < to_beat) {
			to_beat = oddities;
			best = step;
		}
	}
	return best;
}

enum tw_status cut_at_slip(const struct store *store, struct id_set ids, struct layout *frames,
			   uint64_t *next)
{
	uint8_t bytes[READ_SIZE + FRAME_SIZE + TRIAL_SIZE];
	uint8_t id = TRACE_ID_TRIGGER;
	uint64_t tried_until = 0;

	*next = frames->end;
	for (uint64_t from = frames->start; from < frames->end; from += READ_SIZE) {
		const size_t size = (size_t)MIN(sizeof(bytes), frames->end - from);

		TRY(store_read(store, from, bytes, size));
		for (size_t at = 0; at < READ_SIZE && at + FRAME_SIZE <= size; at += FRAME_SIZE) {
			if (!frame_oddities(bytes + at, ids, &id) || from + at < tried_until)
				continue;

			size_t step = next_frame(bytes + at, size - at, ids);

			if (step != FRAME_SIZE) {
				frames->end = from + at;
				*next = frames->end + step;
				return TW_OK;
			}
			/* So that noise is not tried sixteen ways at each frame. */
			tried_until = from + at + TRIAL_SIZE / 4;
		}
	}
	return TW_OK;
}
