/* The call stack of one pass, which tells the visitor of what happens inside the interval. */
#ifndef ANALYSIS_CALLS_STACK_H
#define ANALYSIS_CALLS_STACK_H

#include "analysis/calls/calls.h"

/* No instruction lies here. */
#define NO_RETURN_ADDRESS UINT64_MAX

struct stack_frame {
	struct call call;
	uint64_t return_address;
};

/* An inlined function that a frame is in. It plays no part in matching calls and returns. */
struct inlined_frame {
	struct call call;
	const struct function_instance *instance;
	size_t frame; /* 1 + its index */
};

/* A frame has made a call that returns to an address, as setjmp() does again after longjmp(). */
struct past_call {
	uint64_t return_address;
	size_t frame;	/* 1 + its index */
	size_t earlier; /* 1 + the index of an outer frame's, with the same address; or 0 */
};

/* Functions that were on the stack before the trace began, the innermost first. */
struct earlier_callers {
	ARRAY(struct function *) all;
};

struct call_stack {
	const struct tw_history *history;
	const struct call_visitor *visitor;
	void *context;
	uint64_t depth_limit;
	bool is_preview;
	struct earlier_callers *callers; /* the preview finds them */
	size_t callers_seen;
	ARRAY(struct stack_frame) frames;
	ARRAY(struct inlined_frame) inlined; /* the outermost first */
	/* How many frames have each return address, so that no search for one is in vain. */
	struct table returns;
	size_t exceptions;		    /* likewise */
	ARRAY(struct past_call) past_calls; /* by frame; those of frames that have left go late */
	struct table past_index; /* a return address to 1 + the index of the innermost frame's */
	uint64_t serial;
	bool in_interval;
	struct history_position start; /* of the interval */
	struct history_position now;   /* in the history's span; its time is set when needed */
};

static inline struct stack_frame *stack_top(const struct call_stack *stack)
{
	return ARRAY_LAST(&stack->frames);
}

struct history_position stack_now(const struct call_stack *stack);

/* Each returns TW_OK, TW_ENOMEM or a visitor's status. A NULL function is a lack of memory. */

MUST_CHECK enum tw_status stack_push(struct call_stack *stack, struct call call,
				     uint64_t return_address);

/* Leaves calls until this many are left. */
MUST_CHECK enum tw_status stack_unwind(struct call_stack *stack, size_t count);

/* Leaves and enters inlined functions, so that the top frame is in this instance, or in none. */
MUST_CHECK enum tw_status stack_move_to_instance(struct call_stack *stack,
						 struct functions *functions,
						 const struct tw_binary *binary,
						 const struct function_instance *instance);

/* The only frame has returned to a function that the trace has not shown so far. */
MUST_CHECK enum tw_status stack_return_to_earlier_caller(struct call_stack *stack,
							 struct function *function);

/* The interval begins, or ends, now. */
MUST_CHECK enum tw_status stack_begin_interval(struct call_stack *stack);
MUST_CHECK enum tw_status stack_end_interval(struct call_stack *stack);

/* Each gives 1 + the index of the innermost frame that matches, or 0. */
size_t stack_find_return(const struct call_stack *stack, uint64_t address);
size_t stack_find_exception(const struct call_stack *stack);
/* Passes over the top frame. */
size_t stack_find_function(const struct call_stack *stack, const struct function *function);

/* The innermost frame below the top that has ever made a call to return there, or NULL. */
const struct past_call *stack_find_past_call(struct call_stack *stack, uint64_t return_address);

void stack_free(struct call_stack *stack);

#endif
