/* ITM's bytes as packets. Many streams have no sync, so the packets themselves show alignment. */
#ifndef DECODER_ITM_PARSER_H
#define DECODER_ITM_PARSER_H

#include "decoder/core/records.h"
#include "decoder/itm/fields.h"

enum {
	/* A long run of zeros, and skipped bytes, are given so many at a time. */
	ITM_FILLER_SIZE = 16,
	ITM_PLAIN_REACH = 1 + ITM_MAX_PAYLOAD + 1, /* with the next header */
};

/* All zeros is the state at the start. */
struct itm_parser {
	uint64_t timestamp; /* the global one */
	uint8_t page;
	uint8_t trailing_zeros; /* that were given, and that a sync may yet begin in */
	bool is_aligned;
	bool has_begun;
	bool has_syncs;
	bool has_high_bits; /* of the timestamp */
};

/* Sets all of a packet but its offset, run and unit. False if more bytes are needed. */
bool itm_parse(struct itm_parser *parser, struct source_bytes bytes, struct tw_packet *packet);

/* The same for a packet as it was sent, with no page or earlier timestamp merged in. */
bool itm_read_packet(struct source_bytes bytes, struct tw_packet *packet);

/* The source packets and local timestamps that come next. Adds their size to *taken. */
size_t itm_parse_plain(const struct itm_parser *parser, struct plain_bytes bytes,
		       struct plain_packets *packets, uint32_t *taken);

enum itm_verdict {
	ITM_NO,
	ITM_YES,
	ITM_NEEDS_MORE,
};

/* In alignment.c: do packets begin here? is_first: so does the stream. */
enum itm_verdict itm_is_aligned(struct source_bytes bytes, bool is_first);

/* In dwt.c: what a TW_PACKET_HARDWARE is. It rewrites the packet's record to suit. */
enum tw_element_kind dwt_interpret(struct tw_record *record);
/* Does some DWT send this packet? */
bool dwt_is_known(const struct tw_packet *packet);

#endif
