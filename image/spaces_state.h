/*
 * What spaces.c keeps, and spaces_lookup.c reads.
 *
 * A process has a version of its memory for each time that a mapping replaced other content. A
 * mapping of fresh addresses joins the latest version, since it stands in for earlier times anyway.
 * An exec removes nothing: it raises a floor, and mappings whose numbers are not above it are gone.
 */
#ifndef IMAGE_SPACES_STATE_H
#define IMAGE_SPACES_STATE_H

#include "base/sort.h"
#include "base/table.h"
#include "image/pieces.h"
#include "image/spaces.h"

enum {
	MEMORY_SPACE_COUNT = 8
};

/* A value that holds from a time on. */
struct timeline_entry {
	uint64_t time;
	uint32_t value;
	int32_t tid; /* of the thread that made it; 0: unknown, or several */
};

/* Never empty. The first change holds for earlier times too. */
struct timeline {
	struct timeline_entry *items;
	size_t count;
	size_t capacity;
};

/* A tree of pieces for each memory space. Most often they are all the same tree. */
struct version {
	uint32_t roots[MEMORY_SPACE_COUNT];
};

struct process {
	struct timeline versions; /* indices into spaces.versions */
	struct timeline floors;
};

struct mapping_record {
	struct mapping mapping;
	uint64_t time;
	uint64_t since; /* its time, or that of a mapping with the same code that it renewed */
	int32_t pid;
};

struct thread_record {
	struct thread thread;
	uint64_t time;
	uint32_t process; /* an index into processes */
	char *name;	  /* owned; NULL if unknown */
};

struct spaces {
	ARRAY(struct mapping_record) mappings; /* mapping number n is at n - 1 */
	ARRAY(struct thread_record) threads;
	ARRAY(struct process) processes; /* the first holds the shared mappings */
	ARRAY(struct version) versions;
	ARRAY(struct timeline) tid_users; /* indices into threads */
	struct table pids;		  /* to an index into processes: the latest with the ID */
	struct table tids;		  /* to 1 + an index into tid_users */
	struct pieces pieces;
	bool keeps_versions;
	bool has_lineage; /* a fork or an exec */
};

/* The place of the change that holds at a time. Lowers *until to the time of the next. */
static inline uint32_t place_at(const struct timeline *timeline, uint64_t time, uint64_t *until)
{
	size_t place;

	PARTITION_POINT(place, timeline->count - 1, timeline->items[place + 1].time <= time);
	if (place + 1 < timeline->count)
		*until = MIN(*until, timeline->items[place + 1].time);
	return (uint32_t)place;
}

/* An index into processes; 0, that of the shared mappings, if no process has the pid. */
static inline uint32_t find_process(const struct spaces *spaces, int32_t pid)
{
	const uint64_t *index = table_find(&spaces->pids, (uint32_t)pid, 0);

	return index ? (uint32_t)*index : 0;
}

static inline struct version *latest_version(const struct spaces *spaces,
					     const struct process *process)
{
	return &spaces->versions.items[ARRAY_LAST(&process->versions)->value];
}

static inline bool same_content(const struct mapping *a, const struct mapping *b)
{
	return a->binary == b->binary && a->anchor == b->anchor && a->bytes == b->bytes &&
	       a->origin - a->start == b->origin - b->start;
}

/* The threads that had an ID, or NULL if none did. */
static inline struct timeline *users_of_tid(const struct spaces *spaces, int32_t tid)
{
	const uint64_t *index = table_find(&spaces->tids, (uint32_t)tid, 0);

	return index && *index ? &spaces->tid_users.items[*index - 1] : NULL;
}

/* The memory spaces of a mask that have the same tree as its lowest one. */
static inline unsigned spaces_sharing_tree(const struct version *version, unsigned mask)
{
	unsigned sharing = 0;

	for (unsigned i = 0; i < MEMORY_SPACE_COUNT; i++)
		if (version->roots[i] == version->roots[FIELD_SHIFT(mask)])
			sharing |= 1U << i;
	return sharing & mask;
}

#endif
