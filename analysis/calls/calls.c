/* What each transfer of control does to the stack. */
#include "analysis/calls/ambiguous_jumps.h"
#include "analysis/calls/landing_pads.h"
#include "analysis/calls/stack.h"
#include "analysis/history/history.h"
#include "analysis/names.h"

enum {
	MIN_PAGE_SIZE = 4096
};

/* How the last code was left. Jumps come before calls, and calls before returns. */
enum transfer {
	BY_FALLING_THROUGH,
	BY_JUMP,
	BY_INDIRECT_JUMP,
	BY_CALL,
	BY_RETURN,
	BY_EXCEPTION_RETURN,
	BY_EXCEPTION,
	BY_UNKNOWN_WAY,
};

/* Where code is seen to run. */
struct destination {
	struct function *function;
	uint64_t address;
	uint64_t binary_address;
	bool at_entry;
};

struct call_walker {
	struct call_stack stack;
	struct functions *functions;
	struct landing_pads *pads;
	struct ambiguous_jumps *jumps;
	bool resolves_jumps; /* otherwise it uses what an earlier pass has learned */
	bool follows_inlined;
	uint64_t taken; /* the ID after the last instruction that has moved the stack */
	enum transfer transfer;
	uint64_t next_address;	  /* after the last instruction; an exception's return address */
	bool paused;		  /* since then, code may have run untraced */
	const struct tw_run *run; /* of the last event */
	struct call exception;	  /* gets its frame only if a handler is traced */
};

static struct function *top_function(const struct call_walker *walker)
{
	return stack_top(&walker->stack)->call.function;
}

static enum tw_status push(struct call_walker *walker, struct function *function,
			   uint64_t return_address)
{
	return stack_push(&walker->stack,
			  (struct call){ .function = function, .start = stack_now(&walker->stack) },
			  return_address);
}

static enum tw_status replace_top(struct call_walker *walker, struct function *function,
				  bool is_tail_call)
{
	struct call_stack *stack = &walker->stack;
	uint64_t return_address = stack_top(stack)->return_address;

	TRY(stack_unwind(stack, stack->frames.count - 1));
	return stack_push(stack,
			  (struct call){ .function = function,
					 .start = stack_now(stack),
					 .is_tail_call = is_tail_call },
			  return_address);
}

/* Without symbols, only calls, returns and the edges of binaries tell functions apart. */
static bool is_in_top(const struct call_walker *walker, const struct destination *target)
{
	const struct function *top = top_function(walker);
	const struct function *function = target->function;

	return top == function ||
	       (top->kind == FUNCTION_UNNAMED && function->kind == FUNCTION_UNNAMED &&
		top->binary == function->binary);
}

/* The frame below the top that execution is back in the middle of, as 1 + its index; or 0. */
static size_t find_resumed(const struct call_walker *walker, const struct destination *target)
{
	if (target->at_entry || target->function->kind == FUNCTION_UNNAMED)
		return 0;
	return stack_find_function(&walker->stack, target->function);
}

/*
 * Leaves the frames above the call that a longjmp lands in, given the innermost call of that
 * function. Of several calls, it is one that has called setjmp() from there.
 */
static enum tw_status unwind_to_longjmp_target(struct call_walker *walker, size_t frame,
					       const struct destination *target)
{
	struct call_stack *stack = &walker->stack;
	const struct function *function = target->function;

	if (function->frames == 1)
		return stack_unwind(stack, frame);

	const struct past_call *past = stack_find_past_call(stack, target->address);
	size_t excess = ambiguous_jumps_excess(walker->jumps, stack->now.id);

	if (past && stack->frames.items[past->frame - 1].call.function == function) {
		frame = past->frame;
		if (!past->earlier)
			return stack_unwind(stack, frame);
	}
	if (walker->resolves_jumps)
		TRY(ambiguous_jumps_open(
			walker->jumps,
			(struct ambiguous_jump){ stack->now.id, frame, function->outermost }));
	else if (excess < frame &&
		 stack->frames.items[frame - excess - 1].call.function == function)
		frame -= excess;
	return stack_unwind(stack, frame);
}

/*
 * If an exception lands there, the frame of the call that it came out of, as 1 + its index; or 0.
 */
