/* The call stack of one pass, which tells the visitor of what happens inside the passage. */
#ifndef ANALYSIS_CALLS_STACK_H
#define ANALYSIS_CALLS_STACK_H

#include "analysis/calls/calls.h"

/* No instruction lies here. */
#define NO_RETURN_ADDRESS UINT64_MAX

struct stack_frame {
	struct call call;
	uint64_t return_address;
};

/* A frame has made a call that returns to an address, as setjmp() does again after longjmp(). */
struct past_call {
	uint64_t return_address;
	size_t frame;	/* 1 + its index */
	size_t earlier; /* 1 + the index of an outer frame's, with the same address; or 0 */
};

/* Functions that were on the stack before the trace began, the innermost first. */
struct elders {
	ARRAY(struct function *) all;
};

struct stack {
	const struct tw_history *history;
	const struct call_visitor *visitor;
	void *context;
	uint64_t depth_limit;
	bool is_survey;
	struct elders *elders; /* the survey finds them */
	size_t elders_met;
	ARRAY(struct stack_frame) frames;
	/* How many frames have each return address, so that no search for one is in vain. */
	struct table returns;
	size_t exceptions;		    /* likewise */
	ARRAY(struct past_call) past_calls; /* by frame; those of frames that have left go late */
	struct table past_index; /* a return address to 1 + the index of the innermost frame's */
	uint64_t serial;
	bool in_passage;
	struct instant start; /* of the passage */
	struct instant now;   /* its ID lies in the history's span; its time is set when needed */
};

static inline struct stack_frame *stack_top(const struct stack *stack)
{
	return ARRAY_LAST(&stack->frames);
}

struct instant stack_now(const struct stack *stack);

/* Each returns TW_OK, TW_ENOMEM or a visitor's status. A NULL function is a lack of memory. */

MUST_CHECK enum tw_status stack_push(struct stack *stack, struct call call,
				     uint64_t return_address);

/* Leaves calls until this many are left. */
MUST_CHECK enum tw_status stack_unwind(struct stack *stack, size_t count);

/* The only frame has returned to a function that the trace has not shown so far. */
MUST_CHECK enum tw_status stack_meet_elder(struct stack *stack, struct function *function);

/* The passage begins, or ends, now. */
MUST_CHECK enum tw_status stack_begin_passage(struct stack *stack);
MUST_CHECK enum tw_status stack_end_passage(struct stack *stack);

/* Each gives 1 + the index of the innermost frame that matches, or 0. */
size_t stack_find_return(const struct stack *stack, uint64_t address);
size_t stack_find_exception(const struct stack *stack);
/* Passes over the top frame. */
size_t stack_find_function(const struct stack *stack, const struct function *function);

/* The innermost frame below the top that has ever made a call to return there, or NULL. */
const struct past_call *stack_find_past_call(struct stack *stack, uint64_t return_address);

void stack_free(struct stack *stack);

#endif
