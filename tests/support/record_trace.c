/* The encodings are spelled out here, so that a wrong field in the decoder does not cancel out. */
#include "tests/support/record_trace.h"

#include "base/table.h"

struct encoder {
	struct record_trace trace;
	uint64_t seed;
	uint64_t draws;
	uint64_t time;
	uint16_t channel;
	uint8_t master;
	bool is_mid_byte;
	bool is_gray;
};

static uint64_t below(struct encoder *encoder, uint64_t bound)
{
	return hash_pair(encoder->seed, ++encoder->draws) % bound;
}

/* Many have zeros at the top, as real values do. */
static uint64_t random_value(struct encoder *encoder, unsigned bits)
{
	uint64_t value = below(encoder, BIT(32)) << 32;

	value |= below(encoder, BIT(32));
	return value >> (64 - bits) >> (below(encoder, 4) ? 0 : below(encoder, bits));
}

/* The event of the packet that is put next. */
static void expect(struct encoder *encoder, enum tw_element_kind kind, struct tw_record record)
{
	struct known_event event = { kind, encoder->trace.bytes.count - encoder->is_mid_byte,
				     record };

	if (!ARRAY_PUSH(&encoder->trace.events, event))
		abort();
}

static void put_byte(struct encoder *encoder, uint64_t byte)
{
	bytes_put_le(&encoder->trace.bytes, byte, 1);
}

static void put_varint(struct encoder *encoder, uint64_t value, unsigned least_size)
{
	for (unsigned size = 1; value > 0x7f || size < least_size; value >>= 7, size++)
		put_byte(encoder, value | 0x80);
	put_byte(encoder, value);
}

static void put_itm_source(struct encoder *encoder, unsigned header, uint64_t payload, uint8_t bits)
{
	put_byte(encoder, header | (bits == 32 ? 3U : bits / 8U));
	bytes_put_le(&encoder->trace.bytes, payload, bits / 8);
}

static void put_itm_write(struct encoder *encoder, struct tw_record record)
{
	const uint16_t page = encoder->channel / 32;

	if (!below(encoder, 4))
		encoder->channel = (uint16_t)below(encoder, below(encoder, 8) ? 4 : 256);
	if (encoder->channel / 32 != page)
		put_byte(encoder, encoder->channel / 32U << 4 | 0x08);
	record.channel = encoder->channel;
	expect(encoder, TW_ELEMENT_STIMULUS, record);
	put_itm_source(encoder, encoder->channel % 32U << 3, record.value, record.bits);
}

static void put_itm_event(struct encoder *encoder)
{
	static const unsigned watchpoint_headers[] = { 0x44, 0x4c, 0x84, 0x8c };
	const uint64_t choice = below(encoder, 16), variant = below(encoder, 12);
	struct tw_record record = { .bits = (uint8_t)(8U << variant % 3) };

	record.value = random_value(encoder, record.bits);
	if (choice < 8) {
		put_itm_write(encoder, record);
	} else if (choice < 12) {
		record.bits = variant ? 32 : 8;
		record.value = variant ? 0x8000000 + 2 * below(encoder, 5000) : 0;
		expect(encoder, TW_ELEMENT_PC_SAMPLE, record);
		put_itm_source(encoder, 0x14, record.value, record.bits);
	} else if (choice < 14) {
		record = (struct tw_record){ below(encoder, 512), .bits = 16 };
		expect(encoder, TW_ELEMENT_EXCEPTION_ENTERED + variant % 3, record);
		put_itm_source(encoder, 0x0c, record.value | (variant % 3 + 1) << 12, 16);
	} else if (choice < 15) {
		record.channel = (uint16_t)below(encoder, 4);
		record.access = (enum tw_access)(variant / 3);
		expect(encoder, TW_ELEMENT_WATCHPOINT, record);
		put_itm_source(encoder,
			       watchpoint_headers[record.access] | (unsigned)record.channel << 4U,
			       record.value, record.bits);
	} else {
		record = (struct tw_record){ 1 + below(encoder, 63), .bits = 8 };
		expect(encoder, TW_ELEMENT_COUNTER_WRAP, record);
		put_itm_source(encoder, 0x04, record.value, 8);
	}
}