static enum tw_status find_thrower(struct call_walker *walker, const struct destination *target,
				   size_t *frame)
{
	const struct function *function = target->function;
	uint64_t shift = target->address - target->binary_address;
	size_t pad = 0;

	if (!target->at_entry && function->kind != FUNCTION_UNREADABLE && function->binary)
		TRY(landing_pad_at(walker->pads, function->binary, target->binary_address, &pad));
	for (*frame = pad ? walker->stack.frames.count : 0; *frame; --*frame) {
		const struct stack_frame *callee = &walker->stack.frames.items[*frame - 1];

		/* It has landed already, and was interrupted at once. */
		if (callee->call.function->kind == FUNCTION_EXCEPTION &&
		    callee->return_address == target->address) {
			*frame = 0;
			break;
		}
		if (landing_pad_serves(walker->pads, pad, callee->return_address - shift))
			break;
	}
	return TW_OK;
}

/* A frame that was returned from leaves its caller on top, if the trace has shown that. */
static enum tw_status return_from(struct call_walker *walker, size_t frame,
				  const struct destination *target)
{
	if (frame == 1)
		return stack_return_to_earlier_caller(&walker->stack, target->function);
	return stack_unwind(&walker->stack, frame - 1);
}

/* The callers are unknown. One frame stands for them, however often that happens. */
static enum tw_status arrive_from_nowhere(struct call_walker *walker,
					  const struct destination *target)
{
	struct function *gap = function_of_gap(walker->functions);
	size_t frame = gap ? stack_find_function(&walker->stack, gap) : 0;

	TRY(frame ? stack_unwind(&walker->stack, frame) : push(walker, gap, NO_RETURN_ADDRESS));
	return push(walker, target->function, NO_RETURN_ADDRESS);
}

static enum tw_status arrive_by_unknown_way(struct call_walker *walker,
					    const struct destination *target)
{
	size_t frame = stack_find_return(&walker->stack, target->address);

	if (frame)
		return return_from(walker, frame, target);
	if (is_in_top(walker, target))
		return TW_OK;
	frame = find_resumed(walker, target);

	bool was_unreadable = top_function(walker)->kind == FUNCTION_UNREADABLE;

	/* Code that is missing may have been longjmp(). After a gap, anything may have run. */
	if (frame)
		return was_unreadable ? unwind_to_longjmp_target(walker, frame, target)
				      : stack_unwind(&walker->stack, frame);
	if (was_unreadable)
		return push(walker, target->function, NO_RETURN_ADDRESS);
	return arrive_from_nowhere(walker, target);
}

/* An indirect jump into a function that is on the stack is a longjmp, or a C++ exception. */
static enum tw_status arrive_by_jump(struct call_walker *walker, const struct destination *target)
{
	size_t frame;

	if (walker->transfer != BY_INDIRECT_JUMP)
		return is_in_top(walker, target) ? TW_OK
						 : replace_top(walker, target->function, true);
	/* A switch can jump to the instruction after a call that never returns. */
	if (top_function(walker) == target->function && target->function->kind == FUNCTION_NAMED)
		return TW_OK;
	frame = target->at_entry ? 0 : stack_find_return(&walker->stack, target->address);
	if (frame)
		return return_from(walker, frame, target);
	if (is_in_top(walker, target))
		return TW_OK;
	frame = target->function->kind == FUNCTION_NAMED ? find_resumed(walker, target) : 0;
	return frame ? unwind_to_longjmp_target(walker, frame, target)
		     : replace_top(walker, target->function, true);
}

static enum tw_status arrive_by_call(struct call_walker *walker, const struct destination *target)
{
	/* Code reads its own address this way, and Armv6-M makes its long jumps. */
	if (target->function == top_function(walker) && target->function->kind == FUNCTION_NAMED &&
	    !target->at_entry)
		return TW_OK;
	return push(walker, target->function, walker->next_address);
}

static enum tw_status arrive_by_return(struct call_walker *walker, const struct destination *target)
{
	struct call_stack *stack = &walker->stack;
	size_t frame = stack_find_return(stack, target->address);

	if (frame) {
		TRY(ambiguous_jumps_note_return(walker->jumps, stack->frames.count,
						stack->frames.count - frame));
		return return_from(walker, frame, target);
	}
	frame = find_resumed(walker, target);
	if (frame)
		return unwind_to_longjmp_target(walker, frame, target);
	if (target->at_entry)
		return replace_top(walker, target->function, true);
	if (stack->frames.count == 1)
		return stack_return_to_earlier_caller(stack, target->function);
	if (stack_top(stack)->return_address == NO_RETURN_ADDRESS)
		return replace_top(walker, target->function, false);
	return arrive_by_unknown_way(walker, target);
}

