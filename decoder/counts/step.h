/*
 * A step is the counting path's unit of trace: up to seven atom packets, and the address packet
 * after them if there is one. Programs repeat their steps, so each is counted whenever it occurs
 * but followed through the code only twice: to see that it can be, and to hand out its count.
 */
#ifndef DECODER_COUNTS_STEP_H
#define DECODER_COUNTS_STEP_H

#include "decoder/counts/tally.h"
#include "decoder/etm/return_stack.h"
#include "disasm/blocks.h"

/* Of a step's mode. */
#define STEP_AFTER_BRANCH      BIT(0) /* the block at start has run, and its target is due */
#define STEP_ENDS_AFTER_BRANCH BIT(1) /* likewise for the block at the end of an open step */
#define STEP_OPEN	       BIT(2) /* no address follows its atoms */
#define STEP_RETURN_STACK      BIT(3)
#define STEP_M_PROFILE	       BIT(4)
#define STEP_SCOPE	       GENMASK(31, 5)

struct step {
	uint64_t start; /* a position */
	uint64_t atoms; /* the packets as they lie in the trace; zeros beyond them */
	uint64_t end;	/* the address; for an open step, the position that it leads to */
	uint32_t mode;	/* never 0 */
	uint32_t count; /* signed, and it wraps */
};

enum {
	MAX_STEP_POPS = 3,
	MAX_STEP_PUSHES = 4,
};

/* What a step does to the return stack, leaving out the calls that return within it. */
struct stack_effect {
	uint64_t popped[MAX_STEP_POPS];	  /* which the step's path depends on; the top first */
	uint64_t pushed[MAX_STEP_PUSHES]; /* in their order */
	uint8_t pops;
	uint8_t pushes;
	uint8_t max_depth; /* afterwards: the calls in between can push old entries out */
	bool fits;	   /* false if the step does more than this can hold */
};

/*
 * Follows a step, and sets the end of an open one. False if it meets anything but plain branches
 * through readable code: the general path must then take it. Under STEP_RETURN_STACK it also works
 * the stack and sets the effect.
 */
bool step_try(struct blocks *blocks, struct step *step, struct return_stack *stack,
	      struct stack_effect *effect);

/* The position that a step begins or ends at. An M-profile core runs nothing but T32. */
static inline uint64_t step_position(uint32_t mode, uint64_t address)
{
	return mode & STEP_M_PROFILE ? address | POSITION_THUMB : address;
}

struct outcomes {
	uint64_t counts[2]; /* of N and E */
};

/* The counts of steps, handed out to their blocks. All zeros is none. */
struct block_counts {
	ARRAY(struct outcomes) outcomes; /* by block */
	struct table jumps; /* a block, and the section and offset that it left for, to a count */
};

/* Counts a step that step_try() has passed, from a stack with the same top. False: out of memory.
 */
MUST_CHECK bool step_count(struct blocks *blocks, const struct step *step,
			   struct return_stack *stack, uint64_t count, struct block_counts *counts);

/* Moves the counts into a tally. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status block_counts_move(struct block_counts *counts,
					    const struct blocks *blocks, struct tally *tally);
void block_counts_free(struct block_counts *counts);

#endif
