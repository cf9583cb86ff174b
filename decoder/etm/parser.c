#include "decoder/etm/parser.h"

#include "base/reader.h"
#include "decoder/etm/atoms.h"
#include "decoder/frames/frame.h"

enum {
	/* A 32-bit field needs five bytes. Zero groups may follow, but not without end. */
	MAX_VARINT_SIZE = 10,
	CYCLES_SIZE = 3,
	TIMESTAMP_VARINT_SIZE = 8,
	/* Skipped bytes are shown this many at a time, wherever the input was cut. */
	UNSYNCED_SIZE = 16,
	/* The longest packet takes nine of an A-sync's zeros. */
	MIN_ASYNC_REST = 2,
};

/* One packet being parsed. The parser is a copy, which counts only if the packet is whole. */
struct parse {
	struct reader in;
	struct parser parser;
	const struct etm_config *config;
	struct tw_packet *packet;
	uint8_t header;
};

enum address_form {
	FORM_MATCH,
	FORM_SHORT,
	FORM_32,
	FORM_64,
};

static void reject(struct parse *parse, const char *problem)
{
	parse->packet->problem = problem;
}

/* Sets the kind if the trace unit has such packets. To any other, the header is reserved. */
static bool accept(struct parse *parse, enum tw_packet_kind kind, bool valid)
{
	parse->packet->kind = kind;
	if (!valid)
		reject(parse, "a header that this trace unit's registers rule out");
	return valid;
}

static uint32_t read_varint(struct parse *parse)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < MAX_VARINT_SIZE; i++) {
		uint8_t byte = reader_u8(&parse->in);

		value |= FIELD_GET(VARINT_VALUE, byte) << (7 * i);
		if (!(byte & VARINT_MORE))
			return (uint32_t)value;
	}
	reject(parse, "a number without an end");
	return 0;
}

static uint32_t read_cycles(struct parse *parse)
{
	return read_varint(parse) & (uint32_t)GENMASK(7 * CYCLES_SIZE - 1, 0);
}

static void set_count(struct tw_packet *packet, uint64_t count)
{
	packet->count = (uint32_t)count;
	packet->has_count = true;
}

static void set_cycles(struct tw_packet *packet, uint64_t cycles)
{
	packet->cycles = (uint32_t)cycles;
	packet->has_cycles = true;
}

static void set_atoms(struct tw_packet *packet, uint32_t atoms)
{
	packet->atom_count = (uint8_t)atoms_count(atoms);
	packet->atoms = atoms ^ (1U << packet->atom_count);
}

static uint64_t replace_low_bits(uint64_t old, uint64_t bits, unsigned count)
{
	return (old & ~GENMASK(count - 1, 0)) | bits;
}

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

	return replace_low_bits(parse->parser.history[0], bits << alignment, width + alignment);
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
	const struct parser *parser = &parse->parser;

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

static void parse_context(struct parse *parse)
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
		context->vmid = (uint32_t)reader_uint(&parse->in, parse->config->vmid_size);
	if (context->has_context_id)
		context->context_id =
			(uint32_t)reader_uint(&parse->in, parse->config->context_id_size);
	parse->parser.aarch64 = context->aarch64;
}

/* What a header with an address in its packet stands for. */
struct address_header {
	uint8_t kind; /* enum tw_packet_kind; 0 for any other header */
	uint8_t form; /* enum address_form */
	bool thumb;
	bool with_context;
};

#define MATCHES(header, kind)                                                   \
	[header] = { kind, FORM_MATCH }, [(header) + 1] = { kind, FORM_MATCH }, \
	[(header) + 2] = { kind, FORM_MATCH }
#define PAIR(header, kind, form, context) \
	[header] = { kind, form, false, context }, [(header) + 1] = { kind, form, true, context }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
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
#pragma GCC diagnostic pop

static void parse_address(struct parse *parse, const struct address_header *header)
{
	struct tw_packet *packet = parse->packet;
	bool is_q = header->kind == TW_PACKET_Q;
	bool valid = is_q ? parse->config->has_q
			  : header->kind == TW_PACKET_ADDRESS || parse->config->ete;

	if (!accept(parse, header->kind, valid))
		return;

	uint64_t address = read_address(parse, header->form, header->thumb);

	parser_remember(&parse->parser, address);
	packet->has_address = true;
	packet->address = address & ~ADDRESS_THUMB;
	packet->thumb = address & ADDRESS_THUMB;
	if (header->with_context)
		parse_context(parse);
	if (is_q)
		set_count(packet, read_varint(parse));
}

