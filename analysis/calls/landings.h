/*
 * Jumps into a function that is on the stack several times, where nothing so far tells which call
 * they land in. One pass takes the innermost that fits. If that was wrong, a later return passes
 * over the frames that were left too many, and the next pass leaves those at the landing.
 */
#ifndef ANALYSIS_CALLS_LANDINGS_H
#define ANALYSIS_CALLS_LANDINGS_H

#include "base/status.h"
#include "base/table.h"

/* Depths are numbers of frames. */
struct landing {
	uint64_t id;	  /* of the item */
	size_t depth;	  /* the least since then */
	size_t outermost; /* below this depth, no return tells of it */
};

/* All zeros is an empty one. */
struct landings {
	ARRAY(struct landing) open; /* the latest last */
	struct table excess;	    /* an ID to how many more frames that landing left */
};

/* These two return TW_OK or TW_ENOMEM. */

MUST_CHECK enum tw_status landings_open(struct landings *landings, struct landing landing);

/* A return at this depth has passed over so many frames. */
MUST_CHECK enum tw_status landings_note_return(struct landings *landings, size_t depth,
					       size_t passed);

/* Call it whenever the stack may have shrunk. */
void landings_note_depth(struct landings *landings, size_t depth);

size_t landings_excess(const struct landings *landings, uint64_t id);

void landings_free(struct landings *landings);

#endif
