/* Finding and keeping alignment. What is inside a packet is for parse_fields.c. */
#include "decoder/etm3x/parser.h"

#include "decoder/core/protocol.h"
#include "decoder/core/skipped.h"

enum {
	/* Skipped bytes are shown this many at a time, wherever the input was cut. */
	UNSYNCED_SIZE = 16,
	WINDOW_SIZE = UNSYNCED_SIZE + ETM3X_ASYNC_ZEROS,
};

size_t etm3x_find_async(const uint8_t *bytes, size_t size)
{
	static const uint8_t async[] = { [ETM3X_ASYNC_ZEROS] = ETM3X_ASYNC_END };
	const uint8_t *found = size ? memmem(bytes, size, async, sizeof(async)) : NULL;

	return found ? (size_t)(found - bytes) : size;
}

static bool take(struct etm3x_parse *parse, enum tw_packet_kind kind, size_t size,
		 enum etm3x_alignment alignment)
{
	parse->packet->kind = kind;
	parse->packet->size = (uint32_t)size;
	parse->parser.alignment = (uint16_t)alignment;
	return true;
}

static bool seek(struct etm3x_parse *parse, bool final)
{
	const size_t seen = MIN(parse->in.size, WINDOW_SIZE);
	const size_t at = etm3x_find_async(parse->in.data, seen);

	if (!at)
		return take(parse, TW_PACKET_ASYNC, ETM3X_ASYNC_ZEROS + 1, ETM3X_ALIGNED);
	if (at == seen && seen < WINDOW_SIZE && !final)
		return false;
	return take(parse, TW_PACKET_UNSYNCED, MIN(at, UNSYNCED_SIZE), ETM3X_SEEKING);
}

/* An A-sync may have more zeros than it needs. Very many, or some at the end, are padding. */
static bool parse_zeros(struct etm3x_parse *parse, bool final)
{
	const size_t seen = MIN(parse->in.size, WINDOW_SIZE);
	size_t zeros = 1;

	while (zeros < seen && !parse->in.data[zeros])
		zeros++;
	if (zeros == seen)
		return seek(parse, final);

	const bool is_ended = parse->in.data[zeros] == ETM3X_ASYNC_END;

	if (is_ended && zeros >= ETM3X_ASYNC_ZEROS)
		return take(parse, TW_PACKET_ASYNC, zeros + 1, ETM3X_ALIGNED);
	parse->packet->problem = "a broken A-sync";
	return take(parse, TW_PACKET_BAD, zeros + is_ended,
		    is_ended ? ETM3X_DOUBTING : ETM3X_SEEKING);
}

bool etm3x_parse(struct etm3x_parse *parse, etm3x_parse_function *by_header, bool final)
{
	struct tw_packet *packet = parse->packet;

	packet_begin(packet, parse->in.data);
	parse->header = reader_u8(&parse->in);
	if (UNLIKELY(parse->parser.alignment != ETM3X_ALIGNED) &&
	    (parse->parser.alignment == ETM3X_SEEKING || parse->header != ETM3X_ISYNC))
		return seek(parse, final);
	if (UNLIKELY(parse->header == ETM3X_ASYNC))
		return parse_zeros(parse, final);
	by_header(parse);
	/* No other packet is long enough to swallow a whole one. */
	if (UNLIKELY(packet->kind == TW_PACKET_ISYNC) &&
	    etm3x_find_async(packet->bytes, parse->in.at) < parse->in.at)
		packet->problem = "an I-sync with an A-sync inside it";
	if (LIKELY(!parse->in.failed && !packet->problem))
		return take(parse, packet->kind, parse->in.at, ETM3X_ALIGNED);
	if (parse->in.failed && !final)
		return false;
	/* The search begins right after a bad header, since its payload proves nothing. */
	*packet = (struct tw_packet){ .bytes = packet->bytes,
				      .problem = parse->in.failed ? cut_packet : packet->problem };
	return take(parse, TW_PACKET_BAD, parse->in.failed ? parse->in.size : 1, ETM3X_SEEKING);
}
