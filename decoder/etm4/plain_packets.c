/*
 * Atoms and plain addresses as packets, many at a time. Which of the two comes next is hard to
 * predict. So one pass writes them all as atoms, and a second corrects those that are addresses.
 */
#include "decoder/etm4/atoms.h"
#include "decoder/etm4/front_end.h"

struct plain_parser {
	struct length_table table;
	const uint8_t *bytes; /* that the table is for */
	struct tw_packet *addresses[MAX_PLAIN_PACKETS];
	size_t address_count;
};

/* Takes the packets that begin within so many bytes. Returns the place after the last. */
static struct tw_packet *split_packets(struct plain_parser *restrict parser,
				       struct source_buffer *restrict buffer, uint32_t until,
				       struct tw_packet *restrict packet)
{
	const uint8_t *bytes = parser->bytes;
	const uint32_t first = buffer->at;
	size_t at = 0, address_count = 0;

	for (; at < until; packet++) {
		const uint8_t header = bytes[at];
		const size_t size = parser->table.sizes[at];

		if (UNLIKELY(size > MAX_ADDRESS_SIZE))
			break;
		packet->kind = TW_PACKET_ATOM;
		packet->size = (uint32_t)size;
		packet->bytes = bytes + at;
		packet->offset = source_buffer_offset(buffer, first + (uint32_t)at);
		packet->address = 0;
		packet->has_address = packet->thumb = false;
		set_atoms_of_header(packet, header);
		parser->addresses[address_count] = packet;
		address_count += header < ETM_ATOM;
		at += size;
	}
	parser->address_count = address_count;
	buffer->at += (uint32_t)at;
	return packet;
}

static void read_addresses(struct etm4 *etm, const struct plain_parser *parser)
{
	uint64_t history[ETM_ADDRESS_HISTORY + MAX_PLAIN_PACKETS];
	uint64_t *past = parser_list_history(&etm->state.parser, history);

	address_forms_set_state(&etm->forms, etm->state.parser.aarch64);
	for (size_t i = 0; i < parser->address_count; i++) {
		struct tw_packet *packet = parser->addresses[i];
		const size_t form = parser->table.forms[packet->bytes - parser->bytes];
		const uint64_t address =
			address_sent(&etm->forms, form, load_le64(packet->bytes + 1)) |
			address_kept(&etm->forms, form, past);

		*past++ = address;
		packet->kind = TW_PACKET_ADDRESS;
		set_address(packet, address);
	}
	parser_take_history(&etm->state.parser, past);
}

size_t etm4_next_plain_packets(struct etm4 *etm, const struct source_turn *turn,
			       struct tw_packet packets[MAX_PLAIN_PACKETS])
{
	struct source_buffer *buffer = turn->buffer;
	/* A packet that begins any later may not be whole. */
	const uint32_t end = MIN(turn->end, buffer->size - MIN(buffer->size, MAX_ADDRESS_SIZE));
	struct plain_parser parser;

	if (end <= buffer->at)
		return 0;

	const uint32_t until = MIN(end - buffer->at, MAX_PLAIN_PACKETS);

	parser.bytes = buffer->bytes + buffer->at;
	etm4_make_length_table(etm, &parser.table, parser.bytes, until);
	/* The table has the sizes of segments, and that of a lone address is its packet's. */
	for (size_t at = 0; at < in_whole_vectors(until); at++)
		parser.table.sizes[at] = parser.table.atom_packets[at] ? 1 : parser.table.sizes[at];

	const struct tw_packet *past = split_packets(&parser, buffer, until, packets);

	read_addresses(etm, &parser);
	return (size_t)(past - packets);
}
