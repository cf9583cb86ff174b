#include "decoder/frames/port.h"

enum {
	SYNC_FILL = 0xff, /* never an even byte of a frame: it would be the forbidden ID 7f */
	SYNC_END = 0x7f,
	HSYNC_FILLS = 1,
	FSYNC_FILLS = 3,
};

static void seek_fsync(struct port *port, uint8_t byte)
{
	port->recent = port->recent >> 8 | (uint32_t)byte << 24;
	if (port->recent == FRAME_FSYNC)
		*port = (struct port){ .aligned = true };
}

static enum port_event continue_pattern(struct port *port, uint8_t byte)
{
	bool between_frames = !port->filled;
	unsigned fills = port->pattern;

	if (byte == SYNC_FILL && fills < FSYNC_FILLS) {
		port->pattern++;
		return PORT_NOTHING;
	}
	if (byte == SYNC_END &&
	    (fills == HSYNC_FILLS || (fills == FSYNC_FILLS && between_frames))) {
		port->pattern = 0;
		return PORT_NOTHING;
	}
	/* The bytes that broke the alignment can be the FSYNC that restores it. */
	*port = (struct port){ .recent = UINT32_MAX << (32 - 8 * fills) };
	seek_fsync(port, byte);
	return PORT_BROKEN;
}

enum port_event port_put(struct port *port, uint8_t byte, uint64_t offset)
{
	if (!port->aligned) {
		seek_fsync(port, byte);
		return PORT_NOTHING;
	}
	if (port->pattern || (byte == SYNC_FILL && port->filled % 2 == 0))
		return continue_pattern(port, byte);
	if (!port->filled)
		port->frame_offset = offset;
	port->frame[port->filled++] = byte;
	if (port->filled < FRAME_SIZE)
		return PORT_NOTHING;
	port->filled = 0;
	return PORT_FRAME;
}
