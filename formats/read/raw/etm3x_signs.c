/* Most bytes are valid headers in any mode, so it is also asked whether a core would send them. */
#include "formats/read/raw/etm3x_signs.h"

#include "decoder/etm3/etm3.h"
#include "decoder/etm4/async.h"
#include "decoder/ptm/ptm.h"

enum {
	UNLIKELY_PACKET_COST = 16
};

struct etm3x_reading {
	struct etm3x_parse parse;
	struct etm3x_signs signs;
	uint64_t time;
};

static bool is_likely_state(const struct etm3x_parse *parse)
{
	const struct etm3x_parser *parser = &parse->parser;
	const uint64_t type = parse->packet->kind == TW_PACKET_ADDRESS ? parse->packet->value : 0;

	if (parser->isa == ETM3X_JAZELLE || parser->alt_isa)
		return false;
	if (parse->config->m_profile)
		return parser->isa == ETM3X_T32 && !parser->non_secure && !parser->hyp;
	return (parser->non_secure || !parser->hyp) &&
	       (type <= ETM3X_JAZELLE_CHECK || (type >= ETM3X_RESET && type <= ETM3X_FIQ));
}

static bool is_likely_isync(const struct etm3x_parse *parse)
{
	const struct etm3x_config *config = parse->config;
	const uint8_t info = parse->isync_info;

	return info & ISYNC_RES1 && (!(info & ISYNC_LSIP) || config->data_trace) &&
	       !(info & ISYNC_JAZELLE) && (config->cycle_accurate || !parse->packet->has_cycles) &&
	       is_likely_state(parse);
}

static bool is_likely(struct etm3x_reading *reading)
{
	const struct tw_packet *packet = reading->parse.packet;
	const uint64_t last_time = reading->time;

	switch (packet->kind) {
	case TW_PACKET_ISYNC:
		reading->signs.isyncs += is_likely_isync(&reading->parse);
		return is_likely_isync(&reading->parse);
	case TW_PACKET_ADDRESS:
		return !reading->signs.isyncs || is_likely_state(&reading->parse);
	case TW_PACKET_CYCLE_COUNT:
		return reading->parse.config->cycle_accurate;
	case TW_PACKET_CONTEXT:
		reading->signs.etmcr |= packet->context.has_vmid ? ETMCR_VMID : 0;
		return packet->context.has_vmid || packet->context.has_context_id;
	case TW_PACKET_TIMESTAMP:
		reading->signs.etmcr |= ETMCR_TIMESTAMPS;
		reading->time = packet->value;
		return packet->value >= last_time;
	default:
		return true;
	}
}

static bool is_async_of_etm4(const struct tw_packet *packet)
{
	return packet->kind == TW_PACKET_ASYNC && packet->size >= ASYNC_SIZE;
}

/* Goes to the next A-sync, and returns how many bytes before it were not zeros. */
static uint32_t skip_to_async(struct reader *bytes)
{
	const size_t size = etm3x_find_async(bytes->data + bytes->at, reader_left(bytes));
	const uint8_t *skipped = reader_bytes(bytes, size);
	uint32_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += skipped[i] != 0;
	return count;
}

struct etm3x_signs etm3x_signs_read(struct reader bytes, const struct tw_unit *unit,
				    uint32_t most_faulty)
{
	const struct etm3x_config config = etm3x_config_of(unit);
	struct tw_packet packet;
	struct etm3x_reading reading = { .parse = { .config = &config, .packet = &packet } };
	struct etm3x_signs *signs = &reading.signs;

	skip_to_async(&bytes);
	while (reader_left(&bytes) && signs->faulty <= most_faulty) {
		reading.parse.in = reader_of(bytes.data + bytes.at, reader_left(&bytes));
		if (!etm3x_parse(&reading.parse, config.is_ptm ? ptm_parse : etm3_parse, false))
			break;
		reader_bytes(&bytes, packet.size);
		if (reading.parse.parser.alignment != ETM3X_ALIGNED || is_async_of_etm4(&packet))
			signs->faulty +=
				skip_to_async(&bytes) + (packet.problem ? UNLIKELY_PACKET_COST : 0);
		else if (is_likely(&reading))
			signs->sound += packet.size;
		else
			signs->faulty += UNLIKELY_PACKET_COST;
	}
	return *signs;
}
