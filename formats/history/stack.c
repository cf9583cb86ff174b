#include "formats/history/stack.h"

#include "decoder/history/history.h"

struct instant stack_now(const struct stack *stack)
{
	struct instant now = stack->now;

	if (stack->in_passage)
		now.time = history_time(stack->history, now.id);
	return now;
}

static size_t hidden_elders(const struct stack *stack)
{
	return stack->elders->all.count - stack->elders_met;
}

static struct call elder_call(const struct stack *stack, size_t number)
{
	return (struct call){ .function = stack->elders->all.items[number],
			      .start = stack->start,
			      .serial = UINT64_MAX - number,
			      .depth = stack->elders->all.count - 1 - number,
			      .entered_earlier = true };
}

static enum tw_status tell_entry(const struct stack *stack, const struct call *call)
{
	if (!stack->in_passage || stack->is_survey || call->depth >= stack->depth_limit)
		return TW_OK;
	return stack->visitor->enter(stack->context, call);
}

static enum tw_status tell_end(const struct stack *stack, const struct call *call)
{
	const struct call_visitor *visitor = stack->visitor;

	if (!stack->in_passage ||
	    (stack->is_survey ? !visitor->survey : call->depth >= stack->depth_limit))
		return TW_OK;

	struct instant now = stack_now(stack);

	return (stack->is_survey ? visitor->survey : visitor->leave)(stack->context, call, &now);
}

static enum tw_status add_frame(struct stack *stack, const struct call *call,
				uint64_t return_address)
{
	uint64_t *frames = table_put(&stack->returns, return_address, 0);

	if (!call->function || !frames ||
	    !ARRAY_PUSH(&stack->frames, (struct stack_frame){ *call, return_address }))
		return TW_ENOMEM;
	++*frames;
	call->function->frames++;
	stack->exceptions += call->function->kind == FUNCTION_EXCEPTION;
	return TW_OK;
}

enum tw_status stack_push(struct stack *stack, struct call call, uint64_t return_address)
{
	call.serial = stack->serial++;
	call.depth = hidden_elders(stack) + stack->frames.count;
	TRY(add_frame(stack, &call, return_address));
	return tell_entry(stack, &call);
}

enum tw_status stack_unwind(struct stack *stack, size_t count)
{
	while (stack->frames.count > count) {
		const struct stack_frame *frame = &stack->frames.items[--stack->frames.count];

		--*table_find(&stack->returns, frame->return_address, 0);
		frame->call.function->frames--;
		stack->exceptions -= frame->call.function->kind == FUNCTION_EXCEPTION;
		TRY(tell_end(stack, &frame->call));
	}
	return TW_OK;
}

enum tw_status stack_meet_elder(struct stack *stack, struct function *function)
{
	TRY(stack_unwind(stack, 0));
	if (stack->is_survey && !ARRAY_PUSH(&stack->elders->all, function))
		return TW_ENOMEM;
	/* The file has changed between the passes. */
	if (!hidden_elders(stack))
		return TW_EIO;

	struct call call = elder_call(stack, stack->elders_met++);

	return add_frame(stack, &call, NO_RETURN_ADDRESS);
}

enum tw_status stack_begin_passage(struct stack *stack)
{
	stack->in_passage = true;
	stack->start = stack_now(stack);
	for (size_t number = stack->elders->all.count; number > stack->elders_met; number--) {
		struct call call = elder_call(stack, number - 1);

		TRY(tell_entry(stack, &call));
	}
	ARRAY_FOR(frame, &stack->frames) {
		frame->call.entered_earlier |= frame->call.start.id < stack->start.id;
		frame->call.start = stack->start;
		TRY(tell_entry(stack, &frame->call));
	}
	return TW_OK;
}

enum tw_status stack_end_passage(struct stack *stack)
{
	ARRAY_FOR(frame, &stack->frames)
		frame->call.unfinished = true;
	return stack_unwind(stack, 0);
}

size_t stack_find_return(const struct stack *stack, uint64_t address)
{
	size_t count = stack->frames.count;
	const uint64_t *frames;

	if (address == NO_RETURN_ADDRESS)
		return 0;
	if (LIKELY(stack_top(stack)->return_address == address))
		return count;
	frames = table_find(&stack->returns, address, 0);
	if (!frames || !*frames)
		return 0;
	while (stack->frames.items[count - 1].return_address != address)
		count--;
	return count;
}

size_t stack_find_exception(const struct stack *stack)
{
	size_t count = stack->exceptions ? stack->frames.count : 0;

	while (count && stack->frames.items[count - 1].call.function->kind != FUNCTION_EXCEPTION)
		count--;
	return count;
}

size_t stack_find_function(const struct stack *stack, const struct function *function)
{
	size_t count = stack->frames.count - 1;

	if (function->frames == (stack_top(stack)->call.function == function))
		return 0;
	while (stack->frames.items[count - 1].call.function != function)
		count--;
	return count;
}

void stack_free(struct stack *stack)
{
	ARRAY_FREE(&stack->frames);
	table_free(&stack->returns);
}
