/* All that a decoding gave, as rows of numbers, so that two decodings can be held equal. */
#ifndef FUZZ_SUPPORT_TRANSCRIPT_H
#define FUZZ_SUPPORT_TRANSCRIPT_H

#include "fuzz/support/harness.h"

#include <tracewalk/tracewalk.h>

struct row {
	const char *what;
	uint64_t values[12];
};

/*
 * All zeros is an empty one. How the units of a run are interleaved is left open, so each trace ID
 * has its own rows. Counts and losses go with ID 0.
 */
struct transcript {
	ARRAY(struct row) by_id[128];
};

/* A NULL transcript takes nothing. */
void transcript_add(struct transcript *transcript, uint8_t id, const struct row *row);

#define NOTE(transcript, id, what, ...) \
	transcript_add(transcript, id, &(struct row){ what, { __VA_ARGS__ } })

void transcript_free(struct transcript *transcript);

/* Prints the first difference and aborts, if there is one. */
void check_alike(const struct transcript *a, const struct transcript *b);

/* Likewise, and frees both. */
void check_equal(struct transcript *a, struct transcript *b);

#endif
