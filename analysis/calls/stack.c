#include "analysis/calls/stack.h"

#include "analysis/history/history.h"

struct history_position stack_now(const struct call_stack *stack)
{
	struct history_position now = stack->now;

	if (stack->in_interval)
		now.time = history_time(stack->history, now.id);
	return now;
}

static size_t unseen_callers(const struct call_stack *stack)
{
	return stack->callers->all.count - stack->callers_seen;
}

static struct call earlier_call(const struct call_stack *stack, size_t number)
{
	return (struct call){ .function = stack->callers->all.items[number],
			      .start = stack->start,
			      .serial = UINT64_MAX - number,
			      .depth = stack->callers->all.count - 1 - number,
			      .entered_earlier = true };
}

static enum tw_status tell_entry(const struct call_stack *stack, const struct call *call)
{
	if (!stack->in_interval || stack->is_preview || call->depth >= stack->depth_limit)
		return TW_OK;
	return stack->visitor->enter(stack->context, call);
}

static enum tw_status tell_end(const struct call_stack *stack, const struct call *call)
{
	const struct call_visitor *visitor = stack->visitor;

	if (!stack->in_interval ||
	    (stack->is_preview ? !visitor->preview : call->depth >= stack->depth_limit))
		return TW_OK;

	struct history_position now = stack_now(stack);

	return (stack->is_preview ? visitor->preview : visitor->leave)(stack->context, call, &now);
}

static enum tw_status add_frame(struct call_stack *stack, const struct call *call,
				uint64_t return_address)
{
	uint64_t *frames = table_put(&stack->returns, return_address, 0);

	if (!call->function || !frames ||
	    !ARRAY_PUSH(&stack->frames, (struct stack_frame){ *call, return_address }))
		return TW_ENOMEM;
	++*frames;
	if (!call->function->frames++)
		call->function->outermost = stack->frames.count;
	stack->exceptions += call->function->kind == FUNCTION_EXCEPTION;
	return TW_OK;
}

/* Keeps those of so many frames. */
static void trim_past_calls(struct call_stack *stack, size_t frames)
{
	while (stack->past_calls.count && ARRAY_LAST(&stack->past_calls)->frame > frames) {
		const struct past_call *past = &stack->past_calls.items[--stack->past_calls.count];

		*table_find(&stack->past_index, past->return_address, 0) = past->earlier;
	}
}

static enum tw_status add_past_call(struct call_stack *stack, uint64_t return_address)
{
	struct past_call past = { .return_address = return_address, .frame = stack->frames.count };
	uint64_t *innermost = table_put(&stack->past_index, return_address, 0);

	if (!innermost)
		return TW_ENOMEM;
	trim_past_calls(stack, past.frame);
	past.earlier = (size_t)*innermost;
	if (past.earlier && stack->past_calls.items[past.earlier - 1].frame == past.frame)
		return TW_OK;
	if (!ARRAY_PUSH(&stack->past_calls, past))
		return TW_ENOMEM;
	*innermost = stack->past_calls.count;
	return TW_OK;
}

static void number_call(struct call_stack *stack, struct call *call)
{
	call->serial = stack->serial++;
	call->depth = unseen_callers(stack) + stack->frames.count + stack->inlined.count;
}

enum tw_status stack_push(struct call_stack *stack, struct call call, uint64_t return_address)
{
	/*
	 * A jump to a function's cold part and back looks like two tail calls, and forgets nothing.
	 */
	if (!call.is_tail_call)
		TRY(add_past_call(stack, return_address));
	number_call(stack, &call);
	TRY(add_frame(stack, &call, return_address));
	return tell_entry(stack, &call);
}

/* Leaves the top frame's inlined functions, until it is in this one or in none. */
static enum tw_status leave_inlined(struct call_stack *stack, const struct function_instance *kept)
{
	while (stack->inlined.count) {
		const struct inlined_frame *inlined = ARRAY_LAST(&stack->inlined);

		if (inlined->frame != stack->frames.count || inlined->instance == kept)
			break;
		stack->inlined.count--;
		TRY(tell_end(stack, &inlined->call));
	}
	return TW_OK;
}

static bool is_in_instance(const struct call_stack *stack, const struct function_instance *instance)
{
	for (size_t i = stack->inlined.count;
	     i && stack->inlined.items[i - 1].frame == stack->frames.count; i--)
		if (stack->inlined.items[i - 1].instance == instance)
			return true;
	return false;
}

