/* Parses one SPE packet. It is inline, so that a header which is a constant costs no tests. */
#ifndef DECODER_SPE_PARSER_H
#define DECODER_SPE_PARSER_H

#include "decoder/spe/fields.h"

#include <tracewalk/spe.h>

struct spe_packet {
	enum tw_spe_packet_kind kind;
	uint32_t size;
	uint64_t payload;
	uint8_t index;
};

static ALWAYS_INLINE bool spe_header_is(uint8_t header, uint8_t base, uint64_t variable)
{
	return (header & ~variable) == base;
}

/* The packet of a header that has a payload. */
static ALWAYS_INLINE struct spe_packet spe_with_payload(enum tw_spe_packet_kind kind,
							uint8_t header, uint64_t index_mask,
							const uint8_t *bytes)
{
	unsigned size = 1U << FIELD_GET(SPE_HEADER_SIZE, header);

	return (struct spe_packet){ .kind = kind,
				    .size = 1 + size,
				    .payload = load_le64(bytes + 1) & UINT64_MAX >> (64 - 8 * size),
				    .index = (uint8_t)(header & index_mask) };
}

/* A packet whose header is one byte. */
static ALWAYS_INLINE struct spe_packet spe_parse_short(uint8_t header, const uint8_t *bytes)
{
	if (spe_header_is(header, SPE_ADDRESS, SPE_HEADER_INDEX))
		return spe_with_payload(TW_SPE_PACKET_ADDRESS, header, SPE_HEADER_INDEX, bytes);
	if (spe_header_is(header, SPE_COUNTER, SPE_HEADER_INDEX))
		return spe_with_payload(TW_SPE_PACKET_COUNTER, header, SPE_HEADER_INDEX, bytes);
	if (spe_header_is(header, SPE_EVENTS, SPE_HEADER_SIZE))
		return spe_with_payload(TW_SPE_PACKET_EVENTS, header, 0, bytes);
	if (spe_header_is(header, SPE_SOURCE, SPE_HEADER_SIZE))
		return spe_with_payload(TW_SPE_PACKET_DATA_SOURCE, header, 0, bytes);
	if (spe_header_is(header, SPE_OPERATION, SPE_HEADER_LOW_INDEX))
		return spe_with_payload(TW_SPE_PACKET_OPERATION, header, SPE_HEADER_LOW_INDEX,
					bytes);
	if (spe_header_is(header, SPE_CONTEXT, SPE_HEADER_LOW_INDEX))
		return spe_with_payload(TW_SPE_PACKET_CONTEXT, header, SPE_HEADER_LOW_INDEX, bytes);
	if (header == SPE_TIMESTAMP)
		return spe_with_payload(TW_SPE_PACKET_TIMESTAMP, header, 0, bytes);
	if (header == SPE_END)
		return (struct spe_packet){ .kind = TW_SPE_PACKET_END, .size = 1 };
	return (struct spe_packet){ .kind = header ? TW_SPE_PACKET_BAD : TW_SPE_PACKET_PADDING,
				    .size = 1 };
}

/*
 * Any packet. SPE_MAX_PACKET_SIZE bytes must be readable, of which left are trace. position is the
 * packet's, in its run. One that is cut short is bad, and takes all that is left.
 */
struct spe_packet spe_parse(const uint8_t *bytes, size_t left, uint64_t position);

/* Has the packet more than left bytes? */
bool spe_is_cut(const uint8_t *bytes, size_t left, uint64_t position);

/* How many of the next 8 bytes are zeros, before any that is not. */
static ALWAYS_INLINE size_t spe_leading_zeros(const uint8_t *bytes)
{
	uint64_t word = load_le64(bytes);

	return word ? (size_t)__builtin_ctzll(word) / 8 : sizeof(word);
}

static ALWAYS_INLINE bool spe_ends_record(struct spe_packet packet)
{
	return packet.kind == TW_SPE_PACKET_END || packet.kind == TW_SPE_PACKET_TIMESTAMP;
}

/* Why a packet that was found bad is so, in static words. */
const char *spe_problem(const uint8_t *bytes);

#endif
