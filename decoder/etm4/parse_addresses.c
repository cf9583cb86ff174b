/* Packets with an address, a context or both. */
#include "decoder/etm4/parse.h"

enum address_form {
	FORM_MATCH,
	FORM_SHORT,
	FORM_32,
	FORM_64,
};

static uint64_t read_short_address(struct parse *parse, bool thumb)
{
	unsigned alignment = thumb ? 1 : 2;
	uint64_t payload = reader_u8(&parse->in);
	unsigned width = 7;

	if (payload & ADDRESS_SHORT_MORE) {
		payload |= (uint64_t)reader_u8(&parse->in) << 8;
		width += 8;
	}

	uint64_t bits = FIELD_GET(ADDRESS_LOW, payload) | FIELD_GET(ADDRESS_SHORT_HIGH, payload)
								  << 7;

	return replace_low_bits(parse->parser->history[0], bits << alignment, width + alignment);
}

static uint64_t read_long_address(struct parse *parse, size_t size, bool thumb)
{
	uint64_t payload = reader_uint(&parse->in, size);
	uint64_t low = FIELD_GET(ADDRESS_LOW, payload);

	if (thumb)
		return (payload & ADDRESS_IS1_HIGH) | low << 1;
	return (payload & ADDRESS_IS0_HIGH) | FIELD_GET(ADDRESS_IS0_MIDDLE, payload) << 9 |
	       low << 2;
}

static uint64_t read_address(struct parse *parse, enum address_form form, bool thumb)
{
	const struct parser *parser = parse->parser;

	switch (form) {
	case FORM_MATCH:
		return parser->history[FIELD_GET(ADDRESS_MATCH_ENTRY, parse->header)];
	case FORM_SHORT:
		return read_short_address(parse, thumb) | thumb;
	case FORM_32:
		return replace_low_bits(parser->aarch64 ? parser->history[0] : 0,
					read_long_address(parse, 4, thumb), 32) |
		       thumb;
	default:
		return read_long_address(parse, 8, thumb) | thumb;
	}
}

/* The usual size is one load, where any other is copied. */
static uint32_t read_id(struct parse *parse, size_t size)
{
	return size == sizeof(uint32_t) ? reader_u32(&parse->in)
					: (uint32_t)reader_uint(&parse->in, size);
}

void parse_context(struct parse *parse)
{
	struct tw_context *context = &parse->packet->context;
	uint8_t flags = reader_u8(&parse->in);
	bool non_secure = flags & CONTEXT_NS;

	parse->packet->has_context = true;
	context->exception_level = (uint8_t)FIELD_GET(CONTEXT_EL, flags);
	context->aarch64 = flags & CONTEXT_SF;
	if (flags & CONTEXT_NSE)
		context->security = non_secure ? TW_REALM : TW_ROOT;
	else
		context->security = non_secure ? TW_NON_SECURE : TW_SECURE;
	context->has_vmid = flags & CONTEXT_HAS_VMID;
	context->has_context_id = flags & CONTEXT_HAS_CID;
	if ((context->has_vmid && !parse->config->vmid_size) ||
	    (context->has_context_id && !parse->config->context_id_size))
		reject(parse, "a context with an ID that has no size in TRCIDR2");
	if (context->has_vmid)
		context->vmid = read_id(parse, parse->config->vmid_size);
	if (context->has_context_id)
		context->context_id = read_id(parse, parse->config->context_id_size);
	parse->parser->aarch64 = context->aarch64;
}

/* What a header with an address in its packet stands for. */
struct address_header {
	uint8_t kind; /* enum tw_packet_kind; 0 for any other header */
	uint8_t form; /* enum address_form */
	bool thumb;
	bool with_context;
};

#define MATCHES(header, kind)                                \
	[header] = { kind, FORM_MATCH, false, false },       \
	[(header) + 1] = { kind, FORM_MATCH, false, false }, \
	[(header) + 2] = { kind, FORM_MATCH, false, false }
#define PAIR(header, kind, form, context) \
	[header] = { kind, form, false, context }, [(header) + 1] = { kind, form, true, context }

static const struct address_header address_headers[ETM_ATOM] = {
	PAIR(ETM_ADDRESS_CONTEXT_32, TW_PACKET_ADDRESS, FORM_32, true),
	PAIR(ETM_ADDRESS_CONTEXT_64, TW_PACKET_ADDRESS, FORM_64, true),
	MATCHES(ETM_ADDRESS_MATCH, TW_PACKET_ADDRESS),
	PAIR(ETM_ADDRESS_SHORT, TW_PACKET_ADDRESS, FORM_SHORT, false),
	PAIR(ETM_ADDRESS_32, TW_PACKET_ADDRESS, FORM_32, false),
	PAIR(ETM_ADDRESS_64, TW_PACKET_ADDRESS, FORM_64, false),
	MATCHES(ETM_Q_MATCH, TW_PACKET_Q),
	PAIR(ETM_Q_SHORT, TW_PACKET_Q, FORM_SHORT, false),
	PAIR(ETM_Q_32, TW_PACKET_Q, FORM_32, false),
	MATCHES(ETM_SOURCE_MATCH, TW_PACKET_SOURCE_ADDRESS),
	PAIR(ETM_SOURCE_SHORT, TW_PACKET_SOURCE_ADDRESS, FORM_SHORT, false),
	PAIR(ETM_SOURCE_32, TW_PACKET_SOURCE_ADDRESS, FORM_32, false),
	PAIR(ETM_SOURCE_64, TW_PACKET_SOURCE_ADDRESS, FORM_64, false),
};

static void parse_address(struct parse *parse, const struct address_header *header)
{
	struct tw_packet *packet = parse->packet;
	bool is_q = header->kind == TW_PACKET_Q;
	bool valid = is_q ? parse->config->has_q
			  : header->kind == TW_PACKET_ADDRESS || parse->config->ete;

	if (!accept(parse, header->kind, valid))
		return;

	uint64_t address = read_address(parse, header->form, header->thumb);

	parser_remember(parse->parser, address);
	set_address(packet, address);
	if (header->with_context)
		parse_context(parse);
	if (is_q)
		set_count(packet, read_varint(parse));
}

bool parse_if_address(struct parse *parse)
{
	const struct address_header *header = &address_headers[parse->header];

	if (header->kind)
		parse_address(parse, header);
	return header->kind;
}
