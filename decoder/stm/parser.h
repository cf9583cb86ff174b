/* STM's bytes as packets, which begin and end in the middle of bytes. */
#ifndef DECODER_STM_PARSER_H
#define DECODER_STM_PARSER_H

#include "decoder/core/records.h"

enum {
	STM_PLAIN_REACH = 19 /* the bytes of a D64 with a whole timestamp */
};

/* All zeros is the state at the start. */
struct stm_parser {
	uint64_t timestamp; /* as it was sent, so maybe in Gray code */
	uint16_t channel;
	uint8_t master;
	bool is_gray;
	bool is_aligned;
	bool is_mid_byte; /* the low nibble of the next byte has been taken */
};

/*
 * Sets all of a packet but its offset, run and unit. False if more bytes are needed. If it leaves
 * is_mid_byte set, the next packet begins in the last byte of this.
 */
bool stm_parse(struct stm_parser *parser, struct source_bytes bytes, struct tw_packet *packet);

/* The packets that come next, up to a sync or a loss. Adds the bytes that it is past to *taken. */
size_t stm_parse_plain(struct stm_parser *shared, struct plain_bytes bytes,
		       struct plain_packets *packets, uint32_t *taken);

#endif