static enum tw_status arrive_by_exception_return(struct call_walker *walker,
						 const struct destination *target)
{
	size_t frame = stack_find_exception(&walker->stack);

	if (!frame || stack_find_return(&walker->stack, target->address))
		return arrive_by_return(walker, target);
	TRY(return_from(walker, frame, target));
	return arrive_by_unknown_way(walker, target);
}

static enum tw_status enter_exception(struct call_walker *walker)
{
	return stack_push(&walker->stack, walker->exception, walker->next_address);
}

/* After a pause the kernel has run unseen: it resumes, restarts a call, or delivers a signal. */
static enum tw_status arrive_by_exception(struct call_walker *walker,
					  const struct destination *target)
{
	if (walker->paused && walker->stack.frames.count) {
		bool restarts = walker->next_address - target->address <= sizeof(uint32_t);

		if (restarts && is_in_top(walker, target))
			return TW_OK;
		if (restarts || stack_find_return(&walker->stack, target->address) ||
		    (!target->at_entry && target->function->kind == FUNCTION_NAMED))
			return arrive_by_unknown_way(walker, target);
	}
	TRY(enter_exception(walker));
	return push(walker, target->function, NO_RETURN_ADDRESS);
}

/* Does the destination follow from the last branch, although the trace paused? */
static bool fits_transfer(const struct call_walker *walker, const struct destination *target)
{
	if (walker->transfer == BY_FALLING_THROUGH)
		return target->address == walker->next_address;
	if (walker->transfer > BY_CALL)
		return walker->stack.frames.count == 1;
	if (walker->transfer == BY_CALL && target->address == walker->next_address)
		return false;
	return target->at_entry || (target->function->kind != FUNCTION_NAMED &&
				    !stack_find_return(&walker->stack, target->address));
}

static enum tw_status arrive(struct call_walker *walker, struct function *function,
			     uint64_t address, uint64_t binary_address)
{
	if (!function)
		return TW_ENOMEM;

	struct destination target = { function, address, binary_address,
				      function->kind == FUNCTION_NAMED &&
					      function->address == binary_address };

	if (walker->transfer == BY_EXCEPTION)
		return arrive_by_exception(walker, &target);
	if (!walker->stack.frames.count)
		return stack_push(&walker->stack,
				  (struct call){ .function = function,
						 .start = stack_now(&walker->stack),
						 .entered_earlier = !target.at_entry },
				  NO_RETURN_ADDRESS);
	/* This comes first, because a landing pad often follows a call that never returns. */
	if (walker->transfer == BY_RETURN || walker->transfer == BY_INDIRECT_JUMP ||
	    walker->transfer == BY_UNKNOWN_WAY) {
		size_t thrower;

		TRY(find_thrower(walker, &target, &thrower));
		if (thrower)
			return return_from(walker, thrower, &target);
	}
	if (walker->transfer == BY_UNKNOWN_WAY ||
	    (walker->paused && !fits_transfer(walker, &target)))
		return arrive_by_unknown_way(walker, &target);
	if (walker->transfer == BY_CALL)
		return arrive_by_call(walker, &target);
	if (walker->transfer == BY_RETURN)
		return arrive_by_return(walker, &target);
	if (walker->transfer == BY_EXCEPTION_RETURN)
		return arrive_by_exception_return(walker, &target);
	return arrive_by_jump(walker, &target);
}

static void note_transfer(struct call_walker *walker, enum transfer transfer, uint64_t next_address)
{
	walker->transfer = transfer;
	walker->next_address = next_address;
	walker->paused = false;
}

static enum transfer transfer_of(const struct tw_range *range)
{
	if (!range->taken)
		return BY_FALLING_THROUGH;
	if (range->branch_flags & TW_BRANCH_EXCEPTION_RETURN)
		return BY_EXCEPTION_RETURN;
	if (range->branch_flags & TW_BRANCH_CALL)
		return BY_CALL;
	if (range->branch_flags & TW_BRANCH_RETURN)
		return BY_RETURN;
	return range->waypoint == TW_WAYPOINT_INDIRECT ? BY_INDIRECT_JUMP : BY_JUMP;
}

