/* Asking address spaces what lay where. Nothing here writes to them. */
#include "image/spaces_state.h"

static const struct thread_record *thread_at_time(const struct spaces *spaces, int32_t tid,
						  uint64_t time, uint64_t *until)
{
	const struct timeline *users = users_of_tid(spaces, tid);

	return users ? &spaces->threads.items[users->items[place_at(users, time, until)].value]
		     : NULL;
}

const struct thread *spaces_thread(const struct spaces *spaces, int32_t tid, uint64_t time)
{
	const struct thread_record *record = thread_at_time(spaces, tid, time, &(uint64_t){ 0 });

	return record ? &record->thread : NULL;
}

static struct version_span versions_in(const struct process *process, struct time_span span,
				       uint64_t *until)
{
	uint64_t next = UINT64_MAX;
	uint32_t first = place_at(&process->versions, span.from, &next);

	*until = MIN(*until, next);
	return (struct version_span){
		first, next > span.to ? first : place_at(&process->versions, span.to, &next)
	};
}

struct view spaces_view(const struct spaces *spaces, int32_t tid, struct time_span span,
			uint64_t *until)
{
	struct view view = { 0 };

	*until = UINT64_MAX;

	const struct thread_record *record = thread_at_time(spaces, tid, span.from, until);
	bool is_reused = record && *until <= span.to && *until != UINT64_MAX;

	view.shared = versions_in(&spaces->processes.items[0], span, until);
	if (record && record->process) {
		const struct process *process = &spaces->processes.items[record->process];

		view.process = record->process;
		view.floor =
			process->floors.items[place_at(&process->floors, span.from, until)].value;
		view.own = versions_in(process, span, until);
	}
	return is_reused ? (struct view){ .process = VIEW_SEVERAL_PROCESSES, .shared = view.shared }
			 : view;
}

void spaces_view_key(const struct spaces *spaces, const struct view *view, uint64_t key[2])
{
	key[0] = (uint64_t)view->process << 32 | view->floor;
	key[1] = (uint64_t)view->own.first << 32 | view->own.last;
	if (!view->process || view->process == VIEW_SEVERAL_PROCESSES)
		return;

	const struct process *process = &spaces->processes.items[view->process];
	const struct version *latest = latest_version(spaces, process);

	/* No later version can stand in for the last, so its tree gives every answer. */
	if (view->own.first + 1 == process->versions.count &&
	    spaces_sharing_tree(latest, MEMORY_ANY) == MEMORY_ANY) {
		key[0] = (uint64_t)latest->roots[0] << 32 | view->floor;
		key[1] = UINT64_MAX;
	}
}

bool spaces_changed_only_by(const struct spaces *spaces, const struct view *view, int32_t tid)
{
	if (view->process == VIEW_SEVERAL_PROCESSES || view->shared.first != view->shared.last)
		return false;
	for (uint32_t place = view->own.first; place < view->own.last; place++)
		if (spaces->processes.items[view->process].versions.items[place + 1].tid != tid)
			return false;
	return true;
}

