#include "decoder/counts/phrase.h"

/* An address that equals one of the history may have been sent as a match with it. */
static uint8_t history_used(const struct stance *before, const struct batch *batch)
{
	const uint64_t *addresses = batch->history + ETM_ADDRESS_HISTORY;
	size_t count = (size_t)(batch->end - batch->steps) - 1 - batch->open_count;

	if (count < ETM_ADDRESS_HISTORY || addresses[0] == before->history[2])
		return 3;
	return addresses[0] == before->history[1] || addresses[1] == before->history[1] ? 2 : 1;
}

static void note_effect(struct phrase *phrase, const struct stack_reach *reach,
			const struct return_stack *before, const struct return_stack *after)
{
	uint64_t *word = phrase->words;

	phrase->pops = (uint8_t)-reach->lowest;
	phrase->pushes = (uint8_t)(reach->height - reach->lowest);
	phrase->max_depth = (uint8_t)stack_reach_max_depth(reach);
	for (size_t below = phrase->pops; below--;)
		*word++ = return_stack_peek(before, below);
	for (size_t below = phrase->pushes; below--;)
		*word++ = return_stack_peek(after, below);
}

bool phrase_learn(struct phrase *phrase, struct stepper *stepper, struct pace *pace,
		  const uint8_t *bytes, size_t size)
{
	struct stack_reach reach = { 0 };
	const struct return_stack stack = *pace->stack;

	phrase->before = pace->stance;
	batch_plan(&stepper->batch, bytes, size);
	stepper_begin(stepper, &pace->stance, 0);
	stepper_count_with_reach(stepper, pace, &reach);
	stepper_end(stepper, &pace->stance);
	phrase->size = (uint8_t)stepper_locate(stepper);
	if (phrase->size < size || stack_reach_is_too_great(&reach))
		return false;
	phrase->count = 0;
	phrase->after = pace->stance;
	phrase->history_used = history_used(&phrase->before, &stepper->batch);
	note_effect(phrase, &reach, &stack, pace->stack);
	memcpy(phrase->words + phrase->pops + phrase->pushes, bytes, phrase->size);
	return true;
}

void phrase_hand_out(struct phrase *phrase, struct stepper *stepper)
{
	/* Zeros after it, so that its last atoms take nothing else for their address. */
	uint8_t bytes[MAX_PHRASE_SIZE + PLAN_READS - PLAN_SIZE + PLAN_MARGIN] = { 0 };
	struct return_stack stack = { 0 };

	memcpy(bytes, phrase_bytes(phrase), phrase->size);
	for (size_t i = 0; i < phrase->pops; i++)
		return_stack_push(&stack, phrase->words[i]);
	batch_plan(&stepper->batch, bytes, phrase->size);
	stepper_begin(stepper, &phrase->before, 0);
	/* They have been taken before. Only a lack of memory stops them, and that is noted. */
	stepper_count(stepper, &(struct pace){ .stack = &stack, .weight = phrase->count });
	stepper->batch.bytes = NULL;
	phrase->count = 0;
}
