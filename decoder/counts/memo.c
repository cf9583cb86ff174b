#include "decoder/counts/memo.h"

#include "base/pages.h"

enum {
	/* 8 MiB. A compiler's trace has some 80,000 distinct steps, an interpreter's half that. */
	MAX_MEMO_SIZE = 1 << 18,
	MIN_MEMO_SIZE = 2 * MEMO_WAYS,
	GROWTH = 4,
	/* Twice what real paths need. Beyond it, the memo starts afresh. */
	MAX_WORDS_PER_PLACE = 32,
};

/* A kept path: its length, the 64-bit count that it has been handed, a mark, and then its words. */
enum {
	PATH_LENGTH = 0,
	PATH_COUNT = 1,
	PATH_PLACE = 3, /* 0, except while evicted paths are dropped */
	PATH_WORDS = 4,
};

static bool make_places(struct memo *memo, size_t size, bool with_effects)
{
	memo->size = size;
	memo->steps = pages_zeroed(size * sizeof(*memo->steps));
	memo->paths = pages_alloc(size * sizeof(*memo->paths));
	memo->effects = NULL;
	return memo->steps && memo->paths && (!with_effects || memo_allow_return_stack(memo));
}

static void free_places(const struct memo *memo)
{
	free(memo->steps);
	free(memo->paths);
	free(memo->effects);
}

bool memo_init(struct memo *memo, struct blocks *blocks, size_t size)
{
	*memo = (struct memo){ .counts = { .blocks = blocks } };
	return make_places(memo, MAX(size, MIN_MEMO_SIZE), false);
}

bool memo_allow_return_stack(struct memo *memo)
{
	if (!memo->effects)
		memo->effects = pages_alloc(memo->size * sizeof(*memo->effects));
	return memo->effects;
}

void memo_free(struct memo *memo)
{
	free_places(memo);
	ARRAY_FREE(&memo->words);
	block_counts_free(&memo->counts);
}

static uint64_t path_count(const uint32_t *path)
{
	uint64_t count;

	memcpy(&count, path + PATH_COUNT, sizeof(count));
	return count;
}

static void set_path_count(uint32_t *path, uint64_t count)
{
	memcpy(path + PATH_COUNT, &count, sizeof(count));
}

static uint64_t widen(uint32_t count)
{
	return (uint64_t)(int64_t)(int32_t)count;
}

/* Hands the count of the step in a place to its path. */
static void hand_over(const struct memo *memo, size_t place)
{
	uint32_t *path = &memo->words.items[memo->paths[place]];

	set_path_count(path, path_count(path) + widen(memo->steps[place].count));
	memo->steps[place].count = 0;
}

static void hand_over_all(const struct memo *memo)
{
	enum {
		GROUP = 256
	};
	size_t places[GROUP];

	/* Finding the steps of a group first takes no branch, and lets their misses overlap. */
	for (size_t first = 0; first < memo->size; first += GROUP) {
		size_t count = 0;

		for (size_t place = first; place < MIN(first + GROUP, memo->size); place++) {
			places[count] = place;
			count += memo->steps[place].count != 0;
		}
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(&memo->words.items[memo->paths[places[i]]]);
		for (size_t i = 0; i < count; i++)
			hand_over(memo, places[i]);
	}
}

/* Hands the count of a path out to its blocks and jumps. */
static void hand_out(struct memo *memo, uint32_t *path)
{
	block_counts_add(&memo->counts, path + PATH_WORDS, path[PATH_LENGTH], path_count(path));
	set_path_count(path, 0);
}

void memo_flush(struct memo *memo)
{
	uint32_t *words = memo->words.items;

	hand_over_all(memo);
	/* Paths lie in the order in which they first ran, and so do their counters. */
	for (size_t at = 0; at < memo->words.count; at += PATH_WORDS + words[at + PATH_LENGTH])
		hand_out(memo, words + at);
}

bool memo_empty(struct memo *memo)
{
	memo_flush(memo);
	free_places(memo);
	ARRAY_FREE(&memo->words);
	memo->kept_count = memo->evicted_count = 0;
	return make_places(memo, MIN_MEMO_SIZE, false);
}

/* The place for a new step, of the two that it may have. What was there is evicted. */
static size_t vacate(struct memo *memo, const struct step *first)
{
	size_t place = (size_t)(first - memo->steps) + (first->mode != 0);

	memo->evicted_count += memo->steps[place].mode != 0;
	if (memo->steps[place].count)
		hand_over(memo, place);
	return place;
}

static void move_in(struct memo *memo, const struct memo *old, size_t from)
{
	const struct step *step = &old->steps[from];
	size_t to = vacate(memo, memo_place(memo_hash_of(memo, step->mode), step->start,
					    step->atoms, step->mode & STEP_OPEN ? 0 : step->end));

	memo->steps[to] = *step;
	memo->paths[to] = old->paths[from];
	if (step->mode & STEP_RETURN_STACK)
		memo->effects[to] = old->effects[from];
}

void memo_grow_if_crowded(struct memo *memo)
{
	if (memo->kept_count <= memo->size / GROWTH || memo->size >= MAX_MEMO_SIZE)
		return;

	const struct memo old = *memo;

	if (!make_places(memo, MIN(old.size * GROWTH, MAX_MEMO_SIZE), old.effects)) {
		free_places(memo);
		*memo = old;
		memo->kept_count = 0;
		return;
	}
	for (size_t place = 0; place < old.size; place++)
		if (old.steps[place].mode)
			move_in(memo, &old, place);
	free_places(&old);
}