enum tw_status stack_move_to_instance(struct call_stack *stack, struct functions *functions,
				      const struct tw_binary *binary,
				      const struct function_instance *instance)
{
	if (!instance_is_inlined(instance) || is_in_instance(stack, instance))
		return leave_inlined(stack, instance);
	TRY(stack_move_to_instance(stack, functions, binary, instance->caller));

	struct inlined_frame inlined = { { .function =
						   function_of_inlined(functions, binary, instance),
					   .start = stack_now(stack) },
					 instance,
					 stack->frames.count };

	number_call(stack, &inlined.call);
	if (!inlined.call.function || !ARRAY_PUSH(&stack->inlined, inlined))
		return TW_ENOMEM;
	return tell_entry(stack, &inlined.call);
}

enum tw_status stack_unwind(struct call_stack *stack, size_t count)
{
	while (stack->frames.count > count) {
		TRY(leave_inlined(stack, NULL));

		const struct stack_frame *frame = &stack->frames.items[--stack->frames.count];

		--*table_find(&stack->returns, frame->return_address, 0);
		frame->call.function->frames--;
		stack->exceptions -= frame->call.function->kind == FUNCTION_EXCEPTION;
		TRY(tell_end(stack, &frame->call));
	}
	return TW_OK;
}

enum tw_status stack_return_to_earlier_caller(struct call_stack *stack, struct function *function)
{
	TRY(stack_unwind(stack, 0));
	trim_past_calls(stack, 0);
	if (stack->is_preview && !ARRAY_PUSH(&stack->callers->all, function))
		return TW_ENOMEM;
	/* The file has changed between the passes. */
	if (!unseen_callers(stack))
		return TW_EIO;

	struct call call = earlier_call(stack, stack->callers_seen++);

	return add_frame(stack, &call, NO_RETURN_ADDRESS);
}

static enum tw_status tell_earlier_entry(const struct call_stack *stack, struct call *call)
{
	call->entered_earlier |= call->start.id < stack->start.id;
	call->start = stack->start;
	return tell_entry(stack, call);
}

enum tw_status stack_begin_interval(struct call_stack *stack)
{
	stack->in_interval = true;
	stack->start = stack_now(stack);
	for (size_t number = stack->callers->all.count; number > stack->callers_seen; number--) {
		struct call call = earlier_call(stack, number - 1);

		TRY(tell_entry(stack, &call));
	}
	for (size_t i = 0, at = 0; i < stack->frames.count; i++) {
		TRY(tell_earlier_entry(stack, &stack->frames.items[i].call));
		for (; at < stack->inlined.count && stack->inlined.items[at].frame == i + 1; at++)
			TRY(tell_earlier_entry(stack, &stack->inlined.items[at].call));
	}
	return TW_OK;
}

enum tw_status stack_end_interval(struct call_stack *stack)
{
	ARRAY_FOR(frame, &stack->frames)
		frame->call.unfinished = true;
	ARRAY_FOR(inlined, &stack->inlined)
		inlined->call.unfinished = true;
	return stack_unwind(stack, 0);
}

size_t stack_find_return(const struct call_stack *stack, uint64_t address)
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

size_t stack_find_exception(const struct call_stack *stack)
{
	size_t count = stack->exceptions ? stack->frames.count : 0;

	while (count && stack->frames.items[count - 1].call.function->kind != FUNCTION_EXCEPTION)
		count--;
	return count;
}

size_t stack_find_function(const struct call_stack *stack, const struct function *function)
{
	size_t count = stack->frames.count - 1;

	if (function->frames == (stack_top(stack)->call.function == function))
		return 0;
	while (stack->frames.items[count - 1].call.function != function)
		count--;
	return count;
}

const struct past_call *stack_find_past_call(struct call_stack *stack, uint64_t return_address)
{
	const uint64_t *innermost = table_find(&stack->past_index, return_address, 0);

	trim_past_calls(stack, stack->frames.count - 1);
	return innermost && *innermost ? &stack->past_calls.items[*innermost - 1] : NULL;
}

void stack_free(struct call_stack *stack)
{
	ARRAY_FREE(&stack->past_calls);
	table_free(&stack->past_index);
	ARRAY_FREE(&stack->frames);
	ARRAY_FREE(&stack->inlined);
	table_free(&stack->returns);
}
