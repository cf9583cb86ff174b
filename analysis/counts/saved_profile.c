#include "analysis/counts/saved_profile.h"

static void free_profile(struct saved_input *saved)
{
	struct saved_profile *profile = (struct saved_profile *)saved;

	count_table_free(&profile->table);
	ARRAY_FOR(binary, &profile->binaries)
		binary_release(*binary);
	ARRAY_FREE(&profile->binaries);
	free(profile);
}

/* Merging uses a table up, and the capture stays as it is. */
static enum tw_status copy_counts(const struct saved_input *saved, enum tw_walker walker,
				  struct count_table *table, struct tw_losses *losses)
{
	(void)walker, (void)losses;
	ARRAY_FOR(part, &((const struct saved_profile *)saved)->table.binaries) {
		struct count_part *copy = count_table_part(table, part->binary);

		if (!copy)
			return TW_ENOMEM;
		TRY(count_part_append(copy, part));
	}
	return TW_OK;
}

struct saved_profile *saved_profile_new(struct tw_capture *capture)
{
	struct saved_profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return NULL;
	profile->base = (struct saved_input){ "a profile", false, copy_counts, free_profile };
	capture->saved = &profile->base;
	return profile;
}
