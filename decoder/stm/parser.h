/* STM's bytes as packets, which begin and end in the middle of bytes. */
#ifndef DECODER_STM_PARSER_H
#define DECODER_STM_PARSER_H

#include "decoder/core/records.h"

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

#endif
