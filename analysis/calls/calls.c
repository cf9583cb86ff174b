/* What each transfer of control does to the stack. */
#include "analysis/calls/landing_pads.h"
#include "analysis/calls/landings.h"
#include "analysis/calls/stack.h"
#include "analysis/history/history.h"

enum {
	MIN_PAGE_SIZE = 4096
};

/* How the last code was left. Jumps come before calls, and calls before returns. */
enum departure {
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
struct arrival {
	struct function *function;
	uint64_t address;
	uint64_t binary_address;
	bool at_entry;
};

struct walker {
	struct stack stack;
	struct functions *functions;
	struct landing_pads *pads;
	struct landings *landings;
	bool learns_landings; /* otherwise it uses what an earlier pass has learned */
	enum departure departure;
	uint64_t next_address;	  /* after the last instruction; an exception's return address */
	bool paused;		  /* since then, code may have run untraced */
	const struct tw_run *run; /* of the last event */
	struct call exception;	  /* gets its frame only if a handler is traced */
};

static struct function *top_function(const struct walker *walker)
{
	return stack_top(&walker->stack)->call.function;
}

static enum tw_status push(struct walker *walker, struct function *function,
			   uint64_t return_address)
{
	return stack_push(&walker->stack,
			  (struct call){ .function = function, .start = stack_now(&walker->stack) },
			  return_address);
}

static enum tw_status replace_top(struct walker *walker, struct function *function,
				  bool is_tail_call)
{
	struct stack *stack = &walker->stack;
	uint64_t return_address = stack_top(stack)->return_address;

	TRY(stack_unwind(stack, stack->frames.count - 1));
	return stack_push(stack,
			  (struct call){ .function = function,
					 .start = stack_now(stack),
					 .is_tail_call = is_tail_call },
			  return_address);
}

/* Without symbols, only calls, returns and the edges of binaries tell functions apart. */
static bool is_in_top(const struct walker *walker, const struct arrival *arrival)
{
	const struct function *top = top_function(walker);
	const struct function *function = arrival->function;

	return top == function ||
	       (top->kind == FUNCTION_UNNAMED && function->kind == FUNCTION_UNNAMED &&
		top->binary == function->binary);
}

/* The frame below the top that execution is back in the middle of, as 1 + its index; or 0. */
static size_t find_resumed(const struct walker *walker, const struct arrival *arrival)
{
	if (arrival->at_entry || arrival->function->kind == FUNCTION_UNNAMED)
		return 0;
	return stack_find_function(&walker->stack, arrival->function);
}

/*
 * Leaves the frames above the call that a longjmp lands in, given the innermost call of that
 * function. Of several calls, it is one that has called setjmp() from there.
 */
static enum tw_status land(struct walker *walker, size_t frame, const struct arrival *arrival)
{
	struct stack *stack = &walker->stack;
	const struct function *function = arrival->function;

	if (function->frames == 1)
		return stack_unwind(stack, frame);

	const struct past_call *past = stack_find_past_call(stack, arrival->address);
	size_t excess = landings_excess(walker->landings, stack->now.id);

	if (past && stack->frames.items[past->frame - 1].call.function == function) {
		frame = past->frame;
		if (!past->earlier)
			return stack_unwind(stack, frame);
	}
	if (walker->learns_landings)
		TRY(landings_open(walker->landings,
				  (struct landing){ stack->now.id, frame, function->outermost }));
	else if (excess < frame &&
		 stack->frames.items[frame - excess - 1].call.function == function)
		frame -= excess;
	return stack_unwind(stack, frame);
}

/* If an exception lands there, the frame of the call that it came out of, as 1 + its index; or 0.
 */
static enum tw_status find_thrower(struct walker *walker, const struct arrival *arrival,
				   size_t *frame)
{
	const struct function *function = arrival->function;
	uint64_t shift = arrival->address - arrival->binary_address;
	size_t pad = 0;

	if (!arrival->at_entry && function->kind != FUNCTION_UNREADABLE && function->binary)
		TRY(landing_pad_at(walker->pads, function->binary, arrival->binary_address, &pad));
	for (*frame = pad ? walker->stack.frames.count : 0; *frame; --*frame) {
		const struct stack_frame *callee = &walker->stack.frames.items[*frame - 1];

		/* It has landed already, and was interrupted at once. */
		if (callee->call.function->kind == FUNCTION_EXCEPTION &&
		    callee->return_address == arrival->address) {
			*frame = 0;
			break;
		}
		if (landing_pad_serves(walker->pads, pad, callee->return_address - shift))
			break;
	}
	return TW_OK;
}

/* A frame that was returned from leaves its caller on top, if the trace has shown that. */
static enum tw_status return_from(struct walker *walker, size_t frame,
				  const struct arrival *arrival)
{
	if (frame == 1)
		return stack_meet_elder(&walker->stack, arrival->function);
	return stack_unwind(&walker->stack, frame - 1);
}

/* The callers are unknown. One frame stands for them, however often that happens. */
static enum tw_status arrive_from_nowhere(struct walker *walker, const struct arrival *arrival)
{
	struct function *gap = function_of_gap(walker->functions);
	size_t frame = gap ? stack_find_function(&walker->stack, gap) : 0;

