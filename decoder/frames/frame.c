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
	uint8_t aux = raw[FRAME_DATA_SIZE];
	unsigned start = 0;

	frame_restore(raw, frame->bytes);
	memset(frame->bytes + FRAME_SIZE, 0, FRAME_SIZE);
	frame->span_count = 0;
	for (unsigned changes = frame_id_bytes(raw); changes; changes &= changes - 1) {
		unsigned pair = (unsigned)__builtin_ctz(changes);
		unsigned at = 2 * pair;

		add_span(frame, *id, start, at);
		start = at + 1;
		/* With its auxiliary bit set, a change waits for one more byte. */
		if (aux >> pair & 1 && start < FRAME_DATA_SIZE) {
			add_span(frame, *id, start, start + 1);
			start++;
		}
		*id = (uint8_t)FIELD_GET(FRAME_ID, raw[at]);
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