/* The two zeros that begin it have been read. */
static void parse_async(struct parse *parse, bool final)
{
	unsigned zeros = MIN_ASYNC_REST;
	uint8_t byte;

	parse->packet->kind = TW_PACKET_ASYNC;
	while (!(byte = reader_u8(&parse->in)) && !parse->in.failed && zeros < ETM_ASYNC_ZEROS)
		zeros++;
	if (parse->in.failed) {
		/* Recorders pad a buffer with zeros. */
		parse->packet->kind = TW_PACKET_IGNORE;
		parse->in.failed = !final;
	} else if (byte != ETM_ASYNC_END || zeros != ETM_ASYNC_ZEROS) {
		reject(parse, "a malformed A-sync");
		if (byte == ETM_ASYNC_END)
			parse->parser.sync = PARSER_DOUBTING;
	}
}

static void parse_extension(struct parse *parse, bool final)
{
	const struct etm_config *config = parse->config;

	switch (reader_u8(&parse->in)) {
	case ETM_EXTENSION_ASYNC:
		parse_async(parse, final);
		break;
	case ETM_EXTENSION_DISCARD:
		parse->packet->kind = TW_PACKET_DISCARD;
		break;
	case ETM_EXTENSION_OVERFLOW:
		parse->packet->kind = TW_PACKET_OVERFLOW;
		break;
	case ETM_EXTENSION_BRANCH_FUTURE_FLUSH:
		accept(parse, TW_PACKET_BRANCH_FUTURE_FLUSH,
		       !config->ete && config->version >= ETM_VERSION(4, 5));
		break;
	default:
		reject(parse, "a reserved extension packet");
	}
}

static void parse_trace_info(struct parse *parse)
{
	struct tw_packet *packet = parse->packet;
	uint32_t sections = read_varint(parse);

	packet->kind = TW_PACKET_TRACE_INFO;
	if (sections & TRACE_INFO_HAS_INFO)
		packet->value = read_varint(parse);
	if (sections & TRACE_INFO_HAS_KEY)
		read_varint(parse);
	if (sections & TRACE_INFO_HAS_SPEC)
		set_count(packet, read_varint(parse));
	if (sections & TRACE_INFO_HAS_CYCT)
		set_cycles(packet, read_varint(parse));
	if (sections & TRACE_INFO_HAS_SPARE)
		read_varint(parse);
	parse->parser = (struct parser){ .sync = PARSER_ALIGNED,
					 .threshold = packet->cycles,
					 .aarch64 = parse->parser.aarch64 };
}

static uint64_t read_timestamp(struct parse *parse)
{
	uint64_t bits = 0;

	for (unsigned i = 0; i < TIMESTAMP_VARINT_SIZE; i++) {
		uint8_t byte = reader_u8(&parse->in);

		bits |= FIELD_GET(VARINT_VALUE, byte) << (7 * i);
		if (!(byte & VARINT_MORE))
			return replace_low_bits(parse->parser.timestamp, bits, 7 * (i + 1));
	}
	return bits | (uint64_t)reader_u8(&parse->in) << (7 * TIMESTAMP_VARINT_SIZE);
}

static void parse_timestamp(struct parse *parse)
{
	parse->packet->kind = TW_PACKET_TIMESTAMP;
	parse->packet->value = parse->parser.timestamp = read_timestamp(parse);
	if (parse->header & TIMESTAMP_HAS_CYCLES)
		set_cycles(parse->packet, read_cycles(parse) & parse->config->cycle_mask);
}

static void parse_exception(struct parse *parse)
{
	struct tw_packet *packet = parse->packet;
	uint64_t payload = reader_u8(&parse->in);
	uint64_t type = FIELD_GET(EXCEPTION_TYPE_LOW, payload);

	if (parse->config->ete &&
	    (type == EXCEPTION_PE_RESET || type == EXCEPTION_TRANSACTION_FAILURE)) {
		packet->kind = type ? TW_PACKET_TRANSACTION_FAILURE : TW_PACKET_PE_RESET;
		reader_u8(&parse->in); /* stands for an unknown address */
		parser_remember(&parse->parser, 0);
		return;
	}
	if (payload & EXCEPTION_MORE)
		payload |= (uint64_t)reader_u8(&parse->in) << 8;
	packet->kind = TW_PACKET_EXCEPTION;
	packet->value = type | FIELD_GET(EXCEPTION_TYPE_HIGH, payload) << 5;
	packet->at_target = (payload & (EXCEPTION_E1 | EXCEPTION_E0)) == EXCEPTION_E1;
	packet->fault_pending = payload & EXCEPTION_PENDING;
}

static void parse_instrumentation(struct parse *parse)
{
	if (!accept(parse, TW_PACKET_INSTRUMENTATION, parse->config->version >= ETM_VERSION(5, 3)))
		return;
	parse->packet->context.exception_level =
		(uint8_t)FIELD_GET(INSTRUMENTATION_EL, reader_u8(&parse->in));
	parse->packet->value = reader_u64(&parse->in);
}