/* A look-up in one process. Its extent only ever narrows, and always holds the address. */
struct query {
	const struct spaces *spaces;
	const struct process *process;
	uint64_t address;
	uint32_t floor;
	uint8_t memory_spaces;
	struct extent extent;
	bool is_exact;
	bool is_ambiguous;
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
 * The first version from low on that has the address, or their count. Even a removal is a mapping,
 * so all that follow it have the address too.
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

/* The mapping that holds the address in a version, by its number. Narrows the extent to it. */
static const struct mapping_record *narrow_to(struct query *query, size_t place, uint32_t number)
{
	const struct mapping_record *record = &query->spaces->mappings.items[number - 1];

	avoid(query, place, number);
	query->extent.start = MAX(query->extent.start, record->mapping.start);
	query->extent.last = MIN(query->extent.last, record->mapping.last);
	return record;
}

static bool is_removal(const struct mapping_record *record)
{
	return !record->mapping.binary;
}

/*
 * Did the last version's mapping replace other code at the address, after the first version? No
 * code runs where none is mapped, so a removal gives way to the mapping before it.
 */
static bool replaced_other_code(struct query *query, struct version_span span,
				const struct mapping_record **record)
{
	for (uint32_t number = holder(query, span.last); span.last > span.first;) {
		size_t older;

		/* Numbers rise from version to version, so these are the ones before it. */
		PARTITION_POINT(older, span.last - span.first,
				holder(query, span.first + older) < number);
		if (!older)
			break;
		span.last = span.first + (uint32_t)older - 1;
		number = holder(query, span.last);
		if (!number) {
			avoid(query, span.last, query->floor);
			break;
		}

		const struct mapping_record *old = narrow_to(query, span.last, number);

		if (is_removal(*record))
			*record = old;
		else if (!is_removal(old) && !same_content(&old->mapping, &(*record)->mapping))
			return true;
	}
	return false;
}

/* The mapping at the address in the last version, else the first to come later, else NULL. */
static const struct mapping_record *find_mapping(struct query *query, struct version_span span)
{
	const struct mapping_record *record;

	if (query->is_exact && !holder(query, span.last)) {
		avoid(query, span.last, query->floor);
		return NULL;
	}

	size_t first = first_holding(query, span.last);

	if (first > span.last)
		avoid(query, first - 1, query->floor);
	if (first == query->process->versions.count)
		return NULL;
	record = narrow_to(query, first, holder(query, first));
	query->is_ambiguous |= first == span.last && replaced_other_code(query, span, &record);
	return is_removal(record) ? NULL : record;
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
	if (mapping->bytes)
		return (struct code){ .start = extent.start,
				      .last = extent.last,
				      .binary = mapping->binary,
				      .bytes = mapping->bytes + (extent.start - mapping->start),
				      .address = position - (address - extent.start) };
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
			return (struct code){ .start = extent.start,
					      .last = extent.last,
					      .binary = mapping->binary,
					      .bytes = segment->bytes + into,
					      .address = segment->address + into };
		}
	}
	return (struct code){ .start = extent.start,
			      .last = extent.last,
			      .binary = mapping->binary,
			      .address = position - (address - extent.start) };
}

static bool is_loaded(const struct mapping_record *record)
{
	return record && binary_load(record->mapping.binary)->state == BINARY_LOADED;
}

/* The process's own mapping, unless a shared one has the code that it lacks. */
static const struct mapping_record *find_in_view(struct query *query, const struct view *view)
{
	const struct mapping_record *own = NULL;
	const struct mapping_record *shared;

	if (view->process && view->process != VIEW_SEVERAL_PROCESSES) {
		query->process = &query->spaces->processes.items[view->process];
		query->floor = view->floor;
		own = find_mapping(query, view->own);
	}
	if (query->is_ambiguous || is_loaded(own))
		return own;
	query->process = &query->spaces->processes.items[0];
	query->floor = 0;
	shared = find_mapping(query, view->shared);
	query->is_ambiguous |= !shared && view->process == VIEW_SEVERAL_PROCESSES;
	return !own || is_loaded(shared) ? shared : own;
}

struct code spaces_find(const struct spaces *spaces, const struct view *view, uint8_t memory_spaces,
			uint64_t address)
{
	struct query query = { .spaces = spaces,
			       .address = address,
			       .memory_spaces = memory_spaces,
			       .is_exact = view->is_exact,
			       .extent = { 0, UINT64_MAX } };
	const struct mapping_record *record = find_in_view(&query, view);
	struct code code = { .start = query.extent.start,
			     .last = query.extent.last,
			     .address = query.extent.start,
			     .is_ambiguous = query.is_ambiguous };

	if (record && !query.is_ambiguous) {
		code = find_code(&record->mapping, query.extent, address);
		code.since = record->since;
	}
	return code;
}

const struct mapping *spaces_latest_mapping(const struct spaces *spaces, int32_t pid,
					    uint64_t address)
{
	const struct process *process = &spaces->processes.items[find_process(spaces, pid)];
	const struct piece *piece =
		pieces_from(&spaces->pieces, latest_version(spaces, process)->roots[0], address);

	if (!piece || process == spaces->processes.items ||
	    piece->mapping <= ARRAY_LAST(&process->floors)->value)
		return NULL;
	return &spaces->mappings.items[piece->mapping - 1].mapping;
}

const struct thread *spaces_thread_at(const struct spaces *spaces, size_t index)
{
	return index < spaces->threads.count ? &spaces->threads.items[index].thread : NULL;
}

size_t spaces_thread_count(const struct spaces *spaces)
{
	return spaces->threads.count;
}

size_t spaces_mapping_count(const struct spaces *spaces)
{
	return spaces->mappings.count;
}

const struct mapping *spaces_mapping_at(const struct spaces *spaces, size_t index, int32_t *pid)
{
	if (index >= spaces->mappings.count)
		return NULL;
	*pid = spaces->mappings.items[index].pid;
	return &spaces->mappings.items[index].mapping;
}
