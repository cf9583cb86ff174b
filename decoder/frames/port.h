/* Finds the frames in what a trace port sends, between its FSYNC and HSYNC patterns. */
#ifndef DECODER_FRAMES_PORT_H
#define DECODER_FRAMES_PORT_H

#include "decoder/frames/frame.h"

/* All zeros is the state at the start: not aligned. */
struct port {
	uint64_t frame_offset; /* of the frame's first byte */
	uint8_t frame[FRAME_SIZE];
	uint32_t recent; /* the last four bytes, while an FSYNC is looked for */
	uint8_t filled;	 /* bytes of the frame so far */
	uint8_t pattern; /* bytes of a sync pattern so far */
	bool aligned;
	bool unused; /* leaves no padding, so that states compare as bytes */
};

enum port_event {
	PORT_NOTHING,
	PORT_FRAME,  /* port->frame is whole */
	PORT_BROKEN, /* alignment was lost, and part of a frame with it */
};

/* Takes the next byte, which lies at offset. */
enum port_event port_put(struct port *port, uint8_t byte, uint64_t offset);

#endif
