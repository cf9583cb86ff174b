/* Asking address spaces what lay where. Nothing here writes to them. */
#include "base/sort.h"
#include "disasm/spaces_state.h"

/* A view's first word is of the thread's own process, and its second of the shared mappings. */
#define VIEW_VERSION GENMASK(31, 0)  /* in both: a place in the process's timeline of versions */
#define VIEW_PROCESS GENMASK(63, 32) /* in the first; 0: unknown */
#define VIEW_FLOOR   GENMASK(63, 32) /* in the second, for want of room: the process's floor */

/* The place of the change that holds at a time. Lowers *until to the time of the next. */
static size_t place_at(const struct timeline *timeline, uint64_t time, uint64_t *until)
{
	size_t place;

	PARTITION_POINT(place, timeline->count - 1, timeline->items[place + 1].time <= time);
	if (place + 1 < timeline->count)
		*until = MIN(*until, timeline->items[place + 1].time);
	return place;
}

static const struct told_thread *thread_at_time(const struct spaces *spaces, int32_t tid,
						uint64_t time, uint64_t *until)
{
	const struct timeline *users = users_of_tid(spaces, tid);

	return users ? &spaces->threads.items[users->items[place_at(users, time, until)].value]
		     : NULL;
}

const struct thread *spaces_thread(const struct spaces *spaces, int32_t tid, uint64_t time)
{
	const struct told_thread *told = thread_at_time(spaces, tid, time, &(uint64_t){ 0 });

	return told ? &told->thread : NULL;
}

struct view spaces_view(const struct spaces *spaces, int32_t tid, uint64_t from, uint64_t to,
			uint64_t *until)
{
	const struct told_thread *told;
	struct view view = { 0 };

	*until = UINT64_MAX;
	view.key[1] = place_at(&spaces->processes.items[0].versions, to, until);
	told = thread_at_time(spaces, tid, to, until);
	if (told && told->process) {
		const struct process *process = &spaces->processes.items[told->process];
		size_t exec = place_at(&process->floors, from, until);

		view.key[0] = FIELD_PREP(VIEW_PROCESS, told->process) |
			      place_at(&process->versions, to, until);
		view.key[1] |= FIELD_PREP(VIEW_FLOOR, process->floors.items[exec].value);
	}
	return view;
}

/* A look-up in one process. Its extent only ever narrows, and always holds the address. */
struct query {
	const struct spaces *spaces;
	const struct process *process;
	uint64_t address;
	uint32_t floor;
	uint8_t memory_spaces;
	struct extent extent;
};

static const struct version *version_at(const struct query *query, size_t place)
{
	return &query->spaces->versions.items[query->process->versions.items[place].value];
}

/* The number of the newest mapping that holds the address in a version, or 0. */
static uint32_t holder(const struct query *query, size_t place)
{
	const struct version *version = version_at(query, place);
	uint32_t newest = 0;

	for (unsigned left = query->memory_spaces; left;
	     left &= ~spaces_sharing_tree(version, left)) {
		const struct piece *piece = pieces_from(
			&query->spaces->pieces, version->roots[FIELD_SHIFT(left)], query->address);

		if (piece && piece->extent.start <= query->address)
			newest = MAX(newest, piece->mapping);
	}
	return newest > query->floor ? newest : 0;
}

/* Keeps out of the extent what a version has of the mappings above floor. */
static void avoid(struct query *query, size_t place, uint32_t floor)
{
	const struct version *version = version_at(query, place);

	for (unsigned left = query->memory_spaces; left;
	     left &= ~spaces_sharing_tree(version, left))
		pieces_avoid(&query->spaces->pieces, version->roots[FIELD_SHIFT(left)], floor,
			     query->address, &query->extent);
}

/*
 * The first version from low on that has the address, or their count. Nothing is ever unmapped, so
 * all that follow it have the address too.
 */