	TRY(frame ? stack_unwind(&walker->stack, frame) : push(walker, gap, NO_RETURN_ADDRESS));
	return push(walker, arrival->function, NO_RETURN_ADDRESS);
}

static enum tw_status arrive_by_unknown_way(struct walker *walker, const struct arrival *arrival)
{
	size_t frame = stack_find_return(&walker->stack, arrival->address);

	if (frame)
		return return_from(walker, frame, arrival);
	if (is_in_top(walker, arrival))
		return TW_OK;
	frame = find_resumed(walker, arrival);

	bool was_unreadable = top_function(walker)->kind == FUNCTION_UNREADABLE;

	/* Code that is missing may have been longjmp(). After a gap, anything may have run. */
	if (frame)
		return was_unreadable ? land(walker, frame, arrival)
				      : stack_unwind(&walker->stack, frame);
	if (was_unreadable)
		return push(walker, arrival->function, NO_RETURN_ADDRESS);
	return arrive_from_nowhere(walker, arrival);
}

/* An indirect jump into a function that is on the stack is a longjmp, or a C++ exception. */
static enum tw_status arrive_by_jump(struct walker *walker, const struct arrival *arrival)
{
	size_t frame;

	if (walker->departure != BY_INDIRECT_JUMP)
		return is_in_top(walker, arrival) ? TW_OK
						  : replace_top(walker, arrival->function, true);
	/* A switch can jump to the instruction after a call that never returns. */
	if (top_function(walker) == arrival->function && arrival->function->kind == FUNCTION_NAMED)
		return TW_OK;
	frame = arrival->at_entry ? 0 : stack_find_return(&walker->stack, arrival->address);
	if (frame)
		return return_from(walker, frame, arrival);
	if (is_in_top(walker, arrival))
		return TW_OK;
	frame = arrival->function->kind == FUNCTION_NAMED ? find_resumed(walker, arrival) : 0;
	return frame ? land(walker, frame, arrival) : replace_top(walker, arrival->function, true);
}

static enum tw_status arrive_by_call(struct walker *walker, const struct arrival *arrival)
{
	/* Code reads its own address this way, and Armv6-M makes its long jumps. */
	if (arrival->function == top_function(walker) &&
	    arrival->function->kind == FUNCTION_NAMED && !arrival->at_entry)
		return TW_OK;
	return push(walker, arrival->function, walker->next_address);
}

static enum tw_status arrive_by_return(struct walker *walker, const struct arrival *arrival)
{
	struct stack *stack = &walker->stack;
	size_t frame = stack_find_return(stack, arrival->address);

