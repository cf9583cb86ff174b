#include "record/emulate/mappings.h"

/* Under the name [vdso], perf would take the code of the machine that it runs on. */
static const char *name_without_file(const struct region *region)
{
	if (region->kind == REGION_VDSO)
		return "[qemu-vdso]";
	return region->kind == REGION_TRAMPOLINE ? "[sigpage]" : "//anon";
}

static const char *guest_path(const struct guest_binaries *binaries, const struct region *region)
{
	size_t length = binaries->root ? strlen(binaries->root) : 0;

	if (region->kind != REGION_FILE)
		return name_without_file(region);
	if (length && !strncmp(region->path, binaries->root, length) && region->path[length] == '/')
		return region->path + length;
	return region->path;
}

/* The guest could have scribbled on the region. */
static uint16_t size_of_code(const struct region *region)
{
	return (uint16_t)MIN(region->end - region->start, sizeof(region->code));
}

static bool load_code(struct guest_binary *binary, const struct region *region)
{
	if (region->kind == REGION_FILE)
		binary->code = binary_new(region->path);
	else if (region_has_code(region))
		binary->code = binary_from_memory(binary->path, region->code, size_of_code(region),
						  region->offset);
	else
		return true;
	return binary->code && binary_load(binary->code)->state != BINARY_NO_MEMORY;
}

static const char *build_id_of(const struct guest_binary *binary)
{
	return binary->code ? tw_binary_build_id(binary->code) : "";
}

static const struct guest_binary *binary_of(struct guest_binaries *binaries,
					    struct perf_writer *writer, const struct region *region)
{
	const char *path = guest_path(binaries, region);
	struct string_key key = string_key(path);
	uint64_t *number = table_put(&binaries->index, key.a, key.b ^ region->inode);

	if (!number)
		return NULL;
	if (*number)
		return binaries->all.items[*number - 1];

	struct guest_binary *binary = calloc(1, sizeof(*binary));

	if (!binary || !ARRAY_PUSH(&binaries->all, binary)) {
		free(binary);
		return NULL;
	}
	binary->number = (uint32_t)binaries->all.count;
	binary->path = strdup(path);
	if (!binary->path || !load_code(binary, region))
		return NULL;
	*number = binary->number;
	perf_write_build_id(writer, path, build_id_of(binary), false);
	return binary;
}

static bool add_to_view(struct guest_view *view, struct guest_mapping mapping)
{
	size_t kept = 0;

	/* The plugin reports afresh whatever is left of a mapping that was partly replaced. */
	ARRAY_FOR(old, &view->mappings)
		if (old->end <= mapping.start || old->start >= mapping.end)
			view->mappings.items[kept++] = *old;
	view->mappings.count = view->last_found = kept;
	return ARRAY_PUSH(&view->mappings, mapping);
}

static void write_mapping(struct perf_writer *writer, struct perf_stamp stamp,
			  const struct region *region, const struct guest_binary *binary)
{
	stamp.time = region->time;
	perf_write_map(writer, &stamp,
		       &(struct perf_map){ .path = binary->path,
					   .address = region->start,
					   .length = region->end - region->start,
					   .offset = region->offset,
					   .build_id = build_id_of(binary) });
	if (region_has_code(region))
		perf_write_code(writer, &stamp, region->start, region->code, size_of_code(region));
}

bool guest_map(struct guest_binaries *binaries, struct guest_view *view, struct perf_writer *writer,
	       const struct perf_stamp *stamp, const struct region *region)
{
	const struct guest_binary *binary = binary_of(binaries, writer, region);
	uint64_t *written = table_put(&binaries->written, (uint32_t)stamp->pid, 0);

	if (!binary || !written)
		return false;
	if (region->serial > *written) {
		write_mapping(writer, *stamp, region, binary);
		*written = region->serial;
	}
	return add_to_view(
		view, (struct guest_mapping){ region->start, region->end, region->offset, binary });
}

void guest_forget_process(struct guest_binaries *binaries, int32_t pid)
{
	uint64_t *written = table_find(&binaries->written, (uint32_t)pid, 0);

	if (written)
		*written = 0;
}

void guest_binaries_free(struct guest_binaries *binaries)
{
	ARRAY_FOR(binary, &binaries->all) {
		binary_release((*binary)->code);
		free((*binary)->path);
		free(*binary);
	}
	ARRAY_FREE(&binaries->all);
	table_free(&binaries->index);
	table_free(&binaries->written);
}

static const struct guest_mapping *find_mapping(struct guest_view *view, uint64_t address)
{
	for (size_t tried = 0; tried < view->mappings.count; tried++) {
		const struct guest_mapping *mapping = &view->mappings.items[view->last_found];

		if (address >= mapping->start && address < mapping->end)
			return mapping;
		view->last_found = (view->last_found + 1) % view->mappings.count;
	}
	return NULL;
}

const struct guest_binary *guest_locate(struct guest_view *view, uint64_t *address)
{
	const struct guest_mapping *mapping = find_mapping(view, *address);

	if (!mapping || !mapping->binary->code)
		return NULL;

	const struct binary_image *image = binary_load(mapping->binary->code);
	uint64_t offset = *address - mapping->start + mapping->offset;

	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];

		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return mapping->binary;
		}
	}
	return NULL;
}
