#include "decoder/counts/reciter.h"

#include "base/processor.h"

enum {
	/* Phrases of one bucket that are tried. The same slice can follow several stances. */
	MAX_TRIES = 4,
	/* It is judged after so many slices, and pays if this share of them was known. */
	TRIAL_SLICES = 2048,
	MIN_KNOWN_PERCENT = 40,
	/* Each rest is twice as long as the one before, until it pays again. */
	MIN_REST = 64 * 1024,
	MAX_REST = 4 * 1024 * 1024,
};

void reciter_init(struct reciter *reciter, struct stepper *stepper, size_t room, bool portable)
{
	*reciter = (struct reciter){
		.stepper = stepper,
		.room = room,
		.use_avx2 = !portable && processor_has_avx2(),
	};
}

void reciter_free(struct reciter *reciter)
{
	phrase_book_close(&reciter->book);
	reciter_forget_slices(reciter);
}

static ALWAYS_INLINE bool has_stance(const struct phrase *phrase, const struct stance *stance)
{
	static const uint64_t masks[2 * ETM_ADDRESS_HISTORY] = { UINT64_MAX, UINT64_MAX,
								 UINT64_MAX };
	const uint64_t *used = masks + ETM_ADDRESS_HISTORY - phrase->history_used;
	const struct stance *before = &phrase->before;
	uint64_t differences = (before->position ^ stance->position) |
			       (before->mode ^ stance->mode) |
			       (before->after_branch ^ stance->after_branch);

	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		differences |= (before->history[i] ^ stance->history[i]) & used[i];
	return !differences;
}

static ALWAYS_INLINE bool has_bytes(const struct phrase *phrase, const uint8_t *bytes)
{
	return !memcmp(phrase_bytes(phrase), bytes, phrase->size);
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
	const struct slice *first = reciter->slices.items + reciter->next_slice;
	const struct slice *end = reciter->slices.items + reciter->slices.count;
	const struct stance *stance = &pace->stance;
	const struct slice *slice = first;
	uint32_t at = lane->at;

	for (; slice < end && is_at_start_of(slice, at); slice++) {
		struct phrase *phrase =
			find(&book, slice->hash, lane->bytes + at, stance, pace->stack);

		phrase_book_prefetch(&book, slice[SLICES_LOOK_AHEAD].hash);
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
	const struct slice *slice = &reciter->slices.items[reciter->next_slice++];
	struct phrase *phrase = phrase_book_blank(&reciter->book, reciter->stepper, slice->hash);

	if (phrase_learn(phrase, reciter->stepper, pace, lane->bytes + lane->at,
			 slice->end - lane->at))
		phrase_book_keep(&reciter->book);
	lane->at += phrase->size;
}

/* The next slice is no known phrase. Learns it, or leaves it and the like after it to the steps. */
static void meet_unknown(struct reciter *reciter, struct pace *pace, struct lane *lane)
{
	struct phrase_book *book = &reciter->book;
	const struct slice *slice = &reciter->slices.items[reciter->next_slice];
	const struct slice *end = reciter->slices.items + reciter->slices.count;

	if (is_at_start_of(slice, lane->at) && phrase_book_is_due(book, slice->hash)) {
		learn(reciter, pace, lane);
		return;
	}
	do
		phrase_book_prefetch(book, (++slice)[SLICES_LOOK_AHEAD].hash);
	while (slice < end && !may_know(book, slice->hash) &&
	       !phrase_book_is_due(book, slice->hash));
	reciter->next_slice = (uint32_t)(slice - reciter->slices.items);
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

/* Leaves the rest of the lane to the steps. */
static void pass_over(struct reciter *reciter, const struct lane *lane)
{
	reciter->rest -= MIN(reciter->rest, lane->size - lane->at);
	reciter->slices.items[0].start = lane->size;
}

static void cut_slices(struct reciter *reciter, const struct lane *lane)
{
	/* A phrase that begins in a slice's first step then lies in the lane. */
	const uint32_t margin = MAX_STEP_SIZE + MAX_PHRASE_SIZE;
	struct slices *slices = &reciter->slices;

	slices->count = reciter->next_slice = 0;
	if (reciter->tried >= TRIAL_SLICES)
		judge(reciter);
	if (reciter->rest || lane->size - lane->at <= margin ||
	    (!reciter->book.words && !phrase_book_open(&reciter->book, reciter->room))) {
		pass_over(reciter, lane);
		return;
	}

	uint32_t end = lane->at + MIN(lane->size - margin - lane->at, MAX_SLICED_SIZE);

	CHOOSE_X86(reciter->use_avx2, slice_avx2, slice_portable)
	(slices, lane->bytes, lane->at, end);
	reciter->tried += slices->count;
	for (size_t i = 0; i < slices->count; i++)
		phrase_book_prefetch_index(&reciter->book, slices->items[i].hash);
}

/* Where the next slice starts or, after the last, where more are to be cut. */
static uint32_t next_start(const struct reciter *reciter)
{
	return reciter->slices.items[reciter->next_slice].start;
}

static bool has_slices(const struct reciter *reciter)
{
	return reciter->next_slice < reciter->slices.count;
}

uint32_t recite(struct reciter *reciter, struct pace *pace, struct lane *lane)
{
	while (next_start(reciter) <= lane->at) {
		if (!has_slices(reciter)) {
			cut_slices(reciter, lane);
			continue;
		}
		take_known(reciter, pace, lane);
		if (has_slices(reciter) && next_start(reciter) <= lane->at)
			meet_unknown(reciter, pace, lane);
	}
	return next_start(reciter);
}
