/* The meanings of the packets and elements that only an ITM or STM has. */
#ifndef FORMATS_WRITE_DUMP_RECORDS_H
#define FORMATS_WRITE_DUMP_RECORDS_H

#include "formats/write/dump/line.h"

/* Each text ends in a space, unless it is empty. */

static inline bool is_record_packet(const struct tw_packet *packet)
{
	return packet->has_timestamp ||
	       (packet->kind >= TW_PACKET_STIMULUS && packet->kind <= TW_PACKET_FREQUENCY);
}

char *put_record_packet(char *at, const struct tw_packet *packet);
void json_record_packet(struct out *out, const struct tw_packet *packet);

static inline bool is_record(const struct tw_element *element)
{
	return element->kind >= TW_ELEMENT_STIMULUS && element->kind <= TW_ELEMENT_FREQUENCY;
}

/* These leave out a PC's location. */
char *put_record(char *at, const struct tw_element *element);
void json_record(struct out *out, const struct tw_element *element);

#endif