	if (frame) {
		TRY(landings_note_return(walker->landings, stack->frames.count,
					 stack->frames.count - frame));
		return return_from(walker, frame, arrival);
	}
	frame = find_resumed(walker, arrival);
	if (frame)
		return land(walker, frame, arrival);
	if (arrival->at_entry)
		return replace_top(walker, arrival->function, true);
	if (stack->frames.count == 1)
		return stack_meet_elder(stack, arrival->function);
	if (stack_top(stack)->return_address == NO_RETURN_ADDRESS)
		return replace_top(walker, arrival->function, false);
	return arrive_by_unknown_way(walker, arrival);
}

static enum tw_status arrive_by_exception_return(struct walker *walker,
						 const struct arrival *arrival)
{
	size_t frame = stack_find_exception(&walker->stack);

	if (!frame || stack_find_return(&walker->stack, arrival->address))
		return arrive_by_return(walker, arrival);
	TRY(return_from(walker, frame, arrival));
	return arrive_by_unknown_way(walker, arrival);
}

static enum tw_status enter_exception(struct walker *walker)
{
	return stack_push(&walker->stack, walker->exception, walker->next_address);
}

/* After a pause the kernel has run unseen: it resumes, restarts a call, or delivers a signal. */
static enum tw_status arrive_by_exception(struct walker *walker, const struct arrival *arrival)
{
	if (walker->paused && walker->stack.frames.count) {
		bool restarts = walker->next_address - arrival->address <= sizeof(uint32_t);

		if (restarts && is_in_top(walker, arrival))
			return TW_OK;
		if (restarts || stack_find_return(&walker->stack, arrival->address) ||
		    (!arrival->at_entry && arrival->function->kind == FUNCTION_NAMED))
			return arrive_by_unknown_way(walker, arrival);
	}
	TRY(enter_exception(walker));
	return push(walker, arrival->function, NO_RETURN_ADDRESS);
}

/* Does the arrival follow from the last branch, although the trace paused? */
static bool fits_departure(const struct walker *walker, const struct arrival *arrival)
{
	if (walker->departure == BY_FALLING_THROUGH)
		return arrival->address == walker->next_address;
	if (walker->departure > BY_CALL)
		return walker->stack.frames.count == 1;
	if (walker->departure == BY_CALL && arrival->address == walker->next_address)
		return false;
	return arrival->at_entry || (arrival->function->kind != FUNCTION_NAMED &&
				     !stack_find_return(&walker->stack, arrival->address));
}

static enum tw_status arrive(struct walker *walker, struct function *function, uint64_t address,
			     uint64_t binary_address)
{
	if (!function)
		return TW_ENOMEM;

	struct arrival arrival = { function, address, binary_address,
				   function->kind == FUNCTION_NAMED &&
					   function->address == binary_address };

	if (walker->departure == BY_EXCEPTION)
		return arrive_by_exception(walker, &arrival);
	if (!walker->stack.frames.count)
		return stack_push(&walker->stack,
				  (struct call){ .function = function,
						 .start = stack_now(&walker->stack),
						 .entered_earlier = !arrival.at_entry },
				  NO_RETURN_ADDRESS);
	/* This comes first, because a landing pad often follows a call that never returns. */
	if (walker->departure == BY_RETURN || walker->departure == BY_INDIRECT_JUMP ||
	    walker->departure == BY_UNKNOWN_WAY) {
		size_t thrower;

		TRY(find_thrower(walker, &arrival, &thrower));
		if (thrower)
			return return_from(walker, thrower, &arrival);
	}
	if (walker->departure == BY_UNKNOWN_WAY ||
	    (walker->paused && !fits_departure(walker, &arrival)))
		return arrive_by_unknown_way(walker, &arrival);
	if (walker->departure == BY_CALL)
		return arrive_by_call(walker, &arrival);
	if (walker->departure == BY_RETURN)
		return arrive_by_return(walker, &arrival);
	if (walker->departure == BY_EXCEPTION_RETURN)
		return arrive_by_exception_return(walker, &arrival);
	return arrive_by_jump(walker, &arrival);
}

static void depart(struct walker *walker, enum departure departure, uint64_t next_address)
{
	walker->departure = departure;
	walker->next_address = next_address;
	walker->paused = false;
}

static enum departure departure_of(const struct tw_range *range)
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
static struct function *function_of(const struct walker *walker, const struct tw_range *range,
				    bool *stays)
{
	struct function *top = walker->departure <= BY_INDIRECT_JUMP && !walker->paused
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
static enum tw_status take_range(struct walker *walker, struct tw_history *history, uint64_t id,
				 uint64_t *end)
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
	depart(walker, departure_of(range), range->end);
	return TW_OK;
}

/* The return address shows where the last branch went, even if nothing ran there. */
static enum tw_status arrive_at_exception(struct walker *walker, const struct tw_item *item)
{
	bool has_top = walker->stack.frames.count;

	if (walker->departure == BY_FALLING_THROUGH && !walker->paused)
		return TW_OK;
	if (item->binary)
		return arrive(walker,
			      function_at(walker->functions, item->binary, item->binary_address),
			      item->address, item->binary_address);
	if (has_top && top_function(walker)->kind == FUNCTION_UNREADABLE)
		return TW_OK;
	return arrive(walker, function_of_unreadable(walker->functions, NULL), item->address, 0);
}

static enum tw_status take_exception(struct walker *walker, const struct tw_item *item)
{
	struct stack *stack = &walker->stack;
	uint64_t return_address = NO_RETURN_ADDRESS;

