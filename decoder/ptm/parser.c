#include "decoder/ptm/fields.h"
#include "decoder/ptm/ptm.h"

static void read_count(struct etm3x_parse *parse, uint8_t first)
{
	uint64_t high =
		first & PTM_COUNT_MORE ? etm3x_read_number(parse, PTM_COUNT_MORE_BYTES, 7, 0) : 0;

	etm3x_set_cycles(parse, high << __builtin_popcountll(PTM_COUNT_LOW) |
					FIELD_GET(PTM_COUNT_LOW, first));
}

static void read_any_count(struct etm3x_parse *parse)
{
	if (parse->config->cycle_accurate)
		read_count(parse, reader_u8(&parse->in));
}

static void parse_atoms(struct etm3x_parse *parse)
{
	const uint64_t atoms = FIELD_GET(PTM_ATOMS, parse->header);

	parse->packet->kind = TW_PACKET_ATOM;
	if (parse->config->cycle_accurate)
		read_count(parse, parse->header);
	else
		for (uint32_t bit = atoms_count(atoms | 2) - 1; bit; bit--)
			etm3x_add_atoms(parse->packet, 1, !(atoms & BIT(bit)));
	etm3x_add_atoms(parse->packet, 1, !(parse->header & PTM_NEWEST_ATOM));
}

static struct etm3x_address_end read_address(struct etm3x_parse *parse, uint8_t first)
{
	struct etm3x_address_end end = etm3x_read_address(parse, first);

	if (end.fifth & ETM3X_MORE)
		parse->packet->problem = "an address of more than five bytes";
	return end;
}

static void parse_branch(struct etm3x_parse *parse)
{
	if (read_address(parse, parse->header).is_flagged)
		etm3x_read_exception(parse);
	etm3x_set_address(parse, TW_PACKET_ADDRESS);
	read_any_count(parse);
}

static void parse_waypoint_update(struct etm3x_parse *parse)
{
	if (read_address(parse, reader_u8(&parse->in)).fifth & BRANCH_EXCEPTION)
		parse->parser.alt_isa = !!(reader_u8(&parse->in) & BRANCH_ALT_ISA);
	etm3x_set_address(parse, TW_PACKET_WAYPOINT_UPDATE);
}

static void parse_isync(struct etm3x_parse *parse)
{
	const uint32_t address = reader_u32(&parse->in);

	etm3x_take_isync(parse, reader_u8(&parse->in), address);
	etm3x_set_address(parse, TW_PACKET_ISYNC);
	if (parse->packet->value != TW_SYNC_PERIODIC)
		read_any_count(parse);
	etm3x_read_context_id(parse);
}

void ptm_parse(struct etm3x_parse *parse)
{
	if (parse->header & BRANCH_HEADER) {
		parse_branch(parse);
	} else if (parse->header >= ETM3X_ATOMS) {
		parse_atoms(parse);
	} else if (parse->header == ETM3X_ISYNC) {
		parse_isync(parse);
	} else if (parse->header == PTM_WAYPOINT_UPDATE) {
		parse_waypoint_update(parse);
	} else {
		etm3x_parse_common(parse);
		if (parse->packet->kind == TW_PACKET_TIMESTAMP)
			read_any_count(parse);
	}
}