static void parse_cycle_count(struct parse *parse)
{
	const struct etm_config *config = parse->config;
	struct tw_packet *packet = parse->packet;
	uint64_t threshold = parse->parser.threshold;
	uint8_t header = parse->header;
	int64_t commit;

	packet->kind = TW_PACKET_CYCLE_COUNT;
	if (header >= ETM_CYCLES_F3) {
		commit = (int64_t)FIELD_GET(CYCLES_F3_COMMIT, header) + 1;
		set_cycles(packet, threshold + FIELD_GET(CYCLES_F3_COUNT, header));
	} else if (header >= ETM_CYCLES_F1) {
		commit = config->cycle_counts_commit ? read_varint(parse) : 0;
		if (!(header & CYCLES_F1_UNKNOWN))
			set_cycles(packet, threshold + read_cycles(parse));
	} else {
		uint8_t payload = reader_u8(&parse->in);

		commit = (int64_t)FIELD_GET(CYCLES_F2_COMMIT, payload);
		commit +=
			header & CYCLES_F2_FROM_MAXSPEC ? (int64_t)config->max_speculation - 15 : 1;
		set_cycles(packet, threshold + FIELD_GET(CYCLES_F2_COUNT, payload));
	}
	if (!config->cycle_counts_commit)
		return;
	if (commit < 0)
		reject(parse, "a cycle count that commits less than nothing");
	set_count(packet, (uint64_t)commit);
}

/* Commit, Cancel and Mispredict. */
static void parse_speculation(struct parse *parse)
{
	static const uint8_t mispredict_atoms[] = { ATOMS_NONE, 0x3 /* E */, 0x7 /* EE */,
						    0x2 /* N */ };
	struct tw_packet *packet = parse->packet;
	uint8_t header = parse->header;

	packet->kind = TW_PACKET_CANCEL;
	packet->mispredict = true;
	if (header >= ETM_CANCEL_F3) {
		set_atoms(packet, mispredict_atoms[FIELD_GET(CANCEL_F3_ATOM, header)]);
		set_count(packet, FIELD_GET(CANCEL_F3_COUNT, header) + 2);
	} else if (header >= ETM_MISPREDICT) {
		set_atoms(packet, mispredict_atoms[FIELD_GET(MISPREDICT_ATOMS, header)]);
		if (header >= ETM_CANCEL_F2)
			set_count(packet, 1);
		else
			packet->kind = TW_PACKET_MISPREDICT;
	} else {
		if (header == ETM_COMMIT)
			packet->kind = TW_PACKET_COMMIT;
		packet->mispredict = header != ETM_COMMIT && header & CANCEL_F1_MISPREDICT;
		set_count(packet, read_varint(parse));
	}
}

/* Conditional-instruction trace is only stepped over. */
static void parse_conditional(struct parse *parse)
{
	/* By header from 0x40: - nothing, b a byte, v a varint, w two varints, x reserved. */
	static const char payloads[] = "-------x---x---x"
				       "bbbbbbbbbbbbbbbb"
				       "xxxxxxxxwwwwvbvv";
	char payload = payloads[parse->header - ETM_CONDITIONAL];

	if (!accept(parse, TW_PACKET_CONDITIONAL,
		    parse->config->conditional_trace && payload != 'x'))
		return;
	if (payload == 'b')
		reader_u8(&parse->in);
	if (payload == 'v' || payload == 'w')
		read_varint(parse);
	if (payload == 'w')
		read_varint(parse);
}

/* Packets whose headers are a range of values. */
static void parse_by_range(struct parse *parse)
{
	uint8_t header = parse->header;

	if (header >= ETM_CONTEXT_SAME) {
		reject(parse, "a reserved header");
	} else if (header >= ETM_EVENT) {
		parse->packet->kind = TW_PACKET_EVENT;
		parse->packet->value = FIELD_GET(EVENT_MASK, header);
	} else if (header >= ETM_CONDITIONAL) {
		parse_conditional(parse);
	} else if (header >= ETM_COMMIT) {
		parse_speculation(parse);
	} else if (header >= ETM_DATA_SYNC) {
		accept(parse, TW_PACKET_DATA_SYNC, parse->config->data_trace);
	} else {
		parse_cycle_count(parse);
	}
}

