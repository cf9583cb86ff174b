/* Adds what happened to the address spaces. spaces_lookup.c answers the questions. */
#include "image/spaces_state.h"

enum {
	/* Of each of mappings, threads and processes. Days of a busy JIT stay below it. */
	MAX_RECORDS = 1 << 24,
	/* A mapping that overlaps more pieces than this is taken to differ from one of them. */
	MAX_COMPARED_PIECES = 16,
};

/* A time that runs backward is taken as the last one. */
static bool timeline_add(struct timeline *timeline, uint64_t time, size_t value)
{
	if (timeline->count)
		time = MAX(time, ARRAY_LAST(timeline)->time);
	return ARRAY_PUSH(timeline,
			  (struct timeline_entry){ .time = time, .value = (uint32_t)value });
}

/* Starts a version of a process as a copy of another, which stays as it is. */
static bool add_version(struct spaces *spaces, struct process *process, uint64_t time,
			struct version version)
{
	pieces_keep(&spaces->pieces);
	return ARRAY_PUSH(&spaces->versions, version) &&
	       timeline_add(&process->versions, time, spaces->versions.count - 1);
}

static void process_free(struct process *process)
{
	ARRAY_FREE(&process->versions);
	ARRAY_FREE(&process->floors);
}

/* parent may be NULL. */
static enum tw_status add_process(struct spaces *spaces, const struct process *parent)
{
	struct version version = parent ? *latest_version(spaces, parent) : (struct version){ 0 };
	struct process process = { 0 };

	if (spaces->processes.count == MAX_RECORDS)
		return TW_ELIMIT;
	if (add_version(spaces, &process, 0, version) &&
	    timeline_add(&process.floors, 0, parent ? ARRAY_LAST(&parent->floors)->value : 0) &&
	    ARRAY_PUSH(&spaces->processes, process))
		return TW_OK;
	process_free(&process);
	return TW_ENOMEM;
}

struct spaces *spaces_new(void)
{
	struct spaces *spaces = calloc(1, sizeof(*spaces));

	if (spaces && add_process(spaces, NULL) != TW_OK) {
		spaces_free(spaces);
		return NULL;
	}
	return spaces;
}

void spaces_free(struct spaces *spaces)
{
	if (!spaces)
		return;
	ARRAY_FOR(record, &spaces->mappings)
		binary_release(record->mapping.binary);
	ARRAY_FOR(process, &spaces->processes)
		process_free(process);
	ARRAY_FOR(record, &spaces->threads)
		free(record->name);
	ARRAY_FOR(users, &spaces->tid_users)
		ARRAY_FREE(users);
	ARRAY_FREE(&spaces->mappings);
	ARRAY_FREE(&spaces->threads);
	ARRAY_FREE(&spaces->processes);
	ARRAY_FREE(&spaces->versions);
	ARRAY_FREE(&spaces->tid_users);
	table_free(&spaces->pids);
	table_free(&spaces->tids);
	pieces_free(&spaces->pieces);
	free(spaces);
}

void spaces_keep_versions(struct spaces *spaces)
{
	spaces->keeps_versions = true;
}

static struct thread_record *latest_thread(const struct spaces *spaces, int32_t tid)
{
	const struct timeline *users = users_of_tid(spaces, tid);

	return users ? &spaces->threads.items[ARRAY_LAST(users)->value] : NULL;
}

/* Gives a thread ID to a new thread. */
static enum tw_status start_thread(struct spaces *spaces, const struct thread_record *record,
				   uint64_t time)
{
	uint64_t *index = table_put(&spaces->tids, (uint32_t)record->thread.tid, 0);
	struct timeline first = { 0 };

	if (spaces->threads.count == MAX_RECORDS)
		return TW_ELIMIT;
	if (!index || !ARRAY_RESERVE(&spaces->threads, 1) ||
	    !ARRAY_RESERVE(&spaces->tid_users, 1) ||
	    !timeline_add(*index ? &spaces->tid_users.items[*index - 1] : &first, time,
			  spaces->threads.count))
		return TW_ENOMEM;
	if (!*index) {
		spaces->tid_users.items[spaces->tid_users.count++] = first;
		*index = spaces->tid_users.count;
	}
	spaces->threads.items[spaces->threads.count++] = *record;
	ARRAY_LAST(&spaces->threads)->time = time;
	return TW_OK;
}

