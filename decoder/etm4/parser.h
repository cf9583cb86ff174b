/* Splits one trace unit's bytes into ETMv4 or ETE packets. */
#ifndef DECODER_ETM4_PARSER_H
#define DECODER_ETM4_PARSER_H

#include "decoder/etm4/config.h"

#include <tracewalk/packets.h>

enum parser_sync {
	PARSER_SEEKING, /* for an A-sync */
	PARSER_ALIGNED,
	/*
	 * A damaged packet can swallow the first zeros of an A-sync. The rest of one counts if a
	 * Trace Info follows, so that damage costs nothing beyond the next sync point.
	 */
	PARSER_DOUBTING,
};

/* An address with its instruction set: bit 0 is set for T32. */
#define ADDRESS_THUMB BIT(0)

/* All that carries over between packets. All zeros is the state at the start of a run. */
struct parser {
	uint64_t history[ETM_ADDRESS_HISTORY]; /* newest first, with ADDRESS_THUMB */
	uint64_t timestamp;
	uint32_t threshold; /* of cycle counts */
	uint16_t sync;	    /* enum parser_sync */
	uint16_t aarch64;   /* SF of the last context */
};

/*
 * Parses the packet at the start of bytes, setting all but its offset, run and unit. Returns false,
 * and changes nothing, if it needs more bytes. If the bytes are final it needs none: a packet that
 * is cut is bad. size is not 0.
 */
bool etm_parse(struct parser *parser, const struct etm_config *config, const uint8_t *bytes,
	       size_t size, bool final, struct tw_packet *packet);

/* How many of these bytes cannot be part of an A-sync, whatever follows. */
size_t etm_skippable(const uint8_t *bytes, size_t size, bool final);

static inline void parser_remember(struct parser *parser, uint64_t address)
{
	parser->history[2] = parser->history[1];
	parser->history[1] = parser->history[0];
	parser->history[0] = address;
}

static inline void set_address(struct tw_packet *packet, uint64_t address)
{
	packet->has_address = true;
	packet->address = address & ~ADDRESS_THUMB;
	packet->thumb = address & ADDRESS_THUMB;
}

/* Begins a list of addresses with the history, oldest first. Returns the place of the next. */
static inline uint64_t *parser_list_history(const struct parser *parser, uint64_t *addresses)
{
	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		addresses[ETM_ADDRESS_HISTORY - 1 - i] = parser->history[i];
	return addresses + ETM_ADDRESS_HISTORY;
}

/* Makes the end of such a list the history. */
static inline void parser_take_history(struct parser *parser, const uint64_t *past)
{
	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		parser->history[i] = past[-1 - (ptrdiff_t)i];
}

#endif
