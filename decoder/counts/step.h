/*
 * A step is the counting path's unit of trace: up to seven atom packets, and the address packet
 * after them if there is one. Programs repeat their steps, so each is followed through the code
 * once, and from then on only counted.
 */
#ifndef DECODER_COUNTS_STEP_H
#define DECODER_COUNTS_STEP_H

#include "decoder/counts/block_counts.h"
#include "decoder/counts/stack_effect.h"

/* Of a step's atoms. */
#define STEP_PACKETS	       GENMASK(55, 0) /* as they lie in the trace; zeros beyond them */
#define STEP_AFTER_BRANCH      BIT(56) /* the block at start has run, and its target is due */
#define STEP_ENDS_AFTER_BRANCH BIT(57) /* likewise for the block at the end of an open step */
#define STEP_OPEN	       BIT(58) /* no address follows the packets */

/* Of a step's mode. */
#define STEP_RETURN_STACK  BIT(0)
#define STEP_M_PROFILE	   BIT(1)
#define STEP_AARCH64	   BIT(2) /* as the parser has it */
#define STEP_CYCLES_COMMIT BIT(3) /* cycle counts hold a commit */
#define STEP_SCOPE	   GENMASK(31, 4)

struct step {
	uint64_t start; /* a position */
	uint64_t atoms;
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
