#include "decoder/frames/frame.h"

#include "decoder/frames/vector.h"

static void add_span(struct frame *frame, uint8_t id, unsigned start, unsigned end)
{
	frame->spans[frame->span_count] =
		(struct frame_span){ id, (uint8_t)start, (uint8_t)(end - start) };
	frame->span_count = (uint8_t)(frame->span_count + (start < end));
}

void frame_decode(const uint8_t raw[FRAME_SIZE], uint8_t *id, struct frame *frame)
{
	unsigned start = 0;

	frame_restore(raw, frame->bytes);
	memset(frame->bytes + FRAME_SIZE, 0, FRAME_SIZE);
	frame->span_count = 0;
	for (unsigned changes = frame_id_bytes(raw); changes; changes &= changes - 1) {
		const struct id_change change = frame_first_change(raw, changes);

		add_span(frame, *id, start, change.at);
		add_span(frame, *id, change.at + 1, change.next);
		start = change.next;
		*id = change.id;
	}
	add_span(frame, *id, start, FRAME_DATA_SIZE);
}

bool frame_is_barrier(const uint8_t raw[FRAME_SIZE])
{
	for (size_t at = 0; at < FRAME_SIZE; at += sizeof(uint32_t))
		if (load_le32(raw + at) != FRAME_FSYNC)
			return false;
	return true;
}