static struct stack_effect *memo_effect(const struct memo *memo, const struct step *step)
{
	return &memo->effects[step - memo->steps];
}

static bool has_key(const struct step *kept, const struct step *step)
{
	return kept->start == step->start && kept->atoms == step->atoms &&
	       (kept->mode & ~STEP_ENDS_AFTER_BRANCH) == step->mode &&
	       (step->mode & STEP_OPEN || kept->end == step->end);
}

/* Counts the step if it is the one that is kept in a place. */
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

#define SWAP_WITH_NEXT(item)                          \
	do {                                          \
		__typeof__(*(item)) next = (item)[1]; \
		(item)[1] = (item)[0];                \
		(item)[0] = next;                     \
	} while (0)

static void swap_places(struct memo *memo, struct step *first)
{
	SWAP_WITH_NEXT(first);
	SWAP_WITH_NEXT(&memo->paths[first - memo->steps]);
	if ((first[0].mode | first[1].mode) & STEP_RETURN_STACK)
		SWAP_WITH_NEXT(memo_effect(memo, first));
}

/* Hands out the counts of the paths whose steps have been evicted, and closes the others up. */
static void drop_evicted_paths(struct memo *memo)
{
	uint32_t *words = memo->words.items;
	size_t kept = 0;

	for (size_t place = 0; place < memo->size; place++)
		if (memo->steps[place].mode)
			words[memo->paths[place] + PATH_PLACE] = (uint32_t)place + 1;
	for (size_t at = 0, size; at < memo->words.count; at += size) {
		uint32_t *path = words + at;

		size = PATH_WORDS + path[PATH_LENGTH];
		if (!path[PATH_PLACE]) {
			hand_out(memo, path);
			continue;
		}
		memo->paths[path[PATH_PLACE] - 1] = (uint32_t)kept;
		path[PATH_PLACE] = 0;
		memmove(words + kept, path, size * sizeof(*path));
		kept += size;
	}
	memo->words.count = kept;
}

static bool make_room_for_path(struct memo *memo)
{
	if (memo->words.count > memo->size * MAX_WORDS_PER_PLACE) {
		memo_flush(memo);
		memset(memo->steps, 0, memo->size * sizeof(*memo->steps));
		memo->words.count = memo->evicted_count = 0;
	} else if (memo->evicted_count > memo->size / 4) {
		drop_evicted_paths(memo);
		memo->evicted_count = 0;
	}
	if (ARRAY_RESERVE(&memo->words, PATH_WORDS + MAX_PATH_LENGTH))
		return true;
	memo->counts.blocks->out_of_memory = true;
	return false;
}

/* Keeps the step that has just been followed, whose path is at the end of the words. */
static struct step *keep(struct memo *memo, struct step *first)
{
	size_t place = vacate(memo, first);

	memo->steps[place] = memo->unkept;
	memo->paths[place] = (uint32_t)memo->words.count;
	memo->words.count += PATH_WORDS + memo->words.items[memo->words.count + PATH_LENGTH];
	memo->kept_count++;
	return &memo->steps[place];
}

static NEVER_INLINE const struct step *learn(struct memo *memo, struct step *first,
					     const struct step *step, struct return_stack *stack)
{
	bool uses_stack = step->mode & STEP_RETURN_STACK;
	struct stack_effect effect;
	struct return_stack worked;
	struct path path;
	uint32_t *words;

	if (!make_room_for_path(memo))
		return NULL;
	if (uses_stack)
		worked = *stack;
	memo->unkept = *step;
	__builtin_prefetch(&memo->paths[first - memo->steps]);
	words = &memo->words.items[memo->words.count];
	path.words = words + PATH_WORDS;
	if (!step_follow(memo->counts.blocks, &memo->unkept, &worked, &effect, &path))
		return NULL;
	words[PATH_LENGTH] = path.length;
	words[PATH_PLACE] = 0;
	set_path_count(words, 0);
	if (!uses_stack)
		return keep(memo, first);
	*stack = worked;
	if (!effect.fits) {
		block_counts_add(&memo->counts, path.words, path.length, widen(step->count));
		return &memo->unkept;
	}
	first = keep(memo, first);
	*memo_effect(memo, first) = effect;
	return first;
}

const struct step *memo_miss(struct memo *memo, struct step *first, const struct step *step,
			     struct return_stack *stack)
{
	/* A stack that had to be moved down stops the quick loop too. */
	if (step->mode & STEP_RETURN_STACK && hits(memo, first, step, stack))
		return first;
	if (hits(memo, first + 1, step, stack)) {
		if (first[1].count <= first[0].count)
			return first + 1;
		swap_places(memo, first);
		return first;
	}
	if (!has_key(first, step) || !first[1].mode || !stack->depth)
		return learn(memo, first, step, stack);
	/* The same step, returning to yet another caller. Each of those has places of its own. */
	first = memo_place(memo_hash_of(memo, step->mode),
			   step->start + 2 * return_stack_peek(stack, 0), step->atoms, step->end);
	for (struct step *place = first; place < first + MEMO_WAYS; place++)
		if (hits(memo, place, step, stack))
			return place;
	return learn(memo, first, step, stack);
}
