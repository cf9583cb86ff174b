#include "decoder/spe/parser.h"

static const struct spe_packet bad_byte = { .kind = TW_SPE_PACKET_BAD, .size = 1 };

static struct spe_packet parse_extended(const uint8_t *bytes, uint64_t position)
{
	uint64_t extension = FIELD_GET(SPE_HEADER_LOW_INDEX, bytes[0]);
	struct spe_packet packet = spe_parse_short(bytes[1], bytes + 1);

	if (packet.kind == TW_SPE_PACKET_PADDING) {
		uint64_t alignment = 2U << extension;

		packet.size = (uint32_t)(alignment - position % alignment);
		return packet;
	}
	if (packet.kind != TW_SPE_PACKET_ADDRESS && packet.kind != TW_SPE_PACKET_COUNTER)
		return bad_byte;
	packet.size++;
	packet.index |= (uint8_t)FIELD_PREP(SPE_INDEX_EXTENSION, extension);
	return packet;
}

static bool is_extended(uint8_t header)
{
	return spe_header_is(header, SPE_EXTENDED, SPE_HEADER_LOW_INDEX);
}

struct spe_packet spe_parse(const uint8_t *bytes, size_t left, uint64_t position)
{
	struct spe_packet packet;

	if (!is_extended(bytes[0]))
		packet = spe_parse_short(bytes[0], bytes);
	else
		packet = left > 1 ? parse_extended(bytes, position) : bad_byte;
	if (packet.size <= left)
		return packet;
	return (struct spe_packet){ .kind = packet.kind == TW_SPE_PACKET_PADDING
						    ? packet.kind
						    : TW_SPE_PACKET_BAD,
				    .size = (uint32_t)left };
}

bool spe_is_cut(const uint8_t *bytes, size_t left, uint64_t position)
{
	return (is_extended(bytes[0]) && left == 1) ||
	       spe_parse(bytes, SPE_MAX_PACKET_SIZE, position).size > left;
}

const char *spe_problem(const uint8_t *bytes)
{
	if (spe_parse(bytes, SPE_MAX_PACKET_SIZE, 0).kind == TW_SPE_PACKET_BAD)
		return "an SPE header is not valid";
	return "an SPE packet is cut short";
}
