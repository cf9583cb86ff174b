/* Finding and keeping alignment. What is inside a packet is for the parse_*.c files. */
#include "decoder/core/protocol.h"
#include "decoder/core/skipped.h"
#include "decoder/etm4/parse.h"

/* Skipped bytes are shown this many at a time, wherever the input was cut. */
enum {
	UNSYNCED_SIZE = 16
};

/* The search for an A-sync begins right after a bad header, since its payload proves nothing. */
static void give_up(const struct parse *parse, bool doubting)
{
	struct tw_packet *packet = parse->packet;

	*packet = (struct tw_packet){
		.kind = TW_PACKET_BAD,
		.bytes = packet->bytes,
		.size = doubting || parse->in.failed ? (uint32_t)parse->in.at : 1,
		.problem = parse->in.failed ? cut_packet : packet->problem,
	};
	parse->parser->sync = doubting ? PARSER_DOUBTING : PARSER_SEEKING;
}

static bool parse_aligned(struct parser *parser, const struct etm_config *config, size_t size,
			  bool final, struct tw_packet *packet)
{
	const struct parser before = *parser;
	struct parse parse = { .in = reader_of(packet->bytes, size),
			       .parser = parser,
			       .config = config,
			       .packet = packet };

	parser->sync = PARSER_ALIGNED;
	parse.header = reader_u8(&parse.in);
	if (!parse_if_address(&parse))
		parse_by_header(&parse, final);
	packet->size = (uint32_t)parse.in.at;
	if (LIKELY(!parse.in.failed && !packet->problem))
		return true;

	const bool doubting = parser->sync == PARSER_DOUBTING;

	*parser = before;
	if (parse.in.failed && !final)
		return false;
	give_up(&parse, doubting);
	return true;
}

size_t etm_skippable(const uint8_t *bytes, size_t size, bool final)
{
	size_t at = find_async(bytes, size);

	return at < size || final ? at : size - MIN(size, ASYNC_ZEROS);
}

static bool parse_seeking(struct parser *parser, const struct etm_config *config, size_t size,
			  bool final, struct tw_packet *packet)
{
	const size_t window = UNSYNCED_SIZE + ASYNC_ZEROS;
	size_t seen = MIN(size, window);
	size_t at = find_async(packet->bytes, seen);

	if (at == 0)
		return parse_aligned(parser, config, size, final, packet);
	if (at == seen && seen < window && !final)
		return false;
	parser->sync = PARSER_SEEKING;
	packet->kind = TW_PACKET_UNSYNCED;
	packet->size = (uint32_t)MIN(at, UNSYNCED_SIZE);
	return true;
}

bool etm_parse(struct parser *parser, const struct etm_config *config, const uint8_t *bytes,
	       size_t size, bool final, struct tw_packet *packet)
{
	packet_begin(packet, bytes);
	if (UNLIKELY(parser->sync != PARSER_ALIGNED) &&
	    (parser->sync == PARSER_SEEKING || bytes[0] != ETM_TRACE_INFO))
		return parse_seeking(parser, config, size, final, packet);
	if (bytes[0] < ETM_ATOM)
		return parse_aligned(parser, config, size, final, packet);
	packet->kind = TW_PACKET_ATOM;
	packet->size = 1;
	set_atoms_of_header(packet, bytes[0]);
	return true;
}
