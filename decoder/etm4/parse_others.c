/* Packets of synchronisation, time, exceptions and speculation, and the rare ones. */
#include "decoder/etm4/parse.h"

enum {
	CYCLES_SIZE = 3,
	TIMESTAMP_VARINT_SIZE = 8,
	/* The longest packet takes nine of an A-sync's zeros. */
	MIN_ASYNC_REST = 2,
	/* A long run of zeros is taken this many at a time, wherever the input was cut. */
	PADDING_SIZE = 16,
};

static uint32_t read_cycles(struct parse *parse)
{
	return read_varint(parse) & (uint32_t)GENMASK(7 * CYCLES_SIZE - 1, 0);
}

static void set_cycles(struct tw_packet *packet, uint64_t cycles)
{
	packet->cycles = (uint32_t)cycles;
	packet->has_cycles = true;
}

/*
 * More zeros have been read than an A-sync has. Zeros up to the end are an unfilled buffer, but
 * before more trace they are a hole in it. So enough are always left to make a bad packet.
 */
static bool parse_padding(struct parse *parse, bool final)
{
	size_t seen = MIN(reader_left(&parse->in), PADDING_SIZE);

	for (size_t i = 0; i < seen; i++)
		if (parse->in.data[parse->in.at + i])
			return false;
	parse->packet->kind = TW_PACKET_IGNORE;
	parse->in.at = seen == PADDING_SIZE ? PADDING_SIZE : parse->in.size;
	parse->in.failed = seen < PADDING_SIZE && !final;
	return true;
}

/* The two zeros that begin it have been read. */
static void parse_async(struct parse *parse, bool final)
{
	unsigned zeros = MIN_ASYNC_REST;
	uint8_t byte;

	parse->packet->kind = TW_PACKET_ASYNC;
	while (!(byte = reader_u8(&parse->in)) && !parse->in.failed && zeros < ASYNC_ZEROS)
		zeros++;
	if (parse->in.failed) {
		/* Recorders pad a buffer with zeros. */
		parse->packet->kind = TW_PACKET_IGNORE;
		parse->in.failed = !final;
	} else if (byte ? byte != ASYNC_END || zeros != ASYNC_ZEROS
			: !parse_padding(parse, final)) {
		reject(parse, "a malformed A-sync");
		if (byte == ASYNC_END)
			parse->parser->sync = PARSER_DOUBTING;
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
	*parse->parser = (struct parser){ .sync = PARSER_ALIGNED,
					  .threshold = packet->cycles,
					  .aarch64 = parse->parser->aarch64 };
}

static uint64_t read_timestamp(struct parse *parse)
{
	uint64_t bits = 0;

	for (unsigned i = 0; i < TIMESTAMP_VARINT_SIZE; i++) {
		uint8_t byte = reader_u8(&parse->in);

		bits |= FIELD_GET(VARINT_VALUE, byte) << (7 * i);
		if (!(byte & VARINT_MORE))
			return replace_low_bits(parse->parser->timestamp, bits, 7 * (i + 1));
	}
	return bits | (uint64_t)reader_u8(&parse->in) << (7 * TIMESTAMP_VARINT_SIZE);
}

static void parse_timestamp(struct parse *parse)
{
	parse->packet->kind = TW_PACKET_TIMESTAMP;
	parse->packet->value = parse->parser->timestamp = read_timestamp(parse);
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
		parser_remember(parse->parser, 0);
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
	uint64_t threshold = parse->parser->threshold;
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

void parse_by_header(struct parse *parse, bool final)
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
