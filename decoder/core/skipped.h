/* The bytes from where instruction trace could not be decoded, up to the next sync point. */
#ifndef DECODER_CORE_SKIPPED_H
#define DECODER_CORE_SKIPPED_H

#include "decoder/core/follower.h"

/* They are one loss, which gives the cause and all that it cost. All zeros is none. */
struct skipped {
	uint64_t size;
	uint64_t offset;
	const char *problem; /* why decoding stopped, if the trace was at fault */
	uint64_t loss;	     /* enum tw_loss_reason; 0 while the bytes are only padding */
};

/* The problem of a bad packet that lacks only its end. Compare it by address. */
extern const char cut_packet[];

/* Where the capture has reported that the run's end is cut, half a packet is part of that loss. */
static inline bool is_known_cut(const struct follower *follower, const struct tw_packet *packet)
{
	return packet->problem == cut_packet && follower->run->cut_end;
}

/* For decode(). ignore is the protocol's one-byte packet that, like zeros, holds no trace. */
void skipped_add(struct skipped *skipped, const uint8_t *bytes, size_t size, uint64_t offset,
		 uint8_t ignore);
/* Gives the follower their gap, if they are a loss, and forgets them. */
void skipped_report(struct skipped *skipped, struct follower *follower);

/* For next_packet(): sets *loss if a bad or unsynced packet shows one. An A-sync ends it. */
void skipped_describe(struct skipped *skipped, const struct follower *follower,
		      const struct tw_packet *packet, uint8_t ignore, struct tw_loss *loss);

#endif