static void parse_by_header(struct parse *parse, bool final)
{
	const struct etm_config *config = parse->config;

	switch (parse->header) {
	case ETM_EXTENSION:
		parse_extension(parse, final);
		break;
	case ETM_TRACE_INFO:
		parse_trace_info(parse);
		break;
	case ETM_TIMESTAMP:
	case ETM_TIMESTAMP | TIMESTAMP_HAS_CYCLES:
		parse_timestamp(parse);
		break;
	case ETM_TRACE_ON:
		accept(parse, TW_PACKET_TRACE_ON, true);
		break;
	case ETM_FUNCTION_RETURN:
		accept(parse, TW_PACKET_FUNCTION_RETURN,
		       config->m_profile && config->version >= ETM_VERSION(4, 2));
		break;
	case ETM_EXCEPTION:
		parse_exception(parse);
		break;
	case ETM_EXCEPTION_RETURN:
		accept(parse, TW_PACKET_EXCEPTION_RETURN, !config->ete);
		break;
	case ETM_RESYNC:
		accept(parse, TW_PACKET_RESYNC,
		       !config->ete && config->version >= ETM_VERSION(4, 5));
		break;
	case ETM_INSTRUMENTATION:
		parse_instrumentation(parse);
		break;
	case ETM_TRANSACTION_START:
		accept(parse, TW_PACKET_TRANSACTION_START, config->ete);
		break;
	case ETM_TRANSACTION_COMMIT:
		accept(parse, TW_PACKET_TRANSACTION_COMMIT, config->ete);
		break;
	case ETM_IGNORE:
		accept(parse, TW_PACKET_IGNORE, config->version >= ETM_VERSION(4, 3));
		break;
	case ETM_CONTEXT:
		parse_context(parse);
		/* fall through */
	case ETM_CONTEXT_SAME:
		parse->packet->kind = TW_PACKET_CONTEXT;
		break;
	case ETM_TIMESTAMP_MARKER:
		accept(parse, TW_PACKET_TIMESTAMP_MARKER, config->version >= ETM_VERSION(4, 6));
		break;
	case ETM_Q_COUNT:
		if (accept(parse, TW_PACKET_Q, config->has_q))
			set_count(parse->packet, read_varint(parse));
		break;
	case ETM_Q_BARE:
		accept(parse, TW_PACKET_Q, config->has_q);
		break;
	default:
		parse_by_range(parse);
	}
}

/* The search for an A-sync begins right after a bad header, since its payload proves nothing. */
static void give_up(struct parser *parser, const struct parse *parse)
{
	struct tw_packet *packet = parse->packet;
	bool doubting = parse->parser.sync == PARSER_DOUBTING;

	*packet = (struct tw_packet){
		.kind = TW_PACKET_BAD,
		.bytes = packet->bytes,
		.size = doubting || parse->in.failed ? (uint32_t)parse->in.at : 1,
		.problem = parse->in.failed ? "the trace ends inside a packet" : packet->problem,
	};
	parser->sync = doubting ? PARSER_DOUBTING : PARSER_SEEKING;
}

static bool parse_aligned(struct parser *parser, const struct etm_config *config, size_t size,
			  bool final, struct tw_packet *packet)
{
	struct parse parse = { .in = reader_of(packet->bytes, size),
			       .parser = *parser,
			       .config = config,
			       .packet = packet };

	parse.parser.sync = PARSER_ALIGNED;
	parse.header = reader_u8(&parse.in);
	if (address_headers[parse.header].kind)
		parse_address(&parse, &address_headers[parse.header]);
	else
		parse_by_header(&parse, final);
	if (parse.in.failed && !final)
		return false;
	if (parse.in.failed || packet->problem) {
		give_up(parser, &parse);
		return true;
	}
	packet->size = (uint32_t)parse.in.at;
	*parser = parse.parser;
	return true;
}

size_t etm_skippable(const uint8_t *bytes, size_t size, bool final)
{
	size_t at = find_async(bytes, size);

	return at < size || final ? at : size - MIN(size, ETM_ASYNC_ZEROS);
}

bool etm_is_filler(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] && bytes[i] != ETM_IGNORE)
			return false;
	return true;
}

static bool parse_seeking(struct parser *parser, const struct etm_config *config, size_t size,
			  bool final, struct tw_packet *packet)
{
	const size_t window = UNSYNCED_SIZE + ETM_ASYNC_ZEROS;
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
	/* Copying a blank is quicker than the string instruction that clearing compiles to. */
	static const struct tw_packet blank;

	*packet = blank;
	packet->bytes = bytes;
	if (UNLIKELY(parser->sync != PARSER_ALIGNED) &&
	    (parser->sync == PARSER_SEEKING || bytes[0] != ETM_TRACE_INFO))
		return parse_seeking(parser, config, size, final, packet);
	if (bytes[0] < ETM_ATOM)
		return parse_aligned(parser, config, size, final, packet);
	packet->kind = TW_PACKET_ATOM;
	packet->size = 1;
	set_atoms(packet, atoms_of_header(bytes[0]));
	return true;
}
