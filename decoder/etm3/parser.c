#include "decoder/etm3/etm3.h"
#include "decoder/etm3/fields.h"

static bool header_is(const struct etm3x_parse *parse, enum etm3_header header, uint64_t fields)
{
	return (parse->header & ~fields) == header;
}

/* A count of cycles, or the address of data. */
static uint32_t read_word(struct etm3x_parse *parse, uint32_t old)
{
	return (uint32_t)etm3x_read_number(parse, 5, 4, old);
}

/* Returns its cycles, if it is cycle-accurate. */
static uint64_t read_p_header(struct etm3x_parse *parse)
{
	const bool cycle_accurate = parse->config->cycle_accurate;
	const uint8_t header = parse->header;
	struct tw_packet *packet = parse->packet;

	if (header_is(parse, ETM3_P_HEADER_PAIR, P_HEADER_FIRST | P_HEADER_SECOND)) {
		etm3x_add_atoms(packet, 1, !(header & P_HEADER_FIRST));
		etm3x_add_atoms(packet, 1, !(header & P_HEADER_SECOND));
		return 1;
	}
	if (cycle_accurate && header_is(parse, ETM3_P_HEADER_SAME_CYCLE, P_HEADER_SECOND)) {
		etm3x_add_atoms(packet, 1, !(header & P_HEADER_SECOND));
		return 0;
	}
	if (cycle_accurate && header & P_HEADER_IS_WAIT && !(header & P_HEADER_IS_PAIR)) {
		etm3x_add_atoms(packet, FIELD_GET(P_HEADER_THEN_E, header), true);
		return FIELD_GET(P_HEADER_COUNT, header) + 1;
	}
	if (header & P_HEADER_IS_PAIR ||
	    (cycle_accurate && header == ETM3X_ATOMS && parse->config->minor))
		packet->problem = "a reserved P-header";
	etm3x_add_atoms(packet, FIELD_GET(P_HEADER_E, header), true);
	etm3x_add_atoms(packet, FIELD_GET(P_HEADER_N, header), false);
	/* ETMv3.0 has a header for a lone cycle. */
	return MAX(packet->atom_count, 1);
}

static void parse_p_header(struct etm3x_parse *parse)
{
	const uint64_t cycles = read_p_header(parse);

	parse->packet->kind = TW_PACKET_ATOM;
	if (parse->config->cycle_accurate)
		etm3x_set_cycles(parse, cycles);
}

/* The old form names few exceptions, and leaves the others to be told by their vectors. */
static void take_old_exception(struct etm3x_parse *parse, uint8_t fifth)
{
	static const uint8_t types[] = { 0,
					 ETM3X_IRQ,
					 0,
					 0,
					 ETM3X_JAZELLE_CHECK,
					 ETM3X_FIQ,
					 ETM3X_ASYNC_ABORT,
					 ETM3X_DEBUG_HALT };
	const uint8_t type = types[FIELD_GET(OLD_BRANCH_EXCEPTION, fifth)];

	parse->packet->value =
		type ? type : ETM3X_RESET + FIELD_GET(GENMASK(4, 2), parse->parser.address);
	parse->packet->cancel = fifth & OLD_BRANCH_CANCEL;
}

static void parse_branch(struct etm3x_parse *parse)
{
	const struct etm3x_address_end end = etm3x_read_address(parse, parse->header);

	if (end.fifth & ETM3X_MORE)
		take_old_exception(parse, end.fifth);
	else if (end.is_flagged)
		etm3x_read_exception(parse);
	etm3x_set_address(parse, TW_PACKET_ADDRESS);
}

static void parse_isync(struct etm3x_parse *parse)
{
	const bool has_address = !parse->config->data_only;
	uint8_t info;

	if (parse->header == ETM3_ISYNC_WITH_CYCLES)
		etm3x_set_cycles(parse, read_word(parse, 0));
	etm3x_read_context_id(parse);
	info = reader_u8(&parse->in);
	etm3x_take_isync(parse, info, has_address ? reader_u32(&parse->in) : 0);
	if (!has_address)
		return;
	/* The first address was that of a load or store which is still under way. */
	if (info & ISYNC_LSIP)
		etm3x_read_address(parse, reader_u8(&parse->in));
	etm3x_set_address(parse, TW_PACKET_ISYNC);
}

static void read_data_address(struct etm3x_parse *parse, uint64_t flag)
{
	if (!(parse->header & flag) || !parse->config->data_addresses)
		return;
	parse->parser.data_address = read_word(parse, parse->parser.data_address);
	parse->packet->address = parse->parser.data_address;
	parse->packet->has_address = true;
}

static void read_data_value(struct etm3x_parse *parse)
{
	parse->packet->kind = TW_PACKET_DATA;
	parse->packet->value =
		reader_uint(&parse->in, BIT(FIELD_GET(DATA_SIZE, parse->header)) / 2);
}

static void set_tag(struct etm3x_parse *parse, uint64_t field)
{
	parse->packet->count = (uint32_t)FIELD_GET(field, parse->header);
	parse->packet->has_count = true;
}

/* False if it is no packet of data trace. */
static bool parse_data(struct etm3x_parse *parse)
{
	struct tw_packet *packet = parse->packet;

	if (parse->header == ETM3_STORE_FAILED) {
		packet->kind = TW_PACKET_STORE_FAILED;
	} else if (parse->header == ETM3_DATA_SUPPRESSED) {
		packet->kind = TW_PACKET_DATA_SUPPRESSED;
	} else if (header_is(parse, ETM3_DATA, DATA_HAS_ADDRESS | DATA_SIZE)) {
		read_data_address(parse, DATA_HAS_ADDRESS);
		read_data_value(parse);
	} else if (header_is(parse, ETM3_OUT_OF_ORDER_DATA, OUT_OF_ORDER_TAG | DATA_SIZE) &&
		   parse->header & OUT_OF_ORDER_TAG) {
		set_tag(parse, OUT_OF_ORDER_TAG);
		read_data_value(parse);
	} else if (header_is(parse, ETM3_PLACEHOLDER, DATA_HAS_ADDRESS | PLACEHOLDER_TAG)) {
		packet->kind = TW_PACKET_DATA_PLACEHOLDER;
		set_tag(parse, PLACEHOLDER_TAG);
		read_data_address(parse, DATA_HAS_ADDRESS);
	} else if (header_is(parse, ETM3_VALUE_NOT_TRACED, NOT_TRACED_HAS_ADDRESS)) {
		packet->kind = TW_PACKET_DATA_NOT_TRACED;
		read_data_address(parse, NOT_TRACED_HAS_ADDRESS);
	} else {
		return false;
	}
	return true;
}

void etm3_parse(struct etm3x_parse *parse)
{
	if (parse->header & BRANCH_HEADER) {
		parse_branch(parse);
	} else if (parse->header >= ETM3X_ATOMS) {
		parse_p_header(parse);
	} else if (parse->header == ETM3X_ISYNC || parse->header == ETM3_ISYNC_WITH_CYCLES) {
		parse_isync(parse);
	} else if (parse->header == ETM3_CYCLE_COUNT) {
		parse->packet->kind = TW_PACKET_CYCLE_COUNT;
		etm3x_set_cycles(parse, read_word(parse, 0));
	} else if (parse->header == ETM3_EXCEPTION_ENTRY) {
		parse->packet->kind = TW_PACKET_EXCEPTION_ENTRY;
	} else if (!parse_data(parse)) {
		etm3x_parse_common(parse);
	} else if (!parse->config->data_trace) {
		parse->in.failed = false;
		parse->packet->problem = "a data packet, though ETMCR has data trace off";
	}
}
