#include "record/encoder/frames.h"

enum {
	AUX_BYTE = FRAME_DATA_SIZE
};

static void put_port_frame(struct formatter *formatter)
{
	if (formatter->fsync_period ? formatter->frames % formatter->fsync_period == 0
				    : formatter->frames == 0)
		bytes_put_le(&formatter->out, FRAME_FSYNC, sizeof(uint32_t));
	for (size_t at = 0; at < FRAME_SIZE; at += sizeof(uint16_t)) {
		bytes_put(&formatter->out, &formatter->frame[at], sizeof(uint16_t));
		if (formatter->hsync_period && ++formatter->pairs % formatter->hsync_period == 0)
			bytes_put_le(&formatter->out, FRAME_HSYNC, sizeof(uint16_t));
	}
}

static void end_frame(struct formatter *formatter)
{
	if (formatter->fsync_period || formatter->hsync_period)
		put_port_frame(formatter);
	else
		bytes_put(&formatter->out, formatter->frame, FRAME_SIZE);
	formatter->frames++;
	formatter->filled = 0;
	formatter->frame[AUX_BYTE] = 0;
}

static void put_slot(struct formatter *formatter, uint8_t byte)
{
	formatter->frame[formatter->filled++] = byte;
	if (formatter->filled == AUX_BYTE)
		end_frame(formatter);
}

static void put_data(struct formatter *formatter, uint8_t byte)
{
	if (formatter->filled % 2 == 0) {
		formatter->frame[AUX_BYTE] |= (uint8_t)((byte & 1) << formatter->filled / 2);
		byte &= (uint8_t)~FRAME_IS_ID;
	}
	put_slot(formatter, byte);
}

static void put_id(struct formatter *formatter, uint8_t id)
{
	uint8_t byte = (uint8_t)(FIELD_PREP(FRAME_ID, id) | FRAME_IS_ID);

	formatter->id = id;
	if (formatter->filled % 2) {
		/* Only even bytes hold IDs. The last data byte moves behind it, and is flagged. */
		uint8_t *last = &formatter->frame[formatter->filled - 1];
		uint8_t flag = (uint8_t)BIT(formatter->filled / 2);
		uint8_t data = (uint8_t)(*last | !!(formatter->frame[AUX_BYTE] & flag));

		*last = byte;
		formatter->frame[AUX_BYTE] |= flag;
		byte = data;
	}
	put_slot(formatter, byte);
}

static bool repeats_id(const struct formatter *formatter)
{
	return !formatter->filled && formatter->id_period &&
	       formatter->frames % formatter->id_period == 0;
}

void formatter_put(struct formatter *formatter, uint8_t id, const uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		if (UNLIKELY(id != formatter->id))
			put_id(formatter, id);
		if (UNLIKELY(repeats_id(formatter)))
			put_id(formatter, id);
		put_data(formatter, data[at]);
	}
}

void formatter_flush(struct formatter *formatter)
{
	if (formatter->filled)
		put_id(formatter, TRACE_ID_NONE);
	while (formatter->filled)
		put_data(formatter, 0);
	formatter->id = TRACE_ID_NONE;
}