	if (item->exception.has_return_address) {
		TRY(arrive_at_exception(walker, item));
		return_address = item->address;
	} else if (walker->departure == BY_EXCEPTION) {
		return_address = walker->next_address;
	} else if (walker->departure == BY_EXCEPTION_RETURN && stack->exceptions) {
		/* An M-profile core chains from one handler to the next. */
		size_t frame = stack_find_exception(stack) - 1;

		return_address = stack->frames.items[frame].return_address;
		TRY(stack_unwind(stack, frame));
	}
	walker->exception = (struct call){
		.function = function_of_exception(walker->functions, item->exception.type,
						  item->unit->m_profile),
		.start = stack_now(stack),
	};
	depart(walker, BY_EXCEPTION, return_address);
	return TW_OK;
}

static enum tw_status take_other(struct walker *walker, const struct tw_item *item)
{
	if (item->kind == TW_ITEM_ERROR && is_about_code(item->error.reason)) {
		if (item->error.reason == TW_LOSS_IMPOSSIBLE_ATOM)
			return TW_OK;
		TRY(arrive(walker, function_of_unreadable(walker->functions, item->error.binary),
			   item->address, 0));
		depart(walker, BY_UNKNOWN_WAY, NO_RETURN_ADDRESS);
	} else if (item->kind == TW_ITEM_ERROR || item->event == TW_EVENT_OVERFLOW ||
		   item->event == TW_EVENT_UNKNOWN_PATH) {
		depart(walker, BY_UNKNOWN_WAY, NO_RETURN_ADDRESS);
	} else if (item->event == TW_EVENT_EXCEPTION) {
		return take_exception(walker, item);
	} else if (item->event == TW_EVENT_EXCEPTION_RETURN && walker->departure != BY_EXCEPTION) {
		walker->departure = BY_EXCEPTION_RETURN;
	} else if (item->event == TW_EVENT_TRACE_ON || item->event == TW_EVENT_CPU_CHANGE ||
		   (item->event == TW_EVENT_SYNC && item->run != walker->run)) {
		walker->paused = true;
	}
	walker->run = item->run;
	return TW_OK;
}

static enum tw_status walk(struct walker *walker, struct tw_history *history,
			   const struct passage *passage)
{
	struct stack *stack = &walker->stack;
	const struct item_span *span = &history->span;

	for (uint64_t id = 0, end; id < passage->to; id = end) {
		TRY(history_find(history, id));

		bool is_range =
			span->entry->element.kind == TW_ELEMENT_RANGE && !span->is_cpu_change;

		end = MIN(span->id + span->size, passage->to);
		stack->now.id = id;
		if (!is_range)
			TRY(history_describe(history, id));
		TRY(is_range ? take_range(walker, history, id, &end)
			     : take_other(walker, &history->item));
		if (walker->landings->open.count)
			landings_note_depth(walker->landings, stack->frames.count);
		if (end <= passage->from)
			continue;
		if (!stack->in_passage) {
			stack->now.id = passage->from;
			TRY(stack_begin_passage(stack));
			walker->exception.start = stack->start;
		}
		stack->now.instructions += is_range ? end - stack->now.id : 0;
	}
	stack->now.id = passage->to - 1;
	if (walker->departure == BY_EXCEPTION && !walker->paused)
		TRY(enter_exception(walker));
	return stack_end_passage(stack);
}

/* It works on a copy of a walker that is at the start. */
static enum tw_status make_pass(struct walker walker, struct tw_history *history,
				const struct passage *passage)
{
	enum tw_status status = walk(&walker, history, passage);

	stack_free(&walker.stack);
	return status;
}

/* The returns that tell where a jump in the passage landed may come after it. */
static enum tw_status look_ahead(struct walker walker, struct tw_history *history)
{
	uint64_t items = tw_history_stats(history)->items;
	struct elders elders = { 0 };
	enum tw_status status;

	landings_free(walker.landings);
	walker.stack.elders = &elders;
	status = make_pass(walker, history, &(struct passage){ .from = items, .to = items });
	ARRAY_FREE(&elders.all);
	return status;
}

static enum tw_status make_passes(struct walker walker, struct tw_history *history,
				  const struct passage *passage)
{
	const struct call_visitor *visitor = walker.stack.visitor;

	walker.stack.is_survey = walker.learns_landings = true;
	TRY(make_pass(walker, history, passage));
	if (walker.landings->open.count && passage->to < tw_history_stats(history)->items)
		TRY(look_ahead(walker, history));
	walker.landings->open.count = 0;
	walker.learns_landings = false;
	if (walker.landings->excess.entries.count) {
		walker.stack.elders->all.count = 0;
		if (visitor->restart_survey)
			visitor->restart_survey(walker.stack.context);
		TRY(make_pass(walker, history, passage));
	}
	walker.stack.is_survey = false;
	return make_pass(walker, history, passage);
}

enum tw_status walk_calls(struct tw_history *history, const struct passage *passage,
			  struct functions *functions, const struct call_visitor *visitor,
			  void *context)
{
	struct landing_pads pads = { 0 };
	struct landings landings = { 0 };
	struct elders elders = { 0 };
	struct walker walker = { .stack = { .history = history,
					    .visitor = visitor,
					    .context = context,
					    .depth_limit = passage->depth,
					    .elders = &elders },
				 .functions = functions,
				 .pads = &pads,
				 .landings = &landings,
				 .departure = BY_UNKNOWN_WAY };
	enum tw_status status =
		passage->from < passage->to ? make_passes(walker, history, passage) : TW_OK;

	landing_pads_free(&pads);
	landings_free(&landings);
	ARRAY_FREE(&elders.all);
	return status;
}
