#include "decoder/counts/memo.h"

#include "base/pages.h"

bool memo_init(struct memo *memo, struct blocks *blocks, size_t size)
{
	size = MAX(size, MEMO_WAYS);
	*memo = (struct memo){ .blocks = blocks,
			       .steps = pages_new(size * sizeof(*memo->steps)),
			       .size = size,
			       .mask = size - MEMO_WAYS };
	return memo->steps;
}

bool memo_allow_return_stack(struct memo *memo)
{
	if (!memo->effects)
		memo->effects = pages_new(memo->size * sizeof(*memo->effects));
	return memo->effects;
}

void memo_free(struct memo *memo)
{
	pages_free(memo->steps, memo->size * sizeof(*memo->steps));
	pages_free(memo->effects, memo->size * sizeof(*memo->effects));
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

static bool holds(const struct memo *memo, size_t place, const struct step *step,
		  const struct return_stack *stack)
{
	const struct step *kept = &memo->steps[place];

	return kept->start == step->start && kept->atoms == step->atoms &&
	       (kept->mode & ~STEP_ENDS_AFTER_BRANCH) == step->mode &&
	       (step->mode & STEP_OPEN || kept->end == step->end) &&
	       (!(step->mode & STEP_RETURN_STACK) || effect_applies(&memo->effects[place], stack));
}

static const struct step *hit_second(struct memo *memo, size_t first, const struct step *step,
				     struct return_stack *stack)
{
	struct step *second = &memo->steps[first + 1];
	struct stack_effect effect;

	second->count += step->count;
	if (step->mode & STEP_RETURN_STACK)
		effect_apply(&memo->effects[first + 1], stack);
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

const struct step *memo_miss(struct memo *memo, const struct step *step, struct return_stack *stack)
{
	size_t first = memo_place(memo->mask, step->start, step->atoms, step->end, step->mode,
				  step->mode & STEP_RETURN_STACK ? stack_top(stack) : 0);

	if (holds(memo, first + 1, step, stack))
		return hit_second(memo, first, step, stack);
	return learn(memo, first, step, stack);
}

enum tw_status memo_flush(struct memo *memo)
{
	for (size_t place = 0; place < memo->size; place++)
		if (memo->steps[place].count)
			hand_out(memo, place);
	return memo->out_of_memory ? TW_ENOMEM : TW_OK;
}