/* The function that a range begins in. NULL if memory ran out. */
static struct function *function_of(const struct call_walker *walker, const struct tw_range *range,
				    bool *stays)
{
	struct function *top = walker->transfer <= BY_INDIRECT_JUMP && !walker->paused
				       ? top_function(walker)
				       : NULL;

	*stays = top && top->kind == FUNCTION_NAMED && top->binary == range->binary &&
		 range->binary_start - top->address < top->size;
	return *stays ? top : function_at(walker->functions, range->binary, range->binary_start);
}

/* Where a page ends, another file may be mapped. */
static bool lies_within(const struct tw_range *range, const struct function *function)
{
	return range->binary_start + (range->end - range->start) - function->address <=
		       function->size &&
	       range->start / MIN_PAGE_SIZE == (range->end - 1) / MIN_PAGE_SIZE;
}

static struct tw_range range_of_instruction(const struct tw_item *item)
{
	return (struct tw_range){ .start = item->address,
				  .end = item->address + item->instruction.size,
				  .binary = item->binary,
				  .binary_start = item->binary_address,
				  .waypoint = item->instruction.waypoint,
				  .branch_flags = item->instruction.branch_flags,
				  .taken = item->instruction.taken };
}

/*
 * Takes the history's span, from an ID up to *end. A range that may run on into another function is
 * taken an instruction at a time, and *end is then lowered.
 */
static enum tw_status take_range(struct call_walker *walker, struct tw_history *history,
				 uint64_t id, uint64_t *end)
{
	const struct tw_range *range = &history->span.entry->element.range;
	struct tw_range instruction;
	bool stays;
	struct function *function = function_of(walker, range, &stays);

	if (UNLIKELY(function && (id != history->span.id || !lies_within(range, function)))) {
		TRY(history_describe(history, id));
		instruction = range_of_instruction(&history->item);
		range = &instruction;
		function = function_of(walker, range, &stays);
		*end = id + 1;
	}
	if (!stays)
		TRY(arrive(walker, function, range->start, range->binary_start));
	note_transfer(walker, transfer_of(range), range->end);
	return TW_OK;
}

/*
 * Moves to the inlined function of an instruction that has been taken, and lowers *end to where
 * the history's span leaves it.
 */
static enum tw_status follow_inlined(struct call_walker *walker, struct tw_history *history,
				     uint64_t id, uint64_t *end)
{
	const struct tw_range *range = &history->span.entry->element.range;
	const struct tw_binary *binary = range->binary;
	uint64_t address = range->binary_start;

	if (id != history->span.id) {
		TRY(history_describe(history, id));
		binary = history->item.binary;
		address = history->item.binary_address;
	}

	const struct instance_range *code =
		functions_instance_at(walker->functions, binary, address);

	if (!code)
		return TW_ENOMEM;
	/* T32 instructions may be shorter, and the span is then cut once more. */
	*end = id + MIN(*end - id, MAX((code->end - address) / sizeof(uint32_t), 1));
	return stack_move_to_instance(&walker->stack, walker->functions, binary, code->instance);
}

/* So that the stack at a crash is that of the instruction that faulted. */
static enum tw_status follow_interrupted(struct call_walker *walker, const struct tw_item *item)
{
	if (!item->binary || !walker->stack.frames.count ||
	    exception_is_call(item->unit, item->exception.type) ||
	    item->binary_address - top_function(walker)->address >= top_function(walker)->size)
		return TW_OK;

	const struct instance_range *code =
		functions_instance_at(walker->functions, item->binary, item->binary_address);

	return code ? stack_move_to_instance(&walker->stack, walker->functions, item->binary,
					     code->instance)
		    : TW_ENOMEM;
}

/* The return address shows where the last branch went, even if nothing ran there. */
static enum tw_status arrive_at_exception(struct call_walker *walker, const struct tw_item *item)
{
	bool has_top = walker->stack.frames.count;

	if (walker->transfer == BY_FALLING_THROUGH && !walker->paused)
		return TW_OK;
	if (item->binary)
		return arrive(walker,
			      function_at(walker->functions, item->binary, item->binary_address),
			      item->address, item->binary_address);
	if (has_top && top_function(walker)->kind == FUNCTION_UNREADABLE)
		return TW_OK;
	return arrive(walker, function_of_unreadable(walker->functions, NULL), item->address, 0);
}