/* Gives a pid to a new process, and to its first thread. */
static enum tw_status start_process(struct spaces *spaces, int32_t pid, uint64_t time,
				    const struct process *parent)
{
	uint64_t *index = table_put(&spaces->pids, (uint32_t)pid, 0);

	if (!index)
		return TW_ENOMEM;
	TRY(add_process(spaces, parent));
	*index = spaces->processes.count - 1;
	return start_thread(
		spaces,
		&(struct thread_record){ .thread = { pid, pid, "" }, .process = (uint32_t)*index },
		time);
}

static enum tw_status need_process(struct spaces *spaces, int32_t pid, uint64_t time,
				   uint32_t *index)
{
	if (pid != PID_SHARED && !find_process(spaces, pid))
		TRY(start_process(spaces, pid, time, NULL));
	*index = find_process(spaces, pid);
	return TW_OK;
}

static bool replaces_in_tree(const struct spaces *spaces, uint32_t root,
			     const struct mapping *mapping)
{
	uint64_t address = mapping->start;

	for (unsigned i = 0; i < MAX_COMPARED_PIECES; i++) {
		const struct piece *piece = pieces_from(&spaces->pieces, root, address);

		if (!piece || piece->extent.start > mapping->last)
			return false;
		if (!same_content(&spaces->mappings.items[piece->mapping - 1].mapping, mapping))
			return true;
		if (piece->extent.last >= mapping->last)
			return false;
		address = piece->extent.last + 1;
	}
	return true;
}

static bool replaces(const struct spaces *spaces, const struct version *version,
		     const struct mapping *mapping)
{
	for (unsigned left = mapping->memory_spaces; left;
	     left &= ~spaces_sharing_tree(version, left))
		if (replaces_in_tree(spaces, version->roots[FIELD_SHIFT(left)], mapping))
			return true;
	return false;
}

/* Lays the last mapping over the trees of its memory spaces. */
static enum tw_status lay_last_mapping(struct spaces *spaces, struct version *version)
{
	const struct mapping *mapping = &ARRAY_LAST(&spaces->mappings)->mapping;

	for (unsigned left = mapping->memory_spaces; left;) {
		unsigned sharing = spaces_sharing_tree(version, left);
		uint32_t root = version->roots[FIELD_SHIFT(left)];

		/* The other memory spaces may have nodes in common with these. */
		if (sharing != MEMORY_ANY)
			pieces_keep(&spaces->pieces);
		TRY(pieces_put(&spaces->pieces, &root,
			       (struct extent){ mapping->start, mapping->last },
			       (uint32_t)spaces->mappings.count));
		for (left &= ~sharing; sharing; sharing &= sharing - 1)
			version->roots[FIELD_SHIFT(sharing)] = root;
	}
	return TW_OK;
}

/* Starts a version for a mapping that replaces other code, unless one began at this time. */
static bool prepare_version(struct spaces *spaces, struct process *process, uint64_t time,
			    const struct mapping *mapping)
{
	struct timeline_entry *latest = ARRAY_LAST(&process->versions);

	if (!spaces->keeps_versions && !replaces(spaces, latest_version(spaces, process), mapping))
		return true;
	if (time <= latest->time) {
		latest->tid = latest->tid == mapping->tid ? latest->tid : 0;
		return true;
	}
	if (!add_version(spaces, process, time, *latest_version(spaces, process)))
		return false;
	ARRAY_LAST(&process->versions)->tid = mapping->tid;
	return true;
}

