/*
 * A phrase is a dozen steps or so that have come in a row more than once. When its bytes come
 * again, from the same stance, they need not be parsed: the phrase says where they lead. Its steps
 * are taken once more at the end, each for as much as the phrase has counted.
 */
#ifndef DECODER_COUNTS_PHRASE_H
#define DECODER_COUNTS_PHRASE_H

#include "decoder/counts/slices.h"
#include "decoder/counts/stepper.h"

enum {
	/* A phrase has the steps that begin in one slice. */
	MAX_PHRASE_SIZE = MAX_SLICE_SIZE + MAX_STEP_SIZE,
};

struct phrase {
	uint32_t hash;	/* of its slice */
	uint32_t older; /* for the phrase book */
	uint32_t count; /* signed, and it wraps */
	uint8_t size;
	uint8_t pops; /* of entries that were on the stack before it */
	uint8_t pushes;
	uint8_t max_depth;    /* of the stack afterwards */
	uint8_t history_used; /* how many addresses of the stance before it matter */
	struct stance before;
	struct stance after;
	/* The entries popped and those pushed, each lowest first; then the bytes. */
	uint64_t words[];
};

enum {
	MAX_PHRASE_ROOM = sizeof(struct phrase) + 2 * sizeof(uint64_t[ETM_RETURN_STACK_DEPTH]) +
			  MAX_PHRASE_SIZE + sizeof(uint64_t)
};

static inline const uint8_t *phrase_bytes(const struct phrase *phrase)
{
	return (const uint8_t *)(phrase->words + phrase->pops + phrase->pushes);
}

/* How much memory it takes. */
static inline size_t phrase_room(const struct phrase *phrase)
{
	size_t size = (size_t)(phrase_bytes(phrase) - (const uint8_t *)phrase) + phrase->size;

	return size + -size % sizeof(uint64_t);
}

/*
 * Takes the steps that begin in the first size bytes, and writes them down in MAX_PHRASE_ROOM
 * bytes. False if they make no phrase. Either way, its size is set to the bytes that were taken.
 */
bool phrase_learn(struct phrase *phrase, struct stepper *stepper, struct pace *pace,
		  const uint8_t *bytes, size_t size);

/* Hands its count to its steps. The stepper is then left with no plan. */
void phrase_hand_out(struct phrase *phrase, struct stepper *stepper);

#endif
