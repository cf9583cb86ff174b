/* Splits bytes into packets: alignment, and the fields that ETMv3 and PTM lay out alike. */
#ifndef DECODER_ETM3X_PARSER_H
#define DECODER_ETM3X_PARSER_H

#include "base/reader.h"
#include "decoder/etm3x/address.h"
#include "decoder/etm3x/config.h"

#include <tracewalk/packets.h>

enum etm3x_alignment {
	ETM3X_SEEKING, /* for an A-sync */
	ETM3X_ALIGNED,
	/* Damage can swallow the first zeros of an A-sync. The rest counts if an I-sync follows. */
	ETM3X_DOUBTING,
};

/* All that carries over between packets, without padding. All zeros is the start of a run. */
struct etm3x_parser {
	uint64_t timestamp; /* as sent, so maybe in Gray code */
	uint32_t address;   /* the last that was sent */
	uint32_t data_address;
	uint16_t alignment; /* enum etm3x_alignment */
	uint16_t isa;	    /* enum etm3x_isa */
	uint16_t alt_isa;
	bool non_secure;
	bool hyp;
};

/* One packet that is being read. The parser is a copy, which is kept if all goes well. */
struct etm3x_parse {
	struct reader in;
	struct etm3x_parser parser;
	const struct etm3x_config *config;
	struct tw_packet *packet;
	uint8_t header;
	uint8_t isync_info; /* its information byte, if it is an I-sync */
};

/* A protocol's own part: reads what follows the header, or sets the packet's problem. */
typedef void etm3x_parse_function(struct etm3x_parse *parse);

/*
 * Parses the packet at the start of parse->in, which is not empty, and sets all but its offset, run
 * and unit. False if it needs more bytes. If they are final it needs none: a cut packet is bad.
 */
bool etm3x_parse(struct etm3x_parse *parse, etm3x_parse_function *by_header, bool final);

/* The index of the first whole A-sync; size if there is none. */
size_t etm3x_find_async(const uint8_t *bytes, size_t size);

/* The rest is for the protocols' own parts. */

/* Any packet whose header is not the protocol's own. */
void etm3x_parse_common(struct etm3x_parse *parse);

/*
 * A number of up to most bytes with seven bits each, of which the last possible has last_bits. It
 * replaces as many low bits of old.
 */
uint64_t etm3x_read_number(struct etm3x_parse *parse, unsigned most, unsigned last_bits,
			   uint64_t old);

/* What follows the bytes of an address. */
struct etm3x_address_end {
	uint8_t fifth;	 /* byte; 0 if there were fewer */
	bool is_flagged; /* by BRANCH_EXCEPTION */
};

/* Reads the rest of an address into the parser. A fifth byte with ETM3X_MORE is taken for A32. */
struct etm3x_address_end etm3x_read_address(struct etm3x_parse *parse, uint8_t first);
/* Reads the exception bytes of a Branch Address. */
void etm3x_read_exception(struct etm3x_parse *parse);
/* Takes the information byte and the address of an I-sync. */
void etm3x_take_isync(struct etm3x_parse *parse, uint8_t info, uint32_t address);
void etm3x_read_context_id(struct etm3x_parse *parse);

/* Makes it a packet of a kind that has the parser's address. */
void etm3x_set_address(struct etm3x_parse *parse, enum tw_packet_kind kind);

static inline void etm3x_set_cycles(struct etm3x_parse *parse, uint64_t cycles)
{
	parse->packet->cycles = (uint32_t)cycles;
	parse->packet->has_cycles = true;
}

/* Adds so many atoms that are all E, or all N. */
static inline void etm3x_add_atoms(struct tw_packet *packet, uint64_t count, bool executed)
{
	packet->atoms |= (uint32_t)((BIT(count) - 1) * executed << packet->atom_count);
	packet->atom_count = (uint8_t)(packet->atom_count + count);
}

#endif