static enum tw_status take_exception(struct call_walker *walker, const struct tw_item *item)
{
	struct call_stack *stack = &walker->stack;
	uint64_t return_address = NO_RETURN_ADDRESS;

	if (item->exception.has_return_address) {
		TRY(arrive_at_exception(walker, item));
		if (walker->follows_inlined)
			TRY(follow_interrupted(walker, item));
		return_address = item->address;
	} else if (walker->transfer == BY_EXCEPTION) {
		return_address = walker->next_address;
	} else if (stack->exceptions &&
		   (walker->transfer == BY_EXCEPTION_RETURN ||
		    (walker->transfer == BY_RETURN && item->unit->m_profile))) {
		/*
		 * An M-profile core chains from one handler to the next. ETMv3 may cancel the
		 * return.
		 */
		size_t frame = stack_find_exception(stack) - 1;

		return_address = stack->frames.items[frame].return_address;
		TRY(stack_unwind(stack, frame));
	}
	walker->exception = (struct call){
		.function =
			function_of_exception(walker->functions, item->unit, item->exception.type),
		.start = stack_now(stack),
	};
	note_transfer(walker, BY_EXCEPTION, return_address);
	return TW_OK;
}

static enum tw_status take_other(struct call_walker *walker, const struct tw_item *item)
{
	if (item->kind == TW_ITEM_ERROR && is_about_code(item->error.reason)) {
		if (item->error.reason == TW_LOSS_IMPOSSIBLE_ATOM)
			return TW_OK;
		TRY(arrive(walker, function_of_unreadable(walker->functions, item->error.binary),
			   item->address, 0));
		note_transfer(walker, BY_UNKNOWN_WAY, NO_RETURN_ADDRESS);
	} else if (item_is_gap(item)) {
		note_transfer(walker, BY_UNKNOWN_WAY, NO_RETURN_ADDRESS);
	} else if (item->event == TW_EVENT_EXCEPTION) {
		return take_exception(walker, item);
	} else if (item->event == TW_EVENT_EXCEPTION_RETURN && walker->transfer != BY_EXCEPTION) {
		walker->transfer = BY_EXCEPTION_RETURN;
	} else if (item->event == TW_EVENT_TRACE_ON || item->event == TW_EVENT_CPU_CHANGE ||
		   (item->event == TW_EVENT_SYNC && item->run != walker->run)) {
		walker->paused = true;
	}
	walker->run = item->run;
	return TW_OK;
}

/* Takes the history's span from an ID up to *end, or up to where it lowers that. */
static enum tw_status take_span(struct call_walker *walker, struct tw_history *history, uint64_t id,
				uint64_t *end)
{
	if (!span_is_range(&history->span)) {
		TRY(history_describe(history, id));
		return take_other(walker, &history->item);
	}
	if (id >= walker->taken) {
		TRY(take_range(walker, history, id, end));
		walker->taken = *end;
	}
	return walker->follows_inlined ? follow_inlined(walker, history, id, end) : TW_OK;
}

static enum tw_status tell_advance(const struct call_walker *walker,
				   const struct tw_history *history, uint64_t end)
{
	const struct call_stack *stack = &walker->stack;
	const struct tw_item *item = span_is_range(&history->span) ? NULL : &history->item;
	struct passed_items passed = { stack->now.id, end - stack->now.id, stack->now.instructions,
				       NULL };

	if (item && (item_is_gap(item) || item->event == TW_EVENT_EXCEPTION)) {
		passed.subject = item_is_gap(item) ? function_of_gap(walker->functions)
						   : walker->exception.function;
		if (!passed.subject)
			return TW_ENOMEM;
	}
	return stack->visitor->advance(stack->context, &passed);
}

