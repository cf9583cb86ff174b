#include "record/perf/kernel.h"

#include "base/reader.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

enum {
	MAX_LINE = 1024,
	MAX_NOTES_SIZE = 4096,
	NOTE_ALIGNMENT = 4,
	MAX_VDSO_SIZE = 1 << 20,
};

struct build_id {
	char hex[2 * PERF_BUILD_ID_SIZE + 1];
};

static FILE *open_in(const char *folder, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return fopen(path, "re");
}

static struct reader take_padded(struct reader *notes, uint32_t size)
{
	struct reader part = reader_part(notes, size);

	reader_bytes(notes, -size % NOTE_ALIGNMENT);
	return part;
}

/* From a file of ELF notes. It is empty if there is none. */
static struct build_id read_build_id(const char *sysfs, const char *name)
{
	FILE *file = open_in(sysfs, name);
	uint8_t bytes[MAX_NOTES_SIZE];
	struct reader notes = reader_of(bytes, file ? fread(bytes, 1, sizeof(bytes), file) : 0);
	struct build_id id = { "" };

	if (file)
		fclose(file);
	while (reader_left(&notes) && !*id.hex) {
		uint32_t owner_size = reader_u32(&notes);
		uint32_t size = reader_u32(&notes);
		uint32_t type = reader_u32(&notes);
		struct reader owner = take_padded(&notes, owner_size);
		struct reader value = take_padded(&notes, size);

		if (type != NT_GNU_BUILD_ID || strcmp(reader_string(&owner), ELF_NOTE_GNU) != 0)
			continue;
		for (size_t i = 0; i < MIN(value.size, PERF_BUILD_ID_SIZE); i++)
			snprintf(&id.hex[2 * i], 3, "%02x", value.data[i]);
	}
	return id;
}

static void write_kernel_map(struct perf_writer *writer, const struct perf_map *map)
{
	perf_write_map(writer, &(struct perf_stamp){ .pid = PERF_KERNEL_PID }, map);
}

static void write_module_maps(struct perf_writer *writer, const struct record_opts *opts)
{
	FILE *modules = open_in(opts->procfs, "modules");
	char line[MAX_LINE], name[MAX_LINE], path[2 * MAX_LINE];
	struct perf_map map = { .path = path };
	struct build_id id;

	if (!modules)
		return;
	while (fgets(line, sizeof(line), modules)) {
		if (sscanf(line, "%1023s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &map.length,
			   &map.address) != 3 ||
		    !map.address)
			continue;
		snprintf(path, sizeof(path), "module/%s/notes/.note.gnu.build-id", name);
		id = read_build_id(opts->sysfs, path);
		snprintf(path, sizeof(path), "[%s]", name);
		perf_write_build_id(writer, path, id.hex, true);
		write_kernel_map(writer, &map);
	}
	fclose(modules);
}

bool write_kernel_maps(struct perf_writer *writer, const struct record_opts *opts)
{
	FILE *symbols = open_in(opts->procfs, "kallsyms");
	char line[MAX_LINE];
	uint64_t start = 0, end = 0;

	if (!symbols)
		return false;
	while (!end && fgets(line, sizeof(line), symbols)) {
		const char *name = strrchr(line, ' ');

		if (name && !strcmp(name, " _stext\n"))
			start = strtoull(line, NULL, 16);
		else if (name && !strcmp(name, " _etext\n"))
			end = strtoull(line, NULL, 16);
	}
	fclose(symbols);
	if (!start || end <= start)
		return false;

	struct build_id id = read_build_id(opts->sysfs, "kernel/notes");

	perf_write_build_id(writer, PERF_KERNEL_NAME, id.hex, true);
	write_kernel_map(writer, &(struct perf_map){ .path = PERF_KERNEL_NAME "_stext",
						     .address = start,
						     .length = end - start,
						     .offset = start });
	write_module_maps(writer, opts);
	return true;
}

/* Gives its size, or 0. */
static size_t find_vdso(const char *procfs, uint64_t *start)
{
	FILE *maps = open_in(procfs, "self/maps");
	char line[MAX_LINE];
	uint64_t end = 0;

	if (!maps)
		return 0;
	while (!end && fgets(line, sizeof(line), maps))
		if (strstr(line, " [vdso]\n") &&
		    sscanf(line, "%" SCNx64 "-%" SCNx64, start, &end) != 2)
			break;
	fclose(maps);
	/* A 32-bit build of this program has the wrong one. */
	return end > UINT32_MAX && end - *start <= MAX_VDSO_SIZE ? (size_t)(end - *start) : 0;
}

bool write_vdso(struct perf_writer *writer, const char *procfs)
{
	uint64_t start = 0;
	size_t size = find_vdso(procfs, &start);
	FILE *memory = size ? open_in(procfs, "self/mem") : NULL;

	if (!memory)
		return true;

	uint8_t *image = malloc(size);
	bool allocated = image;

	if (image && pread(fileno(memory), image, size, (off_t)start) == (ssize_t)size)
		perf_write_vdso(writer, image, size);
	free(image);
	fclose(memory);
	return allocated;
}