static void put_local_timestamp(struct encoder *encoder, size_t first_dated)
{
	struct tw_record record = { 1 + random_value(encoder, below(encoder, 4) ? 10 : 27),
				    .delay = (uint8_t)(below(encoder, 4) ? 0 : below(encoder, 4)) };

	expect(encoder, TW_ELEMENT_LOCAL_TIMESTAMP, record);
	if (record.value < 7 && !record.delay) {
		put_byte(encoder, record.value << 4);
	} else {
		put_byte(encoder, 0xc0U | (unsigned)record.delay << 4U);
		put_varint(encoder, record.value, 1);
	}
	encoder->time += record.value;
	for (size_t i = first_dated; i < encoder->trace.events.count; i++) {
		encoder->trace.events.items[i].record.time = encoder->time;
		encoder->trace.events.items[i].record.has_time = true;
	}
}

static void put_itm_turn(struct encoder *encoder)
{
	const uint64_t choice = encoder->trace.bytes.count ? below(encoder, 200) : 0;
	const size_t first = encoder->trace.events.count;

	if (choice == 0) {
		expect(encoder, TW_ELEMENT_SYNC, (struct tw_record){ 0 });
		bytes_put_le(&encoder->trace.bytes, UINT64_C(0x80) << 40, 6);
		encoder->channel = 0;
		/* A decoder that lacks ITMTCR learns from this that events are to wait for one. */
		put_local_timestamp(encoder, first + 1);
	} else if (choice == 1) {
		expect(encoder, TW_ELEMENT_GAP, (struct tw_record){ 0 });
		put_byte(encoder, 0x70);
	} else if (choice == 2) {
		const uint64_t time = random_value(encoder, 64);

		put_byte(encoder, 0x94);
		put_varint(encoder, time % BIT(26) | BIT(27), 4);
		expect(encoder, TW_ELEMENT_TIMESTAMP, (struct tw_record){ .value = time });
		put_byte(encoder, 0xb4);
		put_varint(encoder, time >> 26, 6);
	} else {
		for (uint64_t i = 0; i <= choice % 4; i++)
			put_itm_event(encoder);
		put_local_timestamp(encoder, first);
	}
}

static void put_nibbles(struct encoder *encoder, uint64_t value, unsigned count)
{
	for (; count--; encoder->is_mid_byte = !encoder->is_mid_byte)
		if (encoder->is_mid_byte)
			*ARRAY_LAST(&encoder->trace.bytes) |= (uint8_t)(value >> 4 * count << 4);
		else
			put_byte(encoder, value >> 4 * count & 0xf);
}

static void put_stm_packet(struct encoder *encoder, unsigned opcode, uint64_t value, unsigned bits)
{
	put_nibbles(encoder, opcode, 1U + (opcode > 0xf) + (opcode > 0xff));
	put_nibbles(encoder, value, bits / 4);
}

/* Dates the last event. It sends the nibbles that changed, and at times all of them. */
static void put_stm_timestamp(struct encoder *encoder)
{
	struct known_event *event = ARRAY_LAST(&encoder->trace.events);
	const uint64_t time = encoder->time + random_value(encoder, below(encoder, 64) ? 12 : 56);
	const uint64_t sent = encoder->is_gray ? time ^ time >> 1 : time;
	const uint64_t last = encoder->is_gray ? encoder->time ^ encoder->time >> 1 : encoder->time;
	const uint64_t offset = event->offset;
	unsigned count = below(encoder, 64) ? 0 : 16;

	while (count < 16 && (sent ^ last) >> 4 * count)
		count += count < 12 ? 1 : 2;
	put_nibbles(encoder, count > 12 ? 0xd + (count == 16) : count, 1);
	put_nibbles(encoder, sent, count);
	event->record.time = encoder->time = time;
	event->record.has_time = true;
	expect(encoder, TW_ELEMENT_TIMESTAMP, (struct tw_record){ .value = time });
	ARRAY_LAST(&encoder->trace.events)->offset = offset;
}

