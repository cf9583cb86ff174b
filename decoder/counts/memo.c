#include "decoder/counts/memo.h"

#include "base/pages.h"

enum {
	MIN_CAPACITY = 4,
	FIRST_STEP = 1,
	WAYS = 4,
	FIRST_SHARE_OF_SLOTS = 8,
	/* Fewer would make more steps miss their own slots, and more would miss the cache. */
	SLOTS_PER_STEP = 3,
	GROWTH = 4,
	/* Twice what real paths need. Beyond it, the memo starts afresh. */
	MAX_WORDS_PER_STEP = 32,
};

static size_t most_slots(const struct memo *memo)
{
	return 2 * memo->capacity;
}

void memo_init(struct memo *memo, struct blocks *blocks, size_t capacity)
{
	*memo = (struct memo){ .capacity = MAX(capacity, MIN_CAPACITY),
			       .counts = { .blocks = blocks } };
	memo->slot_count = MAX(most_slots(memo) / FIRST_SHARE_OF_SLOTS, WAYS);
}

/* What lies beyond the count is never touched, so it costs no memory. */
static bool allocate(struct memo *memo)
{
	memo->steps = pages_alloc(memo->capacity * sizeof(*memo->steps) +
				  most_slots(memo) * sizeof(*memo->slots));
	if (!memo->steps)
		return false;
	memo->slots = (uint32_t *)(memo->steps + memo->capacity);
	memset(memo->slots, 0, memo->slot_count * sizeof(*memo->slots));
	memo->steps[0] = (struct step){ 0 };
	memo->count = FIRST_STEP;
	return true;
}

bool memo_prepare(struct memo *memo, uint32_t mode)
{
	if (!memo->steps && !allocate(memo))
		return false;
	if (mode & STEP_RETURN_STACK && !memo->effects)
		memo->effects = pages_alloc(memo->capacity * sizeof(*memo->effects));
	return memo->effects || !(mode & STEP_RETURN_STACK);
}

static void release(struct memo *memo)
{
	free(memo->steps);
	free(memo->effects);
	ARRAY_FREE(&memo->words);
	memo->steps = NULL;
	memo->effects = NULL;
	memo->count = 0;
}

void memo_free(struct memo *memo)
{
	release(memo);
	block_counts_free(&memo->counts);
}

static uint64_t widen(uint32_t count)
{
	return (uint64_t)(int64_t)(int32_t)count;
}

void memo_flush(struct memo *memo)
{
	const uint32_t *path = memo->words.items;

	for (size_t number = FIRST_STEP; number < memo->count; number++) {
		struct step *step = &memo->steps[number];
		uint32_t length = *path++;

		block_counts_add(&memo->counts, path, length, widen(step->count));
		step->count = 0;
		path += length;
	}
}

void memo_empty(struct memo *memo)
{
	memo_flush(memo);
	release(memo);
}

static size_t slot_of(const struct memo *memo, const struct step *step)
{
	return memo_slot_of_any(memo_hash_of(memo, step->mode), step->start, step->atoms,
				step->end);
}

/* It takes the first of its slots that is free. If none is, it evicts the step in the second. */
static void place(struct memo *memo, size_t slot, size_t number)
{
	size_t way = 0;

	while (way < WAYS && memo->slots[slot ^ way])
		way++;
	memo->slots[way < WAYS ? slot ^ way : memo_partner(slot)] =
		(uint32_t)(number * sizeof(struct step));
}

void memo_grow_if_crowded(struct memo *memo)
{
	if (memo->count * SLOTS_PER_STEP <= memo->slot_count ||
	    memo->slot_count == most_slots(memo))
		return;
	memo->slot_count = MIN(memo->slot_count * GROWTH, most_slots(memo));
	memset(memo->slots, 0, memo->slot_count * sizeof(*memo->slots));
	for (size_t number = FIRST_STEP; number < memo->count; number++)
		place(memo, slot_of(memo, &memo->steps[number]), number);
}

const struct stack_effect *memo_effect(const struct memo *memo, const struct step *step)
{
	return step == &memo->latest ? &memo->latest_effect : &memo->effects[step - memo->steps];
}

