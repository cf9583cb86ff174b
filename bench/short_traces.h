/* Short traces, such as a fuzzer has after each run, cut from a capture at its sync points. */
#ifndef BENCH_SHORT_TRACES_H
#define BENCH_SHORT_TRACES_H

#include "decoder/core/capture.h"

enum {
	/* So many differ that no branch predictor learns them. */
	SHORT_TRACE_COUNT = 32,
	SHORT_TRACE_BYTES = 1 << 20, /* that are decoded in a sample, going round them */
	EDGE_MAP_SIZE = 1 << 16,
};

struct short_traces {
	struct bytes bytes; /* one after the other, without frames */
	size_t size;	    /* of each */
	size_t count;
};

/* The capture has one ETMv4 or ETE unit. Free the bytes with ARRAY_FREE. */
struct short_traces short_traces_of(const struct tw_capture *capture, size_t size);

static inline const uint8_t *short_trace(const struct short_traces *traces, size_t number)
{
	return traces->bytes.items + number % traces->count * traces->size;
}

#endif
