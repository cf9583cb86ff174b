/* The packets of GDB's remote serial protocol: "$", the data, "#", and a checksum in hex. */
#ifndef CLI_GDB_PACKETS_H
#define CLI_GDB_PACKETS_H

#include "base/status.h"
#include "formats/write/text/out.h"

enum {
	MAX_PACKET_SIZE = 0x4000,
	MAX_BINARY_REPLY_SIZE = MAX_PACKET_SIZE / 2 - 8, /* escapes can double it */
};

#define ERROR_REPLY "E01"

/* Set the first two; the rest starts as zeros. Failures are the stream's to tell. */
struct gdb_link {
	int fd;
	struct out *out;
	bool omits_acks;
	char packet[MAX_PACKET_SIZE + 1]; /* the last that came, as a string */
	struct bytes sent;		  /* the last that went, as it was framed */
	uint8_t input[4096];
	size_t input_at;
	size_t input_size;
};

/* Waits for a sound packet, and refuses others. False when the input ends, or the output fails. */
bool gdb_receive(struct gdb_link *link);

/* Has GDB sent a Ctrl-C? It does not wait. */
bool gdb_has_interrupted(struct gdb_link *link);

/* Any bytes: they are escaped. */
void gdb_send(struct gdb_link *link, const void *data, size_t size);

/* Text for GDB's console, while it waits for a move or a monitor command. */
void gdb_send_output(struct gdb_link *link, const struct bytes *text);

/*
 * GDB gives up on an answer after a few seconds of silence, but skips what lies between packets.
 * While this is on, a line feed goes to standard output now and then, so send nothing.
 */
void gdb_keep_waiting(bool on);

/* Each of these steps over what it takes from the text, and is false if that is not there. */
bool take_prefix(const char **text, const char *prefix);
bool take_hex(const char **text, uint64_t *value);
bool take_hex_byte(const char **text, uint8_t *byte);
/* Two numbers with a comma between them. */
bool take_pair(const char **text, uint64_t *first, uint64_t *second);
/* Two digits a character, as many as there are. False if they do not fit. */
bool take_hex_text(const char **text, char *room, size_t size);

#endif
