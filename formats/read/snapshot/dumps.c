/*
 * Maps the dumps. Those of all traced cores share one address space, in which the first to claim
 * an address keeps it. A buffer whose own cores would lose code that way gets a space of its own.
 */
#include "formats/read/snapshot/snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	/* Dumps, counted once for each core that lists them and each space that they go into. */
	MAX_PLACEMENTS = 1 << 18,
	MEMORY_SPACE_COUNT = 8,
};

/* A dump, however many cores list it. */
struct dump_region {
	struct memory_dump dump;
	struct mapping mapping;
	int error;			 /* why its file cannot be read, as errno; 0: it can */
	uint64_t size;			 /* of the file */
	size_t visited;			 /* the number of the last layout that met it */
	const struct dump_region *rival; /* that it overlaps in that layout, or NULL */
	bool shared;			 /* it is mapped for every buffer */
	bool has_siblings;		 /* its file is elsewhere in memory too */
};

struct mapper {
	struct snapshot *snapshot;
	ARRAY(struct dump_region) regions; /* sorted by compare_regions() */
	/* Of the layout in hand: */
	size_t number;
	ARRAY(struct dump_region *) order;
	void *trees[MEMORY_SPACE_COUNT]; /* for tsearch(): the regions that won */
	size_t placements;
};

static int compare_places(const struct memory_dump *a, const struct memory_dump *b)
{
	if (a->file != b->file)
		return strcmp(a->file, b->file);
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return COMPARE(a->offset, b->offset);
}

static int compare_regions(const void *left, const void *right)
{
	const struct memory_dump *a = &((const struct dump_region *)left)->dump;
	const struct memory_dump *b = &((const struct dump_region *)right)->dump;
	int order = compare_places(a, b);

	if (!order)
		order = COMPARE(a->length, b->length);
	return order ? order : COMPARE(a->memory_spaces, b->memory_spaces);
}

/* Regions that overlap are equal. */
static int compare_extents(const void *left, const void *right)
{
	const struct mapping *a = &((const struct dump_region *)left)->mapping;
	const struct mapping *b = &((const struct dump_region *)right)->mapping;

	return (a->start > b->last) - (a->last < b->start);
}

static enum tw_status count_placements(struct mapper *mapper, const struct device *device)
{
	mapper->placements += device->dumps.count;
	if (mapper->placements <= MAX_PLACEMENTS)
		return TW_OK;
	return FAIL(&mapper->snapshot->error, TW_ELIMIT,
		    "%s: the cores are past the limit of %d dumps in all; "
		    "join those that are adjacent, or list them for one core only",
		    device->ini_path, MAX_PLACEMENTS);
}

static uint64_t length_of(const struct dump_region *region)
{
	const struct memory_dump *dump = &region->dump;

	return dump->length ? dump->length : region->size - MIN(region->size, dump->offset);
}

static bool has_extent(const struct dump_region *region)
{
	return length_of(region) && length_of(region) - 1 <= UINT64_MAX - region->dump.address;
}

static bool is_usable(const struct dump_region *region)
{
	return !region->error && has_extent(region) &&
	       add_saturating(region->dump.offset, length_of(region)) <= region->size;
}

static enum tw_status measure(const struct snapshot *snapshot, struct dump_region *region)
{
	char *path = snapshot_path(snapshot, region->dump.file);
	struct stat about;

	if (!path)
		return TW_ENOMEM;
	if (stat(path, &about)) {
		region->error = errno;
	} else if (S_ISREG(about.st_mode)) {
		region->size = (uint64_t)about.st_size;
		/* It is part of the input, even if nothing in it ever runs. */
		store_opened(&about);
	}
	free(path);
	region->mapping = (struct mapping){ .start = region->dump.address,
					    .last = region->dump.address + length_of(region) - 1,
					    .origin = region->dump.address,
					    .anchor = ANCHOR_ADDRESS,
					    .memory_spaces = region->dump.memory_spaces };
	return TW_OK;
}

static enum tw_status gather_regions(struct mapper *mapper)
{
	struct dump_region *regions;
	size_t count = 0;

