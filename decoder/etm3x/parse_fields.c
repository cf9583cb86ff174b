/* The packets, and the parts of packets, that ETMv3 and PTM lay out alike. */
#include "decoder/etm3x/parser.h"

uint64_t etm3x_read_number(struct etm3x_parse *parse, unsigned most, unsigned last_bits,
			   uint64_t old)
{
	uint8_t byte = ETM3X_MORE;

	for (unsigned i = 0; i < most && byte & ETM3X_MORE; i++) {
		uint64_t mask = (BIT(i + 1 == most ? last_bits : 7) - 1) << 7 * i;

		byte = reader_u8(&parse->in);
		old = (old & ~mask) | ((uint64_t)byte << 7 * i & mask);
	}
	return old;
}

struct etm3x_address_end etm3x_read_address(struct etm3x_parse *parse, uint8_t first)
{
	const bool alternative = parse->config->alternative_addresses;
	struct etm3x_parser *parser = &parse->parser;
	uint64_t bytes = first;
	uint8_t last = first;
	size_t size = 1;

	for (; size < ETM3X_MAX_ADDRESS_SIZE && last & ETM3X_MORE; size++) {
		last = reader_u8(&parse->in);
		bytes |= (uint64_t)last << 8 * size;
	}

	const uint8_t fifth = size == ETM3X_MAX_ADDRESS_SIZE ? last : 0;

	if (fifth & ETM3X_MORE)
		parser->isa = ETM3X_A32;
	else if (fifth & (BRANCH_A32 | BRANCH_T32 | BRANCH_JAZELLE))
		parser->isa = (uint16_t)etm3x_isa_of(fifth);
	else if (size == ETM3X_MAX_ADDRESS_SIZE)
		parse->packet->problem = "an address with no instruction set";
	parser->address =
		etm3x_merge_address(parser->address, bytes, size, alternative, parser->isa);
	return (struct etm3x_address_end){ fifth, etm3x_can_flag(size, alternative) &&
							  last & BRANCH_EXCEPTION };
}

void etm3x_set_address(struct etm3x_parse *parse, enum tw_packet_kind kind)
{
	struct tw_packet *packet = parse->packet;

	packet->kind = kind;
	packet->has_address = true;
	packet->address = parse->parser.address;
	packet->thumb = parse->parser.isa == ETM3X_T32;
	packet->thumb_ee = packet->thumb && parse->parser.alt_isa;
	packet->jazelle = parse->parser.isa == ETM3X_JAZELLE;
}

/* The M profile has one state. */
static void set_context(struct etm3x_parse *parse)
{
	struct tw_packet *packet = parse->packet;

	if (parse->config->m_profile)
		return;
	packet->has_context = true;
	packet->context.security = parse->parser.non_secure ? TW_NON_SECURE : TW_SECURE;
	packet->context.exception_level = parse->parser.hyp ? 2 : TW_LEVEL_UNKNOWN;
}

void etm3x_read_exception(struct etm3x_parse *parse)
{
	const bool is_ptm = parse->config->is_ptm;
	struct tw_packet *packet = parse->packet;
	uint8_t byte = reader_u8(&parse->in);

	packet->value = FIELD_GET(BRANCH_NUMBER_LOW, byte);
	packet->cancel = !is_ptm && byte & BRANCH_CANCEL;
	parse->parser.non_secure = byte & BRANCH_NS;
	parse->parser.alt_isa = !!(byte & BRANCH_ALT_ISA);
	parse->parser.hyp = false;
	for (unsigned left = is_ptm ? 1 : 2; left && byte & ETM3X_MORE; left--) {
		byte = reader_u8(&parse->in);
		if (!is_ptm && byte & BRANCH_IS_RESUME)
			break;
		packet->value |= FIELD_GET(BRANCH_NUMBER_HIGH, byte)
				 << __builtin_popcountll(BRANCH_NUMBER_LOW);
		parse->parser.hyp = byte & BRANCH_HYP;
	}
	set_context(parse);
}

void etm3x_take_isync(struct etm3x_parse *parse, uint8_t info, uint32_t address)
{
	const struct etm3x_config *config = parse->config;
	struct etm3x_parser *parser = &parse->parser;

	if (!config->is_ptm && info & ISYNC_JAZELLE)
		parser->isa = ETM3X_JAZELLE;
	else
		parser->isa = address & 1 ? ETM3X_T32 : ETM3X_A32;
	parser->address = address >> parser->isa << parser->isa;
	parser->alt_isa = (config->is_ptm || config->minor >= 3) && info & ISYNC_ALT_ISA;
	parser->non_secure = info & ISYNC_NS;
	parser->hyp = info & ISYNC_HYP;
	parse->isync_info = info;
	parse->packet->kind = TW_PACKET_ISYNC;
	parse->packet->value = FIELD_GET(ISYNC_REASON, info);
	set_context(parse);
}

void etm3x_read_context_id(struct etm3x_parse *parse)
{
	const uint8_t size = parse->config->context_id_size;

	parse->packet->context.context_id = (uint32_t)reader_uint(&parse->in, size);
	parse->packet->context.has_context_id = size;
}

static void read_timestamp(struct etm3x_parse *parse)
{
	uint64_t *sent = &parse->parser.timestamp;
	struct tw_packet *packet = parse->packet;

	*sent = parse->config->wide_timestamps ? etm3x_read_number(parse, 9, 8, *sent)
					       : etm3x_read_number(parse, 7, 6, *sent);
	packet->kind = TW_PACKET_TIMESTAMP;
	packet->value = *sent;
	/* Each binary digit is the parity of the Gray code from there up. */
	for (unsigned shift = 1; parse->config->gray_timestamps && shift < 64; shift *= 2)
		packet->value ^= packet->value >> shift;
}

void etm3x_parse_common(struct etm3x_parse *parse)
{
	struct tw_packet *packet = parse->packet;

	switch (parse->header) {
	case ETM3X_TRIGGER:
		packet->kind = TW_PACKET_EVENT;
		packet->value = 1;
		break;
	case ETM3X_VMID:
		packet->kind = TW_PACKET_CONTEXT;
		packet->context.vmid = reader_u8(&parse->in);
		packet->context.has_vmid = true;
		set_context(parse);
		break;
	case ETM3X_CONTEXT_ID:
		packet->kind = TW_PACKET_CONTEXT;
		etm3x_read_context_id(parse);
		set_context(parse);
		break;
	case ETM3X_TIMESTAMP:
	case ETM3X_TIMESTAMP_NEW_CLOCK:
		read_timestamp(parse);
		break;
	case ETM3X_IGNORE:
		packet->kind = TW_PACKET_IGNORE;
		break;
	case ETM3X_EXCEPTION_RETURN:
		packet->kind = TW_PACKET_EXCEPTION_RETURN;
		break;
	default:
		packet->problem = "a reserved header";
		break;
	}
}