static bool has_key(const struct step *kept, const struct step *step)
{
	return kept->start == step->start &&
	       (kept->atoms & ~STEP_ENDS_AFTER_BRANCH) == step->atoms && kept->mode == step->mode &&
	       (step->atoms & STEP_OPEN || kept->end == step->end);
}

/* Counts the step if it is the one that is kept. */
static ALWAYS_INLINE bool hits(const struct memo *memo, struct step *kept, const struct step *step,
			       struct return_stack *stack)
{
	if (!has_key(kept, step))
		return false;
	if (step->mode & STEP_RETURN_STACK) {
		struct stack_cursor cursor = stack_cursor_of(stack);

		if (!stack_cursor_apply(&cursor, memo_effect(memo, kept)))
			return false;
		stack_cursor_store(&cursor, stack);
	}
	kept->count += step->count;
	return true;
}

static void swap_slots(struct memo *memo, size_t a, size_t b)
{
	uint32_t offset = memo->slots[a];

	memo->slots[a] = memo->slots[b];
	memo->slots[b] = offset;
}

/* Counts the step if one of its slots has it. It moves up past one that is less frequent. */
static ALWAYS_INLINE const struct step *find(struct memo *memo, size_t slot,
					     const struct step *step, struct return_stack *stack)
{
	for (size_t way = 0; way < WAYS && memo->slots[slot ^ way]; way++) {
		struct step *kept = memo_step_in(memo, slot ^ way);

		if (!hits(memo, kept, step, stack))
			continue;
		if (way && kept->count > memo_step_in(memo, slot ^ (way - 1))->count)
			swap_slots(memo, slot ^ way, slot ^ (way - 1));
		return kept;
	}
	return NULL;
}

static bool make_room(struct memo *memo)
{
	if (memo->count == memo->capacity ||
	    memo->words.count > memo->capacity * MAX_WORDS_PER_STEP) {
		memo_flush(memo);
		memset(memo->slots, 0, memo->slot_count * sizeof(*memo->slots));
		memo->count = FIRST_STEP;
		memo->words.count = 0;
	}
	if (ARRAY_RESERVE(&memo->words, 1 + MAX_PATH_LENGTH))
		return true;
	memo->counts.blocks->out_of_memory = true;
	return false;
}

/* Keeps the step that has just been followed, whose path is at the end of the words. */
static const struct step *keep(struct memo *memo, size_t slot, const struct path *path)
{
	memo->words.items[memo->words.count] = path->length;
	memo->words.count += 1 + path->length;
	place(memo, slot, memo->count);
	memo->steps[memo->count] = memo->latest;
	return &memo->steps[memo->count++];
}

static NEVER_INLINE const struct step *learn(struct memo *memo, size_t slot,
					     const struct step *step, struct return_stack *stack)
{
	bool uses_stack = step->mode & STEP_RETURN_STACK;
	struct return_stack worked;
	struct path path;

	if (!make_room(memo))
		return NULL;
	if (uses_stack)
		worked = *stack;
	memo->latest = *step;
	path.words = &memo->words.items[memo->words.count + 1];
	if (!step_follow(memo->counts.blocks, &memo->latest, &worked, &memo->latest_effect, &path))
		return NULL;
	if (!uses_stack)
		return keep(memo, slot, &path);
	*stack = worked;
	if (memo->latest_effect.fit != EFFECT_FITS) {
		block_counts_add(&memo->counts, path.words, path.length, widen(step->count));
		return &memo->latest;
	}
	memo->effects[memo->count] = memo->latest_effect;
	return keep(memo, slot, &path);
}

const struct step *memo_count(struct memo *memo, const struct step *step,
			      struct return_stack *stack)
{
	size_t slot = slot_of(memo, step);
	const struct step *found = find(memo, slot, step, stack);

	if (!found && stack->depth && memo->slots[memo_partner(slot)] &&
	    has_key(memo_step_in(memo, slot), step)) {
		/* The same step, returning to yet another caller. Each has slots of its own. */
		slot = memo_slot_of_any(memo_hash_of(memo, step->mode),
					step->start + 2 * return_stack_peek(stack, 0), step->atoms,
					step->end);
		found = find(memo, slot, step, stack);
	}
	return found ? found : learn(memo, slot, step, stack);
}
