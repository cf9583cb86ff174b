#include "decoder/counts/memo.h"

#include "base/pages.h"

/* The paths of evicted steps stay in the words. At this many for each place, all start afresh. */
enum {
	MAX_WORDS_PER_PLACE = 32
};

bool memo_init(struct memo *memo, struct blocks *blocks, size_t size)
{
	size = MAX(size, 2 * MEMO_WAYS);
	*memo = (struct memo){ .size = size,
			       .steps = pages_zeroed(size * sizeof(*memo->steps)),
			       .paths = pages_alloc(size * sizeof(*memo->paths)),
			       .counts = { .blocks = blocks } };
	return memo->steps && memo->paths;
}

bool memo_allow_return_stack(struct memo *memo)
{
	if (!memo->effects)
		memo->effects = pages_alloc(memo->size * sizeof(*memo->effects));
	return memo->effects;
}

void memo_free(struct memo *memo)
{
	free(memo->steps);
	free(memo->paths);
	free(memo->effects);
	ARRAY_FREE(&memo->words);
	block_counts_free(&memo->counts);
}

static void add_to_path(struct memo *memo, size_t path, uint32_t count)
{
	const uint32_t *words = &memo->words.items[path];

	block_counts_add(&memo->counts, words + 1, words[0], (uint64_t)(int64_t)(int32_t)count);
}

void memo_flush(struct memo *memo)
{
	enum {
		GROUP = 256
	};
	size_t places[GROUP];

	/* First find the steps of a group, with no branch and while their paths are fetched. */
	for (size_t first = 0; first < memo->size; first += GROUP) {
		size_t count = 0;

		for (size_t place = first; place < MIN(first + GROUP, memo->size); place++) {
			places[count] = place;
			count += memo->steps[place].count != 0;
		}
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(&memo->words.items[memo->paths[places[i]]]);
		for (size_t i = 0; i < count; i++) {
			add_to_path(memo, memo->paths[places[i]], memo->steps[places[i]].count);
			memo->steps[places[i]].count = 0;
		}
	}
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
		if (!effect_applies(memo_effect(memo, kept), stack))
			return false;
		effect_apply(memo_effect(memo, kept), stack);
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

static bool make_room_for_path(struct memo *memo)
{
	if (memo->words.count > memo->size * MAX_WORDS_PER_PLACE) {
		memo_flush(memo);
		memset(memo->steps, 0, memo->size * sizeof(*memo->steps));
		memo->words.count = 0;
	}
	if (ARRAY_RESERVE(&memo->words, 1 + MAX_STEP_COUNTERS))
		return true;
	memo->counts.blocks->out_of_memory = true;
	return false;
}

/* Keeps the step that has just been followed, whose path is at the end of the words. */
static struct step *keep(struct memo *memo, struct step *first)
{
	struct step *place = first + (first->mode != 0);
	uint32_t *path = &memo->paths[place - memo->steps];

	if (place->count)
		add_to_path(memo, *path, place->count);
	*place = memo->unkept;
	*path = (uint32_t)memo->words.count;
	memo->words.count += 1 + memo->words.items[*path];
	return place;
}

static NEVER_INLINE const struct step *learn(struct memo *memo, struct step *first,
					     const struct step *step, struct return_stack *stack)
{
	bool uses_stack = step->mode & STEP_RETURN_STACK;
	struct stack_effect effect;
	struct return_stack worked;
	struct path path;

	if (!make_room_for_path(memo))
		return NULL;
	if (uses_stack)
		worked = *stack;
	memo->unkept = *step;
	path.counters = &memo->words.items[memo->words.count + 1];
	if (!step_follow(&memo->counts, &memo->unkept, &worked, &effect, &path))
		return NULL;
	path.counters[-1] = path.length;
	if (!uses_stack)
		return keep(memo, first);
	*stack = worked;
	if (!effect.fits) {
		add_to_path(memo, memo->words.count, step->count);
		return &memo->unkept;
	}
	first = keep(memo, first);
	*memo_effect(memo, first) = effect;
	return first;
}

const struct step *memo_miss(struct memo *memo, struct step *first, const struct step *step,
			     struct return_stack *stack)
{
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
