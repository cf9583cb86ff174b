/* What the parser's own files share: one packet being parsed, and the fields of many. */
#ifndef DECODER_ETM4_PARSE_H
#define DECODER_ETM4_PARSE_H

#include "base/reader.h"
#include "decoder/etm4/atoms.h"
#include "decoder/etm4/parser.h"

/* A 32-bit field needs five bytes. Zero groups may follow, but not without end. */
enum {
	MAX_VARINT_SIZE = 10
};

struct parse {
	struct reader in;
	struct parser *parser; /* is put back as it was unless the packet is whole and good */
	const struct etm_config *config;
	struct tw_packet *packet;
	uint8_t header;
};

static inline void reject(struct parse *parse, const char *problem)
{
	parse->packet->problem = problem;
}

/* Sets the kind if the trace unit has such packets. To any other, the header is reserved. */
static inline bool accept(struct parse *parse, enum tw_packet_kind kind, bool valid)
{
	parse->packet->kind = kind;
	if (!valid)
		reject(parse, "a header that this trace unit's registers rule out");
	return valid;
}

static inline uint32_t read_varint(struct parse *parse)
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

static inline void set_count(struct tw_packet *packet, uint64_t count)
{
	packet->count = (uint32_t)count;
	packet->has_count = true;
}

static inline void set_atoms(struct tw_packet *packet, uint32_t atoms)
{
	packet->atom_count = (uint8_t)atoms_count(atoms);
	packet->atoms = atoms ^ (1U << packet->atom_count);
}

static inline uint64_t replace_low_bits(uint64_t old, uint64_t bits, unsigned count)
{
	return (old & ~GENMASK(count - 1, 0)) | bits;
}

/* Each parses the rest of a packet whose header has been read. */

/* False, with nothing done, if packets with that header hold no address. */
bool parse_if_address(struct parse *parse);
void parse_context(struct parse *parse);

/* Any other packet but an atom. */
void parse_by_header(struct parse *parse, bool final);

#endif
