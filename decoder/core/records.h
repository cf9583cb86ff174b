/* What the front ends of ITM and STM share: their input, their records and their losses. */
#ifndef DECODER_CORE_RECORDS_H
#define DECODER_CORE_RECORDS_H

#include "decoder/core/protocol.h"
#include "decoder/core/skipped.h"

/* ITMTCR.TraceBusID and STMTCSR.TRACEID. */
#define CONTROL_TRACE_ID GENMASK(22, 16)

/* What a parser is given. The SOURCE_SLACK bytes past the end may be read too. */
struct source_bytes {
	const uint8_t *at;
	uint32_t size;
	bool final; /* no more follow */
};

static inline struct source_bytes unread_bytes(const struct source_turn *turn)
{
	const struct source_buffer *buffer = turn->buffer;

	return (struct source_bytes){ buffer->bytes + buffer->at, buffer->size - buffer->at,
				      turn->final };
}

static inline struct source_bytes bytes_from(struct source_bytes bytes, size_t index)
{
	return (struct source_bytes){ bytes.at + index, bytes.size - (uint32_t)index, bytes.final };
}

/* The details of a protocol's losses, with their cures; or NULL. */
struct loss_wording {
	const char *unsynced;
	const char *overflow;
};

/* The first member of such a front end. */
struct record_front_end {
	struct front_end base;
	struct follower *follower;
	const struct loss_wording *wording;
	struct skipped skipped; /* since the last packet */
};

/* Does a packet show a loss, or end one? Only then is one of the next two needed. */
static inline bool records_meet_loss(const struct record_front_end *records,
				     const struct tw_packet *packet)
{
	const uint64_t kinds =
		BIT(TW_PACKET_UNSYNCED) | BIT(TW_PACKET_BAD) | BIT(TW_PACKET_OVERFLOW);

	return UNLIKELY(kinds & BIT(packet->kind) || records->skipped.size ||
			records->skipped.loss);
}

/* For next_packet(): sets *loss if the packet shows one. */
void records_describe_loss(struct record_front_end *records, const struct tw_packet *packet,
			   struct tw_loss *loss);

/* For decode(), before a packet's elements: gives the gap that it ends, and the one it is. */
void records_give_gaps(struct record_front_end *records, const struct tw_packet *packet);

/* The fields that a record has in common with its packet. */
static inline struct tw_record record_of_packet(const struct tw_packet *packet)
{
	return (struct tw_record){ .value = packet->value,
				   .time = packet->timestamp,
				   .channel = packet->channel,
				   .master = packet->master,
				   .bits = packet->bits,
				   .marked = packet->marked,
				   .has_time = packet->has_timestamp };
}

/* Is its value a whole program counter? */
static inline bool record_has_pc(enum tw_element_kind kind, const struct tw_record *record)
{
	return record->bits == 32 &&
	       (kind == TW_ELEMENT_PC_SAMPLE ||
		(kind == TW_ELEMENT_WATCHPOINT && record->access == TW_ACCESS_PC));
}

/* Bytes in which plain packets can be parsed without a look at the end. */
struct plain_bytes {
	const uint8_t *at;
	uint32_t starts; /* a packet may begin in so many */
};

/* longest: a packet's size, with what its parser looks ahead. */
static inline struct plain_bytes plain_bytes_of(const struct record_front_end *records,
						const struct source_turn *turn, uint32_t longest)
{
	const struct source_buffer *buffer = turn->buffer;
	const uint32_t end = MIN(turn->end, buffer->size - MIN(buffer->size, longest));
	struct plain_bytes bytes = { .at = buffer->bytes + buffer->at };

	if (end > buffer->at && !records->skipped.loss)
		bytes.starts = MIN(end - buffer->at, MAX_PLAIN_BYTES);
	return bytes;
}

/* Lists a plain packet of an ITM or STM, with all that it can have. */
static ALWAYS_INLINE void packet_set_plain(struct plain_packets *packets, size_t number,
					   size_t byte, const struct tw_packet *parsed)
{
	struct tw_packet *packet = &packets->items[number];

	packets->list[number] = listed_packet_of(packets, packet, byte);
	packet->kind = parsed->kind;
	packet->size = parsed->size;
	packet->value = parsed->value;
	packet->cycles = parsed->cycles;
	packet->has_cycles = parsed->has_cycles;
	packet->timestamp = parsed->timestamp;
	packet->channel = parsed->channel;
	packet->master = parsed->master;
	packet->bits = parsed->bits;
	packet->marked = parsed->marked;
	packet->has_timestamp = parsed->has_timestamp;
}

#endif