static enum tw_status walk(struct call_walker *walker, struct tw_history *history,
			   const struct history_interval *interval)
{
	struct call_stack *stack = &walker->stack;
	const struct item_span *span = &history->span;

	for (uint64_t id = 0, end; id < interval->to; id = end) {
		TRY(history_find(history, id));

		bool is_range = span_is_range(span);

		end = MIN(span->id + span->size, interval->to);
		stack->now.id = id;
		TRY(take_span(walker, history, id, &end));
		if (walker->jumps->open.count)
			ambiguous_jumps_note_depth(walker->jumps, stack->frames.count);
		if (end <= interval->from)
			continue;
		if (!stack->in_interval) {
			stack->now.id = interval->from;
			TRY(stack_begin_interval(stack));
			walker->exception.start = stack->start;
		}
		stack->now.instructions += is_range ? end - stack->now.id : 0;
		if (stack->visitor->advance && !stack->is_preview)
			TRY(tell_advance(walker, history, end));
	}
	stack->now.id = interval->to - 1;
	if (walker->transfer == BY_EXCEPTION && !walker->paused)
		TRY(enter_exception(walker));
	return stack_end_interval(stack);
}

/* It works on a copy of a walker that is at the start. */
static enum tw_status make_pass(struct call_walker walker, struct tw_history *history,
				const struct history_interval *interval)
{
	walker.follows_inlined = interval->has_inlined &&
				 (!walker.stack.is_preview || walker.stack.visitor->preview);

	enum tw_status status = walk(&walker, history, interval);

	stack_free(&walker.stack);
	return status;
}

/* The returns that tell where a jump in the interval landed may come after it. */
static enum tw_status look_ahead(struct call_walker walker, struct tw_history *history)
{
	uint64_t items = tw_history_stats(history)->items;
	struct earlier_callers callers = { 0 };
	enum tw_status status;

	ambiguous_jumps_free(walker.jumps);
	walker.stack.callers = &callers;
	status = make_pass(walker, history,
			   &(struct history_interval){ .from = items, .to = items });
	ARRAY_FREE(&callers.all);
	return status;
}

static enum tw_status make_passes(struct call_walker walker, struct tw_history *history,
				  const struct history_interval *interval)
{
	const struct call_visitor *visitor = walker.stack.visitor;

	walker.stack.is_preview = walker.resolves_jumps = true;
	TRY(make_pass(walker, history, interval));
	if (walker.jumps->open.count && interval->to < tw_history_stats(history)->items)
		TRY(look_ahead(walker, history));
	walker.jumps->open.count = 0;
	walker.resolves_jumps = false;
	if (walker.jumps->excess.entries.count) {
		walker.stack.callers->all.count = 0;
		if (visitor->restart_preview)
			visitor->restart_preview(walker.stack.context);
		TRY(make_pass(walker, history, interval));
	}
	walker.stack.is_preview = false;
	return make_pass(walker, history, interval);
}

enum tw_status walk_calls(struct tw_history *history, const struct history_interval *interval,
			  struct functions *functions, const struct call_visitor *visitor,
			  void *context)
{
	struct landing_pads pads = { 0 };
	struct ambiguous_jumps jumps = { 0 };
	struct earlier_callers callers = { 0 };
	struct call_walker walker = { .stack = { .history = history,
						 .visitor = visitor,
						 .context = context,
						 .depth_limit = interval->depth,
						 .callers = &callers },
				      .functions = functions,
				      .pads = &pads,
				      .jumps = &jumps,
				      .transfer = BY_UNKNOWN_WAY };
	enum tw_status status =
		interval->from < interval->to ? make_passes(walker, history, interval) : TW_OK;

	landing_pads_free(&pads);
	ambiguous_jumps_free(&jumps);
	ARRAY_FREE(&callers.all);
	return status;
}

static enum tw_status find_timestamp(struct tw_history *history, uint64_t timestamp, uint64_t *id)
{
	const struct clock *clock = &history->decoder->thread.capture->clock;
	bool converts = timestamp && tw_history_stats(history)->time_unit == TW_TIME_NANOSECONDS;

	return history_id_at_time(history,
				  converts ? clock_nanoseconds(clock, timestamp) : timestamp, id);
}

enum tw_status history_interval_selected(struct tw_history *history,
					 const struct tw_decode_opts *opts,
					 struct history_interval *interval)
{
	*interval = (struct history_interval){ .to = tw_history_stats(history)->items,
					       .depth = UINT64_MAX };
	if (!(opts->filters & TW_FILTER_TIME))
		return TW_OK;
	TRY(find_timestamp(history, opts->time_from, &interval->from));
	return opts->time_to == UINT64_MAX ? TW_OK
					   : find_timestamp(history, opts->time_to, &interval->to);
}
