/* Putting trace units and their bytes into a capture that is made in memory. */
#ifndef TESTS_SUPPORT_FEEDING_H
#define TESTS_SUPPORT_FEEDING_H

#include "base/array.h"

#include <tracewalk/capture.h>

#define FIRST_TRACE_ID 0x10
#define IN_ONE_PIECE   SIZE_MAX

/* An ETMv4.5 or ETE 1.0 unit with 32-bit IDs, that has no option switched on. */
struct tw_unit plain_unit(enum tw_protocol protocol, int32_t cpu);

/* tid is 0 if unknown. */
void add_unit(struct tw_capture *capture, const struct tw_unit *unit, int32_t tid);

/* Maps one process's code into another too. The public call would make a second binary of it. */
void map_again(struct tw_capture *capture, int32_t first_pid, uint64_t first_address, int32_t pid,
	       uint64_t address);

void feed_in_pieces(struct tw_capture *capture, int32_t cpu, const struct bytes *trace,
		    size_t piece);

/* Adds a run of frames, which the public API has no call for. DSTREAM's trailers are put in. */
void add_frames(struct tw_capture *capture, enum tw_framing framing, const struct bytes *frames);

#endif
