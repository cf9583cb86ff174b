/*
 * A step is the counting path's unit of trace: up to seven atom packets, and the address packet
 * after them if there is one. Programs repeat their steps, so each is followed through the code
 * once, and from then on only counted.
 */
#ifndef DECODER_COUNTS_STEP_H
#define DECODER_COUNTS_STEP_H

#include "decoder/counts/block_counts.h"
#include "decoder/counts/stack_effect.h"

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

/* Seven packets of 24 atoms, each atom with a jump, after a jump that was due. */
enum {
	MAX_PATH_LENGTH = 7 * 24 * (1 + PATH_JUMP_LENGTH) + PATH_JUMP_LENGTH
};

struct path {
	uint32_t *words; /* with room for MAX_PATH_LENGTH */
	uint32_t length;
};

/*
 * Follows a step, writes its path, and sets the end of an open one. False if it meets anything
 * but plain branches through readable code: the general path must then take it. Under
 * STEP_RETURN_STACK it also works the stack and sets the effect.
 */
bool step_follow(struct blocks *blocks, struct step *step, struct return_stack *stack,
		 struct stack_effect *effect, struct path *path);

/* The position that a step begins or ends at. An M-profile core runs nothing but T32. */
static inline uint64_t step_position(uint32_t mode, uint64_t address)
{
	return mode & STEP_M_PROFILE ? address | POSITION_THUMB : address;
}

#endif
