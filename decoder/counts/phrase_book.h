/* The known phrases, by the hashes of their slices, and the slices that were seen lately. */
#ifndef DECODER_COUNTS_PHRASE_BOOK_H
#define DECODER_COUNTS_PHRASE_BOOK_H

#include "base/pages.h"
#include "decoder/counts/phrase.h"

enum {
	SIGHTINGS_PER_BUCKET_BITS = 1,
	USUAL_PHRASE_ROOM = 4 * CACHE_LINE_SIZE,
};

/* All zeros is one that is not open. Phrases are numbered by their places in the words, from 1. */
struct phrase_book {
	uint32_t *newest;   /* by the top of a hash: a phrase, which leads to older ones */
	uint8_t *sightings; /* likewise: some more of the hash, and how often it has been seen */
	uint64_t *words;
	uint32_t word_count;
	uint32_t word_capacity;
	unsigned shift; /* from a hash to its top */
};

/* Takes about room bytes, a power of two. False if memory ran out. */
MUST_CHECK bool phrase_book_open(struct phrase_book *book, size_t room);
void phrase_book_close(struct phrase_book *book);

static ALWAYS_INLINE struct phrase *phrase_book_at(const struct phrase_book *book, uint32_t number)
{
	return (struct phrase *)(book->words + number);
}

static ALWAYS_INLINE uint32_t *phrase_book_newest(const struct phrase_book *book, uint32_t hash)
{
	return &book->newest[hash >> book->shift];
}

static ALWAYS_INLINE uint8_t *phrase_book_sighting(const struct phrase_book *book, uint32_t hash)
{
	return &book->sightings[hash >> (book->shift - SIGHTINGS_PER_BUCKET_BITS)];
}

/* Call the first for a hash well before the second. */
static ALWAYS_INLINE void phrase_book_prefetch_index(const struct phrase_book *book, uint32_t hash)
{
	__builtin_prefetch(phrase_book_newest(book, hash));
}

static ALWAYS_INLINE void phrase_book_prefetch(const struct phrase_book *book, uint32_t hash)
{
	const uint8_t *phrase =
		(const uint8_t *)phrase_book_at(book, *phrase_book_newest(book, hash));

	for (size_t at = 0; at < USUAL_PHRASE_ROOM; at += CACHE_LINE_SIZE)
		__builtin_prefetch(phrase + at);
	__builtin_prefetch(phrase_book_sighting(book, hash));
}

/* Has a slice been seen often enough to be learned? If not, this sighting is noted. */
bool phrase_book_is_due(struct phrase_book *book, uint32_t hash);

/* The place for a slice's phrase. To make room, it may hand out and forget all the others. */
struct phrase *phrase_book_blank(struct phrase_book *book, struct stepper *stepper, uint32_t hash);

/* Keeps what has been written there. */
void phrase_book_keep(struct phrase_book *book);

/* Hands the counts of all phrases to their steps. */
void phrase_book_flush(struct phrase_book *book, struct stepper *stepper);

#endif
