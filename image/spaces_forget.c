/*
 * Forgets the mappings and threads that nothing can see any more. The others are added again in
 * their order, which gives the same memory at each time that is kept: what showed at an address is
 * among them.
 */
#include "image/spaces_state.h"

/* A flag for each, by number. */
struct visible {
	bool *mappings;
	bool *nodes;
	bool *threads;
	bool *processes; /* that have code, or a thread besides their first */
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
	ARRAY_FOR(users, &spaces->tid_users) {
		uint32_t number = users->items[place_at(users, time, &(uint64_t){ 0 })].value;
		const struct thread_record *record = &spaces->threads.items[number];

		visible->threads[number] = true;
		visible->processes[record->process] |= record->thread.tid != record->thread.pid;
	}
}

/* A process begins with its first thread, which is all that an empty one has. */
static bool is_needed(const struct spaces *fresh, const struct thread_record *record,
		      bool is_visible, const struct visible *visible)
{
	if (record->thread.tid != record->thread.pid)
		return is_visible;
	return visible->processes[record->process] ||
	       (is_visible && users_of_tid(fresh, record->thread.tid));
}

static enum tw_status add_again(struct spaces *fresh, const struct spaces *spaces,
				const struct visible *visible)
{
	const struct mapping_record *mappings = spaces->mappings.items;

	fresh->keeps_versions = spaces->keeps_versions;
	for (size_t i = 0; i < spaces->mappings.count; i++)
		if (visible->mappings[i + 1] && mappings[i].mapping.binary)
			visible->processes[find_process(spaces, mappings[i].pid)] = true;
	for (size_t i = 0; i < spaces->threads.count; i++) {
		const struct thread_record *record = &spaces->threads.items[i];

		if (is_needed(fresh, record, visible->threads[i], visible))
			TRY(spaces_add_thread(fresh, record->thread.pid, record->thread.tid,
					      record->time, record->name));
	}
	for (size_t i = 0; i < spaces->mappings.count; i++)
		if (visible->mappings[i + 1])
			TRY(spaces_map(fresh, mappings[i].pid, mappings[i].time,
				       &mappings[i].mapping));
	return TW_OK;
}

static enum tw_status keep_only(struct spaces *spaces, const struct visible *visible)
{
	struct spaces *fresh = spaces_new();
	enum tw_status status = fresh ? add_again(fresh, spaces, visible) : TW_ENOMEM;

	if (status == TW_OK) {
		const struct spaces old = *spaces;

		*spaces = *fresh;
		*fresh = old;
	}
	spaces_free(fresh);
	return status;
}

enum tw_status spaces_forget(struct spaces *spaces, const uint64_t *times, size_t count)
{
	if (spaces->has_lineage)
		return TW_OK;

	const size_t nodes = 1 + spaces->mappings.count,
		     threads = nodes + spaces->pieces.nodes.count,
		     processes = threads + spaces->threads.count;
	bool *flags = calloc(processes + spaces->processes.count, sizeof(bool));

	if (!flags)
		return TW_ENOMEM;

	const struct visible visible = { flags, flags + nodes, flags + threads, flags + processes };

	for (size_t i = 0; i < count; i++)
		mark_time(spaces, times[i], &visible);
	mark_time(spaces, UINT64_MAX, &visible);

	enum tw_status status = keep_only(spaces, &visible);

	free(flags);
	return status;
}
