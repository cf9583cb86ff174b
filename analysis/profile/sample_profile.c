#include "analysis/profile/sample_profile.h"

struct sample_function *sample_function_new(struct sample_profile *profile, const char *name,
					    struct sample_function *caller)
{
	struct sample_function *function = malloc(sizeof(*function));

	if (!function || !ARRAY_PUSH(&profile->functions, function)) {
		free(function);
		return NULL;
	}
	*function = (struct sample_function){ .name = name, .caller = caller };
	return caller || ARRAY_PUSH(&profile->roots, function) ? function : NULL;
}

static int compare_target_names(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static int compare_targets(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static int compare_sites(const void *left, const void *right)
{
	const struct sample_site *a = left, *b = right;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset)
				      : COMPARE(a->discriminator, b->discriminator);
}

static int compare_inlined(const void *left, const void *right)
{
	const struct sample_function *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name);
}

static int compare_roots(const void *left, const void *right)
{
	const struct sample_function *const *a = left, *const *b = right;

	return (*a)->total != (*b)->total ? COMPARE((*b)->total, (*a)->total)
					  : compare_inlined(a, b);
}

static void sum_targets(struct sample_site *site)
{
	struct call_target *kept = site->targets.items;
	uint64_t calls = 0;
	size_t count = 0;

	ARRAY_SORT(&site->targets, compare_target_names);
	ARRAY_FOR(target, &site->targets) {
		calls = add_saturating(calls, target->count);
		if (count && kept[count - 1].name == target->name)
			kept[count - 1].count =
				add_saturating(kept[count - 1].count, target->count);
		else
			kept[count++] = *target;
	}
	site->targets.count = count;
	site->count = MAX(site->count, calls);
	ARRAY_SORT(&site->targets, compare_targets);
}

void sample_profile_finish(struct sample_profile *profile)
{
	/* Each was made after its caller. */
	for (size_t i = profile->functions.count; i--;) {
		struct sample_function *function = profile->functions.items[i];
		struct sample_function *caller = function->caller;

		if (caller)
			caller->total = add_saturating(caller->total, function->total);
		ARRAY_SORT(&function->sites, compare_sites);
		ARRAY_FOR(site, &function->sites) {
			sum_targets(site);
			ARRAY_SORT(&site->inlined, compare_inlined);
		}
	}
	ARRAY_SORT(&profile->roots, compare_roots);
}

void sample_profile_free(struct sample_profile *profile)
{
	ARRAY_FOR(function, &profile->functions) {
		ARRAY_FOR(site, &(*function)->sites) {
			ARRAY_FREE(&site->targets);
			ARRAY_FREE(&site->inlined);
		}
		ARRAY_FREE(&(*function)->sites);
		free(*function);
	}
	ARRAY_FREE(&profile->functions);
	ARRAY_FREE(&profile->roots);
	string_set_free(&profile->names);
}
