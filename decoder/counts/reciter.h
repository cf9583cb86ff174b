/* Counts trace a phrase at a time, learns new phrases, and rests where that does not pay. */
#ifndef DECODER_COUNTS_RECITER_H
#define DECODER_COUNTS_RECITER_H

#include "decoder/counts/phrase_book.h"
#include "decoder/frames/lane.h"

struct reciter {
	struct stepper *stepper;
	struct phrase_book book;
	size_t room;
	bool use_avx2;

	struct slices slices; /* of the lane */
	uint32_t next_slice;

	uint32_t tried; /* slices since it was last judged, and how many of them were known */
	uint32_t known;
	uint32_t rest;	    /* bytes of trace that it will leave alone */
	uint32_t last_rest; /* how many that was to begin with */
};

/* Its phrases take up to room bytes, a power of two. Without that memory, it just rests. */
void reciter_init(struct reciter *reciter, struct stepper *stepper, size_t room, bool portable);

/* It can be used again afterwards. Counts that were not flushed are lost. */
void reciter_free(struct reciter *reciter);

static inline void reciter_forget_slices(struct reciter *reciter)
{
	reciter->slices.count = reciter->next_slice = reciter->slices.items[0].start = 0;
}

/*
 * Takes what it can of the lane, which is at a step. Returns the index up to which the steps are
 * then to be taken one by one.
 */
uint32_t recite(struct reciter *reciter, struct pace *pace, struct lane *lane);

/* Hands all that it has counted to the stepper. */
static inline void reciter_flush(struct reciter *reciter)
{
	phrase_book_flush(&reciter->book, reciter->stepper);
}

#endif
