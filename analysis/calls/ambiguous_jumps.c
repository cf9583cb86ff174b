#include "analysis/calls/ambiguous_jumps.h"

enum tw_status ambiguous_jumps_open(struct ambiguous_jumps *jumps, struct ambiguous_jump jump)
{
	/* It has left the frames whose returns would have told of these. */
	while (jumps->open.count && ARRAY_LAST(&jumps->open)->depth >= jump.depth)
		jumps->open.count--;
	/* From there down, returns tell of the one before it. */
	if (jumps->open.count)
		jump.outermost = MAX(jump.outermost, ARRAY_LAST(&jumps->open)->depth + 1);
	return ARRAY_PUSH(&jumps->open, jump) ? TW_OK : TW_ENOMEM;
}

enum tw_status ambiguous_jumps_note_return(struct ambiguous_jumps *jumps, size_t depth,
					   size_t passed)
{
	if (!passed || !jumps->open.count || ARRAY_LAST(&jumps->open)->depth != depth)
		return TW_OK;
	return table_add(&jumps->excess, ARRAY_LAST(&jumps->open)->id, 0, passed) ? TW_OK
										  : TW_ENOMEM;
}

void ambiguous_jumps_note_depth(struct ambiguous_jumps *jumps, size_t depth)
{
	while (jumps->open.count && depth < ARRAY_LAST(&jumps->open)->outermost)
		jumps->open.count--;
	if (jumps->open.count && depth < ARRAY_LAST(&jumps->open)->depth)
		ARRAY_LAST(&jumps->open)->depth = depth;
}

size_t ambiguous_jumps_excess(const struct ambiguous_jumps *jumps, uint64_t id)
{
	const uint64_t *excess = table_find(&jumps->excess, id, 0);

	return excess ? (size_t)*excess : 0;
}

void ambiguous_jumps_free(struct ambiguous_jumps *jumps)
{
	ARRAY_FREE(&jumps->open);
	table_free(&jumps->excess);
}
