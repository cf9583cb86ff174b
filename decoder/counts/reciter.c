#include "decoder/counts/reciter.h"

#include "base/processor.h"

#ifndef ROOM
#define ROOM 2
#endif
#ifndef SHARE
#define SHARE 33
#endif
#ifndef TRIAL
#define TRIAL 2048
#endif
enum {
	DEFAULT_ROOM = ROOM * 1024 * 1024,
	/* Phrases of one bucket that are tried. The same slice can follow several stances. */
	MAX_TRIES = 4,
	CACHE_LINE_SIZE = 64,
	/* It is judged after so many slices, and pays if this share of them was known. */
	TRIAL_SLICES = TRIAL,
	MIN_KNOWN_PERCENT = SHARE,
	/* Each rest is twice as long as the one before, until it pays again. */
	MIN_REST = 64 * 1024,
	MAX_REST = 4 * 1024 * 1024,
};

_Static_assert((int)SLICE_READS <= (int)LANE_SLACK, "slicing reads past the end of a lane");

void reciter_init(struct reciter *reciter, struct stepper *stepper, const struct tuning *tuning)
{
	*reciter = (struct reciter){
		.stepper = stepper,
		.room = tuning->phrase_room ? tuning->phrase_room : DEFAULT_ROOM,
		.use_avx2 = !tuning->portable && processor_has_avx2(),
	};
}

void reciter_free(struct reciter *reciter)
{
	phrase_book_close(&reciter->book);
	reciter_forget_slices(reciter);
}

static ALWAYS_INLINE bool has_stance(const struct phrase *phrase, const struct stance *stance)
{
	const struct stance *before = &phrase->before;
	uint64_t differences = (before->position ^ stance->position) |
			       (before->mode ^ stance->mode) |
			       (before->after_branch ^ stance->after_branch);

	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		differences |= (before->history[i] ^ stance->history[i]) &
			       -(uint64_t)(!i || i < phrase->history_used);
	return !differences;
}

static ALWAYS_INLINE bool has_bytes(const struct phrase *phrase, const uint8_t *bytes)
{
	return !memcmp(phrase_bytes(phrase), bytes, phrase_kept_size(phrase));
}

/* False, with nothing changed, if the stack lacks the entries that the phrase returns to. */
static ALWAYS_INLINE bool works_stack(const struct phrase *phrase, struct return_stack *stack)
{
	if (stack->depth < phrase->pops)
		return false;
	for (size_t i = 0; i < phrase->pops; i++)
		if (return_stack_peek(stack, i) != phrase->words[phrase->pops - 1 - i])
			return false;
	stack->top -= phrase->pops;
	stack->depth -= phrase->pops;
	for (size_t i = 0; i < phrase->pushes; i++)
		return_stack_push(stack, phrase->words[phrase->pops + i]);
	stack->depth = MIN(stack->depth, phrase->max_depth);
	return true;
}

/* The phrase that comes next, with the stack worked; NULL if there is none. */
static ALWAYS_INLINE struct phrase *find(const struct phrase_book *book, uint32_t hash,
					 const uint8_t *bytes, const struct stance *stance,
					 struct return_stack *stack)
{
	uint32_t number = *phrase_book_newest(book, hash);

	for (unsigned tries = 0; number && tries < MAX_TRIES; tries++) {
		struct phrase *phrase = phrase_book_at(book, number);

		if (LIKELY(phrase->hash == hash && has_stance(phrase, stance) &&
			   has_bytes(phrase, bytes) &&
			   (!(stance->mode & STEP_RETURN_STACK) || works_stack(phrase, stack))))
			return phrase;
		number = phrase->older;
	}
	return NULL;
}

static bool may_know(const struct phrase_book *book, uint32_t hash)
{
	uint32_t number = *phrase_book_newest(book, hash);

	for (unsigned tries = 0; number && tries < MAX_TRIES; tries++) {
		if (phrase_book_at(book, number)->hash == hash)
			return true;
		number = phrase_book_at(book, number)->older;
	}
	return false;
}

/* The first step of a slice begins within a step's size of its start. */
static ALWAYS_INLINE bool is_at_start_of(const struct slice *slice, uint32_t at)
{
	return at - slice->start < MAX_STEP_SIZE;
}

