/*
 * Jumps, as by longjmp(), into a function that is on the stack several times, where nothing so far
 * tells which call they land in. One pass takes the innermost that fits. If that was wrong, a later
 * return passes over the frames that were left too many, and the next pass leaves those at the
 * jump.
 */
#ifndef ANALYSIS_CALLS_AMBIGUOUS_JUMPS_H
#define ANALYSIS_CALLS_AMBIGUOUS_JUMPS_H

#include "base/status.h"
#include "base/table.h"

/* Depths are numbers of frames. */
struct ambiguous_jump {
	uint64_t id;	  /* of the item */
	size_t depth;	  /* the least since then */
	size_t outermost; /* below this depth, no return tells of it */
};

/* All zeros is an empty one. */
struct ambiguous_jumps {
	ARRAY(struct ambiguous_jump) open; /* the latest last */
	struct table excess;		   /* an ID to how many more frames that jump left */
};

/* These two return TW_OK or TW_ENOMEM. */

MUST_CHECK enum tw_status ambiguous_jumps_open(struct ambiguous_jumps *jumps,
					       struct ambiguous_jump jump);

/* A return at this depth has passed over so many frames. */
MUST_CHECK enum tw_status ambiguous_jumps_note_return(struct ambiguous_jumps *jumps, size_t depth,
						      size_t passed);

/* Call it whenever the stack may have shrunk. */
void ambiguous_jumps_note_depth(struct ambiguous_jumps *jumps, size_t depth);

size_t ambiguous_jumps_excess(const struct ambiguous_jumps *jumps, uint64_t id);

void ambiguous_jumps_free(struct ambiguous_jumps *jumps);

#endif
