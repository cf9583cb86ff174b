/* Choices that change how fast trace is decoded, and never the result. Tests vary them. */
#ifndef DECODER_CORE_TUNING_H
#define DECODER_CORE_TUNING_H

#include <stdbool.h>
#include <stdint.h>

/* A member of the capture. Zero is each field's default. */
struct tuning {
	uint32_t read_size;	  /* bytes read at a time */
	uint32_t shard_size;	  /* bytes of trace that a worker takes at a time */
	uint32_t warm_up_size;	  /* bytes before its shard that it decodes to find its state */
	uint32_t segment_entries; /* that the segment cache holds: a power of two */
	uint32_t chunk_room;	  /* bytes for the chunk cache: likewise */
	bool no_segments;	  /* parse every packet by itself, and so use neither cache */
	bool portable;		  /* use no vector instructions */
};

#endif
