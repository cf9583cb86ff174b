#include "analysis/branch_lists/saved_lists.h"

struct saved_lists {
	struct saved_input base;
	struct tw_branch_lists *lists;
};

static void free_lists(struct saved_input *saved)
{
	tw_branch_lists_free(((struct saved_lists *)saved)->lists);
	free(saved);
}

static enum tw_status count_lists(const struct saved_input *saved, enum tw_walker walker,
				  struct count_table *table, struct tw_losses *losses)
{
	return lists_count(((const struct saved_lists *)saved)->lists, walker, table, losses);
}

struct tw_branch_lists *saved_lists_new(struct tw_capture *capture)
{
	struct saved_lists *saved = calloc(1, sizeof(*saved));

	if (!saved)
		return NULL;
	saved->base = (struct saved_input){ "branch lists", false, count_lists, free_lists };
	capture->saved = &saved->base;
	return tw_branch_lists_new(&saved->lists) == TW_OK ? saved->lists : NULL;
}

const struct tw_branch_lists *saved_lists_of(const struct tw_capture *capture)
{
	if (!capture->saved || capture->saved->count != count_lists)
		return NULL;
	return ((const struct saved_lists *)capture->saved)->lists;
}
