/* Choices that change how fast trace is decoded, and never the result. Tests vary them. */
#ifndef DECODER_TUNING_H
#define DECODER_TUNING_H

#include <stdbool.h>
#include <stdint.h>

/* A member of the capture. Zero is each field's default. */
struct tuning {
	uint32_t chunk_size;   /* bytes read at a time */
	uint32_t piece_size;   /* bytes of trace that a thread counts at a time */
	uint32_t warm_up_size; /* bytes before its piece that a thread decodes to find its state */
	uint32_t memo_size;    /* steps that the counting path's memo holds: a power of two */
	uint32_t phrase_room;  /* bytes for its phrases: likewise */
	bool general_path;     /* take no short cut: parse every packet, and count elements */
	bool portable;	       /* use no vector instructions */
};

#endif