static size_t first_holding(const struct query *query, size_t low)
{
	size_t high = query->process->versions.count;

	if (holder(query, low))
		return low;
	if (++low == high || !holder(query, high - 1))
		return high;

	size_t skipped;

	PARTITION_POINT(skipped, high - low, !holder(query, low + skipped));
	return low + skipped;
}

/* The mapping at the address in a version, else the first to come later, else NULL. */
static const struct mapping *find_mapping(struct query *query, size_t place)
{
	size_t first = first_holding(query, place);
	const struct mapping *mapping;
	uint32_t number;

	if (first > place)
		avoid(query, first - 1, query->floor);
	if (first == query->process->versions.count)
		return NULL;
	number = holder(query, first);
	avoid(query, first, number);
	mapping = &query->spaces->mappings.items[number - 1].mapping;
	query->extent.start = MAX(query->extent.start, mapping->start);
	query->extent.last = MIN(query->extent.last, mapping->last);
	return mapping;
}

/* Narrows an extent to so many bytes below and above an address in it. */
static void reach(struct extent *extent, uint64_t address, uint64_t below, uint64_t above)
{
	extent->start = address - MIN(address - extent->start, below);
	extent->last = address + MIN(extent->last - address, above);
}

/* The part of an extent of a mapping that lies in one segment, or between segments. */
static struct code find_code(const struct mapping *mapping, struct extent extent, uint64_t address)
{
	const struct binary_image *image = binary_load(mapping->binary);
	uint64_t position = mapping->origin + (address - mapping->start);

	reach(&extent, address, position, UINT64_MAX - position);
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		uint64_t first =
			mapping->anchor == ANCHOR_ADDRESS ? segment->address : segment->offset;
		uint64_t into = position - first;

		if (position < first) {
			reach(&extent, address, UINT64_MAX, first - position - 1);
		} else if (into >= segment->size) {
			reach(&extent, address, into - segment->size, UINT64_MAX);
		} else {
			reach(&extent, address, into, segment->size - into - 1);
			into -= address - extent.start;
			return (struct code){ extent.start, extent.last, mapping->binary,
					      segment->bytes + into, segment->address + into };
		}
	}
	return (struct code){ extent.start, extent.last, mapping->binary, NULL,
			      position - (address - extent.start) };
}

struct code spaces_find(const struct spaces *spaces, struct view view, uint8_t memory_spaces,
			uint64_t address)
{
	struct query query = {
		.spaces = spaces,
		.process = &spaces->processes.items[FIELD_GET(VIEW_PROCESS, view.key[0])],
		.address = address,
		.floor = (uint32_t)FIELD_GET(VIEW_FLOOR, view.key[1]),
		.memory_spaces = memory_spaces,
		.extent = { 0, UINT64_MAX },
	};
	const struct mapping *mapping = NULL;

	if (FIELD_GET(VIEW_PROCESS, view.key[0]))
		mapping = find_mapping(&query, FIELD_GET(VIEW_VERSION, view.key[0]));
	if (!mapping || binary_load(mapping->binary)->state != BINARY_LOADED) {
		const struct mapping *shared;

		query.process = &spaces->processes.items[0];
		query.floor = 0;
		shared = find_mapping(&query, FIELD_GET(VIEW_VERSION, view.key[1]));
		if (!mapping || (shared && binary_load(shared->binary)->state == BINARY_LOADED))
			mapping = shared;
	}
	if (mapping)
		return find_code(mapping, query.extent, address);
	return (struct code){ .start = query.extent.start,
			      .last = query.extent.last,
			      .address = query.extent.start };
}

const struct thread *spaces_thread_at(const struct spaces *spaces, size_t index)
{
	return index < spaces->threads.count ? &spaces->threads.items[index].thread : NULL;
}

const struct mapping *spaces_mapping_at(const struct spaces *spaces, size_t index, int32_t *pid)
{
	if (index >= spaces->mappings.count)
		return NULL;
	*pid = spaces->mappings.items[index].pid;
	return &spaces->mappings.items[index].mapping;
}
