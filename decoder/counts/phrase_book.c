#include "decoder/counts/phrase_book.h"

/* Of a hash: bits that do not choose its bucket. */
#define HASH_TAG GENMASK(13, 8)

#define SIGHTING_TAG   GENMASK(7, 2)
#define SIGHTING_COUNT GENMASK(1, 0)

enum {
	MIN_ROOM = 1024,
	ROOM_PER_BUCKET = 64,
	/* Learning costs as much as taking the steps twice, and many slices never come again. */
	SIGHTINGS_BEFORE_LEARNING = 2,
	FIRST_PHRASE = 1,
};

static size_t bucket_count(const struct phrase_book *book)
{
	return (size_t)(UINT32_MAX >> book->shift) + 1;
}

bool phrase_book_open(struct phrase_book *book, size_t room)
{
	size_t size = MAX(room, MIN_ROOM);
	size_t buckets = size / ROOM_PER_BUCKET;
	size_t index_size =
		buckets * sizeof(*book->newest) + (buckets << SIGHTINGS_PER_BUCKET_BITS);
	uint64_t *words = pages_alloc(size);

	if (!words)
		return false;
	*book = (struct phrase_book){
		.words = words,
		.word_count = FIRST_PHRASE,
		.word_capacity = (uint32_t)((size - index_size) / sizeof(*words)),
		.shift = (unsigned)__builtin_clz((unsigned)buckets) + 1,
	};
	book->newest = memset(words + book->word_capacity, 0, index_size);
	book->sightings = (uint8_t *)(book->newest + buckets);
	return true;
}

void phrase_book_close(struct phrase_book *book)
{
	free(book->words);
	*book = (struct phrase_book){ 0 };
}

bool phrase_book_is_due(struct phrase_book *book, uint32_t hash)
{
	uint8_t *sighting = phrase_book_sighting(book, hash);
	uint64_t tag = FIELD_PREP(SIGHTING_TAG, FIELD_GET(HASH_TAG, hash));
	uint64_t count = (*sighting & SIGHTING_TAG) == tag ? *sighting & SIGHTING_COUNT : 0;

	if (count == SIGHTINGS_BEFORE_LEARNING)
		return true;
	*sighting = (uint8_t)(tag | (count + 1));
	return false;
}

struct phrase *phrase_book_blank(struct phrase_book *book, struct stepper *stepper, uint32_t hash)
{
	/* If it makes no phrase, it is not tried again at once. */
	*phrase_book_sighting(book, hash) = 0;
	if ((book->word_capacity - book->word_count) * sizeof(*book->words) < MAX_PHRASE_ROOM) {
		phrase_book_flush(book, stepper);
		memset(book->newest, 0, bucket_count(book) * sizeof(*book->newest));
		book->word_count = FIRST_PHRASE;
	}
	phrase_book_at(book, book->word_count)->hash = hash;
	return phrase_book_at(book, book->word_count);
}

static uint32_t words_of(const struct phrase *phrase)
{
	return (uint32_t)(phrase_room(phrase) / sizeof(uint64_t));
}

void phrase_book_keep(struct phrase_book *book)
{
	struct phrase *phrase = phrase_book_at(book, book->word_count);
	uint32_t *newest = phrase_book_newest(book, phrase->hash);

	phrase->older = *newest;
	*newest = book->word_count;
	book->word_count += words_of(phrase);
}

void phrase_book_flush(struct phrase_book *book, struct stepper *stepper)
{
	for (uint32_t number = FIRST_PHRASE; number < book->word_count;) {
		struct phrase *phrase = phrase_book_at(book, number);

		if (phrase->count)
			phrase_hand_out(phrase, stepper);
		number += words_of(phrase);
	}
}
