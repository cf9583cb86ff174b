#include "decoder/counts/memo.h"

#include "base/pages.h"

bool memo_init(struct memo *memo, struct blocks *blocks, size_t size)
{
	size = MAX(size, MEMO_WAYS);
	*memo = (struct memo){ .blocks = blocks,
			       .steps = pages_zeroed(size * sizeof(*memo->steps)),
			       .size = size,
			       .mask = (size - MEMO_WAYS) * sizeof(*memo->steps) };
	return memo->steps;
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
	free(memo->effects);
	block_counts_free(&memo->counts);
}

static void count_step(struct memo *memo, const struct step *step, struct return_stack *stack)
{
	uint64_t count = (uint64_t)(int64_t)(int32_t)step->count;

	if (!step_count(memo->blocks, step, stack, count, &memo->counts))
		memo->out_of_memory = true;
}

static void hand_out(struct memo *memo, size_t place)
{
	struct step *step = &memo->steps[place];
	struct return_stack stack;

	stack.top = stack.depth = 0;
	if (step->mode & STEP_RETURN_STACK)
		for (size_t i = memo->effects[place].pops; i--;)
			return_stack_push(&stack, memo->effects[place].popped[i]);
	count_step(memo, step, &stack);
	step->count = 0;
}

static void move(struct memo *memo, size_t to, size_t from)
{
	memo->steps[to] = memo->steps[from];
	if (memo->steps[to].mode & STEP_RETURN_STACK)
		memo->effects[to] = memo->effects[from];
}

static void put(struct memo *memo, size_t place, const struct step *step,
		const struct stack_effect *effect)
{
	memo->steps[place] = *step;
	if (step->mode & STEP_RETURN_STACK)
		memo->effects[place] = *effect;
}

static bool has_key(const struct step *kept, const struct step *step)
{
	return kept->start == step->start && kept->atoms == step->atoms &&
	       (kept->mode & ~STEP_ENDS_AFTER_BRANCH) == step->mode &&
	       (step->mode & STEP_OPEN || kept->end == step->end);
}

static bool holds(const struct memo *memo, size_t place, const struct step *step,
		  const struct return_stack *stack)
{
	return has_key(&memo->steps[place], step) &&
	       (!(step->mode & STEP_RETURN_STACK) || effect_applies(&memo->effects[place], stack));
}

static const struct step *hit(struct memo *memo, size_t place, const struct step *step,
			      struct return_stack *stack)
{
	memo->steps[place].count += step->count;
	if (step->mode & STEP_RETURN_STACK)
		effect_apply(&memo->effects[place], stack);
	return &memo->steps[place];
}

static const struct step *hit_second(struct memo *memo, size_t first, const struct step *step,
				     struct return_stack *stack)
{
	const struct step *second = hit(memo, first + 1, step, stack);
	struct stack_effect effect;

	if (second->count <= memo->steps[first].count)
		return second;

	struct step promoted = *second;

	if (step->mode & STEP_RETURN_STACK)
		effect = memo->effects[first + 1];
	move(memo, first + 1, first);
	put(memo, first, &promoted, &effect);
	return &memo->steps[first];
}

/* Makes room for a new step, and returns its place. */
static size_t evict(struct memo *memo, size_t first)
{
	if (!memo->steps[first].mode)
		return first;
	if (memo->steps[first + 1].count)
		hand_out(memo, first + 1);
	return first + 1;
}

static const struct step *learn(struct memo *memo, size_t first, const struct step *step,
				struct return_stack *stack)
{
	bool uses_stack = step->mode & STEP_RETURN_STACK;
	struct stack_effect effect;
	struct return_stack scratch;

	if (uses_stack)
		scratch = *stack;
	memo->unkept = *step;
	if (!step_try(memo->blocks, &memo->unkept, &scratch, &effect))
		return NULL;
	if (uses_stack && !effect.fits) {
		count_step(memo, &memo->unkept, stack);
		return &memo->unkept;
	}
	if (uses_stack)
		effect_apply(&effect, stack);

	size_t place = evict(memo, first);

	put(memo, place, &memo->unkept, &effect);
	return &memo->steps[place];
}

static size_t first_place(const struct memo *memo, const struct step *step, uint64_t caller)
{
	return (size_t)(memo_place(memo, step->start, step->atoms, step->end, step->mode + caller) -
			memo->steps);
}

const struct step *memo_miss(struct memo *memo, const struct step *step, struct return_stack *stack)
{
	size_t first = first_place(memo, step, 0);

	if (holds(memo, first + 1, step, stack))
		return hit_second(memo, first, step, stack);
	if (!has_key(&memo->steps[first], step) || !memo->steps[first + 1].mode || !stack->depth)
		return learn(memo, first, step, stack);
	/* The same step, returning to yet another caller. Each of those has places of its own. */
	first = first_place(memo, step, return_stack_peek(stack, 0));
	for (size_t place = first; place < first + MEMO_WAYS; place++)
		if (holds(memo, place, step, stack))
			return hit(memo, place, step, stack);
	return learn(memo, first, step, stack);
}

enum tw_status memo_flush(struct memo *memo)
{
	for (size_t place = 0; place < memo->size; place++)
		if (memo->steps[place].count)
			hand_out(memo, place);
	return memo->out_of_memory ? TW_ENOMEM : TW_OK;
}
