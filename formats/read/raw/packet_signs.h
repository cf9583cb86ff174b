/* Tells the bytes of an ITM, STM, ETMv3 or PTM by their packets, as no sync of theirs is sure. */
#ifndef FORMATS_READ_RAW_PACKET_SIGNS_H
#define FORMATS_READ_RAW_PACKET_SIGNS_H

#include "base/array.h"
#include "base/status.h"
#include "decoder/frames/frame.h"

#include <tracewalk/capture.h>

enum {
	AMPLE_SOUND_BYTES = 1024 /* so many sound ones are no chance, whatever lies beside them */
};

/* All zeros means that the bytes are none of theirs. */
struct packet_signs {
	enum tw_protocol protocol;
	uint32_t control; /* the bits of its register that the packets show */
	uint32_t sound;	  /* bytes of packets */
	uint32_t faulty;  /* other bytes, but for filler */
};

static inline bool shows_source(const struct packet_signs *signs)
{
	return signs->sound;
}

/* Of the first bytes that each ID has, to which it adds slack. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status packet_signs_read(struct bytes heads[TRACE_ID_COUNT],
					    struct packet_signs signs[TRACE_ID_COUNT]);

#endif