	ARRAY_FOR(device, &mapper->snapshot->devices) {
		TRY(count_placements(mapper, device));
		ARRAY_FOR(dump, &device->dumps)
			if (!ARRAY_PUSH(&mapper->regions, (struct dump_region){ .dump = *dump }))
				return TW_ENOMEM;
	}
	mapper->placements = 0;
	ARRAY_SORT(&mapper->regions, compare_regions);
	regions = mapper->regions.items;
	ARRAY_FOR(region, &mapper->regions)
		if (!count || compare_regions(&regions[count - 1], region))
			regions[count++] = *region;
	mapper->regions.count = count;
	for (size_t i = 0; i < count; i++) {
		if (i && regions[i - 1].dump.file == regions[i].dump.file)
			regions[i - 1].has_siblings = regions[i].has_siblings = true;
		TRY(measure(mapper->snapshot, &regions[i]));
	}
	return TW_OK;
}

static struct dump_region *region_of(const struct mapper *mapper, const struct memory_dump *dump)
{
	return bsearch(&(struct dump_region){ .dump = *dump }, mapper->regions.items,
		       mapper->regions.count, sizeof(struct dump_region), compare_regions);
}

/* Gives the region its addresses, unless a rival has one of them in a memory space of both. */
static enum tw_status claim(struct mapper *mapper, struct dump_region *region)
{
	uint8_t spaces = region->dump.memory_spaces;

	for (unsigned i = 0; i < MEMORY_SPACE_COUNT; i++) {
		const struct dump_region *const *found =
			spaces & BIT(i) ? tfind(region, &mapper->trees[i], compare_extents) : NULL;

		if (found) {
			region->rival = *found;
			return TW_OK;
		}
	}
	for (unsigned i = 0; i < MEMORY_SPACE_COUNT; i++)
		if (spaces & BIT(i) && !tsearch(region, &mapper->trees[i], compare_extents))
			return TW_ENOMEM;
	return TW_OK;
}

static void keep_region(void *region)
{
	(void)region;
}

static void clear_layout(struct mapper *mapper)
{
	for (unsigned i = 0; i < MEMORY_SPACE_COUNT; i++) {
		tdestroy(mapper->trees[i], keep_region);
		mapper->trees[i] = NULL;
	}
	mapper->order.count = 0;
	mapper->number++;
}

static enum tw_status visit_device(struct mapper *mapper, const struct device *device)
{
	TRY(count_placements(mapper, device));
	ARRAY_FOR(dump, &device->dumps) {
		struct dump_region *region = region_of(mapper, dump);

		if (region->visited == mapper->number)
			continue;
		region->visited = mapper->number;
		region->rival = NULL;
		if (!ARRAY_PUSH(&mapper->order, region))
			return TW_ENOMEM;
		if (is_usable(region))
			TRY(claim(mapper, region));
	}
	return TW_OK;
}

/* Marks the cores whose trace some buffers hold. A source without a core may be any core's. */
static void mark_cores(const struct snapshot *snapshot, const struct buffer *buffers, size_t count,
		       bool *marks)
{
	bool all = false;

	for (size_t i = 0; i < count; i++)
		ARRAY_FOR(source, &buffers[i].sources) {
			const struct device *core = source->device->core;

			if (source->device->unit.skipped)
				continue;
			if (core)
				marks[core - snapshot->devices.items] = true;
			all |= !core;
		}
	for (size_t i = 0; all && i < snapshot->devices.count; i++)
		marks[i] = snapshot->devices.items[i].class == DEVICE_CORE;
}

/* Decides what lies where for some buffers: their cores' dumps, then those of memory devices. */
static enum tw_status lay_out(struct mapper *mapper, const struct buffer *buffers, size_t count)
{
	const struct snapshot *snapshot = mapper->snapshot;
	bool *marks = calloc(snapshot->devices.count + 1, sizeof(*marks));
	enum tw_status status = TW_OK;

	if (!marks)
		return TW_ENOMEM;
	clear_layout(mapper);
	mark_cores(snapshot, buffers, count, marks);
	for (size_t i = 0; status == TW_OK && i < snapshot->devices.count; i++)
		if (marks[i])
			status = visit_device(mapper, &snapshot->devices.items[i]);
	free(marks);
	TRY(status);
	ARRAY_FOR(device, &snapshot->devices)
		if (device->class == DEVICE_MEMORY)
			TRY(visit_device(mapper, device));
	/*
	 * A missing file is mapped too, so that it is named when it is needed; but it comes last.
	 */
	ARRAY_FOR(region, &mapper->order)
		if ((*region)->error && has_extent(*region))
			TRY(claim(mapper, *region));
	return TW_OK;
}

