#include "analysis/calls/landings.h"

enum tw_status landings_open(struct landings *landings, struct landing landing)
{
	/* It has left the frames whose returns would have told of these. */
	while (landings->open.count && ARRAY_LAST(&landings->open)->depth >= landing.depth)
		landings->open.count--;
	/* From there down, returns tell of the one before it. */
	if (landings->open.count)
		landing.outermost = MAX(landing.outermost, ARRAY_LAST(&landings->open)->depth + 1);
	return ARRAY_PUSH(&landings->open, landing) ? TW_OK : TW_ENOMEM;
}

enum tw_status landings_note_return(struct landings *landings, size_t depth, size_t passed)
{
	if (!passed || !landings->open.count || ARRAY_LAST(&landings->open)->depth != depth)
		return TW_OK;

	uint64_t *excess = table_put(&landings->excess, ARRAY_LAST(&landings->open)->id, 0);

	if (excess)
		*excess += passed;
	return excess ? TW_OK : TW_ENOMEM;
}

void landings_note_depth(struct landings *landings, size_t depth)
{
	while (landings->open.count && depth < ARRAY_LAST(&landings->open)->outermost)
		landings->open.count--;
	if (landings->open.count && depth < ARRAY_LAST(&landings->open)->depth)
		ARRAY_LAST(&landings->open)->depth = depth;
}

size_t landings_excess(const struct landings *landings, uint64_t id)
{
	const uint64_t *excess = table_find(&landings->excess, id, 0);

	return excess ? (size_t)*excess : 0;
}

void landings_free(struct landings *landings)
{
	ARRAY_FREE(&landings->open);
	table_free(&landings->excess);
}
