/*
 * Forgets the mappings that nothing can see any more. The others are laid again in their order,
 * which gives the same memory at each time that is kept: what showed at an address is among them.
 */
#include "image/spaces_state.h"

/* A flag for each, by number. */
struct visible {
	bool *mappings;
	bool *nodes;
};

/* NOLINTNEXTLINE(misc-no-recursion): pieces_put() bounds the depth. */
static void mark_tree(const struct pieces *pieces, uint32_t node, const struct visible *visible)
{
	for (; node && !visible->nodes[node]; node = pieces->nodes.items[node].child[1]) {
		visible->nodes[node] = visible->mappings[pieces->nodes.items[node].mapping] = true;
		mark_tree(pieces, pieces->nodes.items[node].child[0], visible);
	}
}

static void mark_time(const struct spaces *spaces, uint64_t time, const struct visible *visible)
{
	ARRAY_FOR(process, &spaces->processes) {
		uint32_t place = place_at(&process->versions, time, &(uint64_t){ 0 });
		const struct version *version =
			&spaces->versions.items[process->versions.items[place].value];

		for (size_t i = 0; i < MEMORY_SPACE_COUNT; i++)
			mark_tree(&spaces->pieces, version->roots[i], visible);
	}
}

/* fresh shares all with spaces but its mappings. */
static enum tw_status lay_again(struct spaces *fresh, const struct spaces *spaces,
				const bool *is_visible)
{
	if (!ARRAY_RESERVE(&fresh->processes, spaces->processes.count))
		return TW_ENOMEM;
	ARRAY_FOR(process, &spaces->processes) {
		struct process *copy = &fresh->processes.items[fresh->processes.count++];

		*copy = (struct process){ .floors = process->floors };
		if (!spaces_add_version(fresh, copy, 0, (struct version){ 0 }))
			return TW_ENOMEM;
	}
	ARRAY_FOR(record, &spaces->mappings)
		if (*++is_visible)
			TRY(spaces_map(fresh, record->pid, record->time, &record->mapping));
	return TW_OK;
}

static enum tw_status keep_only(struct spaces *spaces, const bool *is_visible)
{
	struct spaces fresh = *spaces;

	memset(&fresh.mappings, 0, sizeof(fresh.mappings));
	memset(&fresh.processes, 0, sizeof(fresh.processes));
	memset(&fresh.versions, 0, sizeof(fresh.versions));
	fresh.pieces = (struct pieces){ 0 };

	enum tw_status status = lay_again(&fresh, spaces, is_visible);

	spaces_free_mappings(status == TW_OK ? spaces : &fresh);
	if (status == TW_OK)
		*spaces = fresh;
	return status;
}

enum tw_status spaces_forget(struct spaces *spaces, const uint64_t *times, size_t count)
{
	bool *flags = calloc(1 + spaces->mappings.count + spaces->pieces.nodes.count, sizeof(bool));

	if (!flags)
		return TW_ENOMEM;

	const struct visible visible = { flags, flags + 1 + spaces->mappings.count };

	for (size_t i = 0; i < count; i++)
		mark_time(spaces, times[i], &visible);
	mark_time(spaces, UINT64_MAX, &visible);

	enum tw_status status = keep_only(spaces, visible.mappings);

	free(flags);
	return status;
}