static void put_stm_write(struct encoder *encoder)
{
	/* Plain, marked, with a timestamp, and both. */
	static const struct {
		uint8_t bits;
		unsigned opcodes[4];
	} forms[] = {
		{ 32, { 0x6, 0xfa, 0xf6, 0xa } }, { 0, { 0, 0xfe, 0, 0xe } },
		{ 4, { 0xc, 0xfd, 0xfc, 0xd } },  { 8, { 0x4, 0xf8, 0xf4, 0x8 } },
		{ 16, { 0x5, 0xf9, 0xf5, 0x9 } }, { 64, { 0x7, 0xfb, 0xf7, 0xb } },
	};
	const size_t form = below(encoder, 2) ? 0 : below(encoder, ARRAY_SIZE(forms));
	const uint8_t bits = forms[form].bits;
	const uint64_t variant = (below(encoder, 2) ? 0 : below(encoder, 4)) | !bits;
	const uint64_t value = bits ? random_value(encoder, bits) : 0;

	expect(encoder, TW_ELEMENT_STIMULUS,
	       (struct tw_record){ value, .channel = encoder->channel, .master = encoder->master,
				   .bits = bits, .marked = variant & 1 });
	put_stm_packet(encoder, forms[form].opcodes[variant], value, bits);
	if (variant & 2)
		put_stm_timestamp(encoder);
}

static void put_stm_turn(struct encoder *encoder)
{
	const uint64_t choice = encoder->trace.bytes.count ? below(encoder, 400) : 0;
	const uint8_t byte = (uint8_t)below(encoder, 256);

	if (choice == 0) {
		expect(encoder, TW_ELEMENT_SYNC, (struct tw_record){ 0 });
		put_nibbles(encoder, UINT64_MAX, 16);
		put_nibbles(encoder, 0xfffff0, 6);
		put_stm_packet(encoder, 0xf00, encoder->is_gray ? 4 : 3, 4);
		expect(encoder, TW_ELEMENT_FREQUENCY, (struct tw_record){ .value = 19200000 });
		put_stm_packet(encoder, 0xf08, 19200000, 32);
		encoder->channel = encoder->master = 0;
	} else if (choice < 3) {
		expect(encoder, TW_ELEMENT_GAP, (struct tw_record){ 0 });
		put_stm_packet(encoder, choice == 1 ? 0x2 : 0xf2, byte, 8);
		encoder->master = choice == 1 ? encoder->master : 0;
		encoder->channel = 0;
	} else if (choice < 5) {
		expect(encoder, TW_ELEMENT_TRIGGER, (struct tw_record){ .value = byte });
		put_stm_packet(encoder, choice == 3 ? 0xf06 : 0xf07, byte, 8);
		if (choice == 4)
			put_stm_timestamp(encoder);
	} else if (choice < 10) {
		put_stm_packet(encoder, 0x0, 0, 0);
	} else if (choice < 20) {
		put_stm_packet(encoder, 0x1, encoder->master = byte, 8);
		encoder->channel = 0;
	} else if (choice < 30) {
		put_stm_packet(encoder, 0xf3, encoder->channel = (uint16_t)below(encoder, 65536),
			       16);
	} else if (choice < 60) {
		put_stm_packet(encoder, 0x3, byte, 8);
		encoder->channel = (uint16_t)((encoder->channel & 0xff00) | byte);
	} else {
		put_stm_write(encoder);
	}
}

struct record_trace record_trace_make(enum tw_protocol protocol, uint64_t seed, size_t size)
{
	struct encoder encoder = { .seed = seed, .is_gray = seed % 2 };

	while (encoder.trace.bytes.count < size) {
		(protocol == TW_PROTOCOL_ITM ? put_itm_turn : put_stm_turn)(&encoder);
		if (encoder.trace.bytes.failed)
			abort();
	}
	return encoder.trace;
}

void record_trace_free(struct record_trace *trace)
{
	ARRAY_FREE(&trace->bytes);
	ARRAY_FREE(&trace->events);
}