/* A file that lies at several places is a binary for each, with the place in its name. */
static struct tw_binary *binary_of(const struct snapshot *snapshot,
				   const struct dump_region *region)
{
	const struct memory_dump *dump = &region->dump;
	char *path = snapshot_path(snapshot, dump->file);
	char place[sizeof("+0x@0x") + 4 * sizeof(uint64_t)] = "";
	struct tw_binary *binary = NULL;
	char *name;

	if (region->has_siblings && dump->offset)
		sprintf(place, "+0x%" PRIx64, dump->offset);
	if (region->has_siblings)
		sprintf(place + strlen(place), "@0x%" PRIx64, dump->address);
	if (path &&
	    asprintf(&name, "%s%s", path + (*dump->file == '/' ? 0 : strlen(snapshot->folder)),
		     place) >= 0) {
		binary = binary_from_image(name, path, dump->offset, length_of(region),
					   dump->address);
		free(name);
	}
	free(path);
	return binary;
}

static bool is_mapped(const struct dump_region *region)
{
	return !region->rival && (region->error ? has_extent(region) : is_usable(region));
}

static enum tw_status map_layout(struct mapper *mapper, int32_t pid)
{
	ARRAY_FOR(entry, &mapper->order) {
		struct dump_region *region = *entry;

		if (!is_mapped(region))
			continue;
		if (!region->mapping.binary)
			region->mapping.binary = binary_of(mapper->snapshot, region);
		if (!region->mapping.binary)
			return TW_ENOMEM;
		region->shared |= pid == PID_SHARED;
		TRY(spaces_map(mapper->snapshot->capture->spaces, pid, 0, &region->mapping));
	}
	return TW_OK;
}

static enum tw_status report_skipped(struct snapshot *snapshot, const struct dump_region *region)
{
	const struct memory_dump *dump = &region->dump;
	struct tw_error why;

	if (region->error)
		error_set(&why, "%s; put the file there", strerror(region->error));
	else if (region->rival)
		error_set(&why,
			  "it overlaps %s at 0x%" PRIx64 "; correct its address, length or space",
			  region->rival->dump.file, region->rival->dump.address);
	else if (length_of(region) && !has_extent(region))
		error_set(&why, "it passes the top of memory; correct its address or length");
	else
		error_set(&why,
			  "its file has only %" PRIu64 " bytes; "
			  "correct its offset or length, or dump it again",
			  region->size);
	return SNAPSHOT_LOSE(snapshot, TW_LOSS_NO_IMAGE,
			     "%s:%u: the dump %s at 0x%" PRIx64 " is skipped: %s", dump->ini_path,
			     dump->line, dump->file, dump->address, why.message);
}

static enum tw_status report_layout(struct mapper *mapper)
{
	ARRAY_FOR(region, &mapper->order)
		if (!is_mapped(*region))
			TRY(report_skipped(mapper->snapshot, *region));
	return TW_OK;
}

static bool loses_code(const struct mapper *mapper)
{
	ARRAY_FOR(region, &mapper->order)
		if ((*region)->rival && is_usable(*region))
			return true;
	return false;
}

static bool needs_own_space(const struct mapper *mapper)
{
	ARRAY_FOR(region, &mapper->order)
		if (is_usable(*region) && !(*region)->rival && !(*region)->shared)
			return true;
	return false;
}

static enum tw_status map_buffer(struct mapper *mapper, struct buffer *buffer)
{
	struct snapshot *snapshot = mapper->snapshot;

	TRY(lay_out(mapper, buffer, 1));
	TRY(report_layout(mapper));
	if (!needs_own_space(mapper))
		return TW_OK;
	buffer->pid = (int32_t)(buffer - snapshot->buffers.items) + 1;
	TRY(spaces_add_thread(snapshot->capture->spaces, buffer->pid, buffer->pid, 0,
			      buffer->name));
	return map_layout(mapper, buffer->pid);
}

static enum tw_status map_all(struct mapper *mapper)
{
	struct snapshot *snapshot = mapper->snapshot;

	TRY(gather_regions(mapper));
	TRY(lay_out(mapper, snapshot->buffers.items, snapshot->buffers.count));
	TRY(map_layout(mapper, PID_SHARED));
	if (!loses_code(mapper))
		return report_layout(mapper);
	ARRAY_FOR(buffer, &snapshot->buffers)
		TRY(map_buffer(mapper, buffer));
	return TW_OK;
}

enum tw_status snapshot_map_dumps(struct snapshot *snapshot)
{
	struct mapper mapper = { .snapshot = snapshot };
	enum tw_status status = map_all(&mapper);

	clear_layout(&mapper);
	ARRAY_FOR(region, &mapper.regions)
		binary_release(region->mapping.binary);
	ARRAY_FREE(&mapper.regions);
	ARRAY_FREE(&mapper.order);
	return status;
}