/* The hot loop. */
static void take_known(struct reciter *reciter, struct pace *pace, struct lane *lane)
{
	const struct phrase_book book = reciter->book;
	const struct slice *first = reciter->slices + reciter->next_slice;
	const struct slice *end = reciter->slices + reciter->slice_count;
	const struct stance *stance = &pace->stance;
	const struct slice *slice = first;
	uint32_t at = lane->at;

	for (; slice < end && is_at_start_of(slice, at); slice++) {
		struct phrase *phrase =
			find(&book, slice->hash, lane->bytes + at, stance, pace->stack);

		if (!phrase)
			break;
		phrase->count += pace->weight;
		at += phrase->size;
		stance = &phrase->after;
	}
	if (slice > first)
		pace->stance = *stance;
	lane->at = at;
	reciter->next_slice += (uint32_t)(slice - first);
	reciter->known += (uint32_t)(slice - first);
}

static void learn(struct reciter *reciter, struct pace *pace, struct lane *lane)
{
	const struct slice *slice = &reciter->slices[reciter->next_slice++];
	struct phrase *phrase = phrase_book_blank(&reciter->book, reciter->stepper, slice->hash);

	if (phrase_learn(phrase, reciter->stepper, pace, lane->bytes + lane->at,
			 slice[1].start - lane->at))
		phrase_book_keep(&reciter->book);
	lane->at += phrase->size;
}

/* The next slice is no known phrase. Learns it, or leaves it and the like after it to the steps. */
static void meet_unknown(struct reciter *reciter, struct pace *pace, struct lane *lane)
{
	struct phrase_book *book = &reciter->book;
	const struct slice *slice = &reciter->slices[reciter->next_slice];
	const struct slice *end = reciter->slices + reciter->slice_count;

	if (is_at_start_of(slice, lane->at) && !phrase_book_sight(book, slice->hash)) {
		learn(reciter, pace, lane);
		return;
	}
	do
		slice++;
	while (slice < end && !may_know(book, slice->hash) && phrase_book_sight(book, slice->hash));
	reciter->next_slice = (uint32_t)(slice - reciter->slices);
}

static void judge(struct reciter *reciter)
{
	if (reciter->known * 100 >= reciter->tried * MIN_KNOWN_PERCENT)
		reciter->last_rest = 0;
	else
		reciter->last_rest = MIN(MAX(2 * reciter->last_rest, MIN_REST), MAX_REST);
	reciter->rest = reciter->last_rest;
	reciter->tried = reciter->known = 0;
}

static void prefetch_phrases(const struct reciter *reciter)
{
	for (size_t i = 0; i < reciter->slice_count; i++) {
		const struct phrase_book *book = &reciter->book;
		const uint8_t *phrase = (const uint8_t *)phrase_book_at(
			book, *phrase_book_newest(book, reciter->slices[i].hash));

		for (size_t line = 0; line < 4; line++)
			__builtin_prefetch(phrase + line * CACHE_LINE_SIZE);
	}
}

/* Leaves the rest of the lane to the steps. */
static void pass_over(struct reciter *reciter, const struct lane *lane)
{
	reciter->rest -= MIN(reciter->rest, lane->size - lane->at);
	reciter->slices[0].start = lane->size;
}

static void cut_slices(struct reciter *reciter, const struct lane *lane)
{
	/* A phrase that begins in a slice's first step then lies in the lane. */
	const uint32_t margin = MAX_STEP_SIZE + MAX_PHRASE_SIZE;
	uint32_t start = reciter->slices[reciter->slice_count].start;

	if (!is_at_start_of(&reciter->slices[reciter->slice_count], lane->at))
		start = lane->at;
	reciter->slice_count = reciter->next_slice = 0;
	if (reciter->tried >= TRIAL_SLICES)
		judge(reciter);
	if (reciter->rest || lane->size - start <= margin ||
	    (!reciter->book.words && !phrase_book_open(&reciter->book, reciter->room))) {
		pass_over(reciter, lane);
		return;
	}
	reciter->slice_count = (uint32_t)CHOOSE_X86(reciter->use_avx2, slice_avx2, slice_portable)(
		reciter->slices, SLICES_AT_ONCE, lane->bytes, start, lane->size - margin);
	reciter->tried += reciter->slice_count;
	prefetch_phrases(reciter);
}

uint32_t recite(struct reciter *reciter, struct pace *pace, struct lane *lane)
{
	while (reciter->slices[reciter->next_slice].start <= lane->at) {
		uint32_t next = reciter->next_slice;

		if (next == reciter->slice_count) {
			cut_slices(reciter, lane);
			continue;
		}
		take_known(reciter, pace, lane);
		if (reciter->next_slice < reciter->slice_count &&
		    reciter->slices[reciter->next_slice].start <= lane->at)
			meet_unknown(reciter, pace, lane);
	}
	return reciter->slices[reciter->next_slice].start;
}