/* A change of protection maps the same code again, which is then no newer than it was. */
static uint64_t first_mapped(const struct spaces *spaces, const struct process *process,
			     uint64_t time, const struct mapping *mapping)
{
	uint32_t root = latest_version(spaces, process)->roots[FIELD_SHIFT(mapping->memory_spaces)];
	const struct piece *piece = pieces_from(&spaces->pieces, root, mapping->start);

	if (!piece || piece->extent.start > mapping->last)
		return time;

	const struct mapping_record *old = &spaces->mappings.items[piece->mapping - 1];

	return same_content(&old->mapping, mapping) ? old->since : time;
}

enum tw_status spaces_map(struct spaces *spaces, int32_t pid, uint64_t time,
			  const struct mapping *mapping)
{
	struct mapping_record record = { .mapping = *mapping, .time = time, .pid = pid };
	struct process *process;
	uint32_t index;

	if (mapping->last < mapping->start ||
	    (!mapping->binary && pid != PID_SHARED && !find_process(spaces, pid)))
		return TW_OK;
	if (spaces->mappings.count == MAX_RECORDS)
		return TW_ELIMIT;
	if (!mapping->memory_spaces)
		record.mapping.memory_spaces = MEMORY_ANY;
	TRY(need_process(spaces, pid, time, &index));
	process = &spaces->processes.items[index];
	if (!mapping->binary && !replaces(spaces, latest_version(spaces, process), &record.mapping))
		return TW_OK;
	record.since = first_mapped(spaces, process, time, &record.mapping);
	if (!prepare_version(spaces, process, time, &record.mapping) ||
	    !ARRAY_PUSH(&spaces->mappings, record))
		return TW_ENOMEM;
	if (mapping->binary)
		binary_retain(mapping->binary);
	return lay_last_mapping(spaces, latest_version(spaces, process));
}

enum tw_status spaces_unmap(struct spaces *spaces, int32_t pid, uint64_t time, struct extent extent,
			    uint8_t memory_spaces)
{
	return spaces_map(spaces, pid, time,
			  &(struct mapping){ .start = extent.start,
					     .last = extent.last,
					     .origin = extent.start,
					     .anchor = ANCHOR_ADDRESS,
					     .memory_spaces = memory_spaces });
}

enum tw_status spaces_fork(struct spaces *spaces, int32_t parent_pid, int32_t pid, uint64_t time)
{
	uint32_t parent = find_process(spaces, parent_pid);

	if (pid == parent_pid || pid == PID_SHARED)
		return TW_OK;
	spaces->has_lineage = true;
	return start_process(spaces, pid, time, parent ? &spaces->processes.items[parent] : NULL);
}

enum tw_status spaces_exec(struct spaces *spaces, int32_t pid, uint64_t time)
{
	uint32_t index = find_process(spaces, pid);

	spaces->has_lineage = true;
	/* A process that nothing was told of has nothing to lose. */
	if (!index)
		return need_process(spaces, pid, time, &index);
	return timeline_add(&spaces->processes.items[index].floors, time, spaces->mappings.count)
		       ? TW_OK
		       : TW_ENOMEM;
}

enum tw_status spaces_add_thread(struct spaces *spaces, int32_t pid, int32_t tid, uint64_t time,
				 const char *name)
{
	struct thread_record fresh = { .thread = { pid, tid, "" } };
	struct thread_record *record;
	char *copy;

	if (tid == TID_UNKNOWN)
		return TW_OK;
	TRY(need_process(spaces, pid, time, &fresh.process));
	record = latest_thread(spaces, tid);
	if (!record || record->process != fresh.process) {
		TRY(start_thread(spaces, &fresh, time));
		record = ARRAY_LAST(&spaces->threads);
	}
	if (!name)
		return TW_OK;
	copy = strdup(name);
	if (!copy)
		return TW_ENOMEM;
	free(record->name);
	record->thread.name = record->name = copy;
	return TW_OK;
}

const char *spaces_limit(const struct spaces *spaces)
{
	if (spaces->mappings.count == MAX_RECORDS)
		return "16,777,216 mappings";
	if (spaces->threads.count == MAX_RECORDS)
		return "16,777,216 threads";
	if (spaces->processes.count == MAX_RECORDS)
		return "16,777,216 processes";
	return "2 GiB of mappings that replace one another";
}
