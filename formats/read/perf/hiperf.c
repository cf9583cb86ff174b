/*
 * hiperf's list of files, which has their build IDs and the symbols that were sampled. Its records
 * name a module without a path and start the kernel at 0, so the list has to place those too.
 */
#include "formats/read/perf/recording.h"

#include <limits.h>
#include <stdio.h>

enum {
	/*
	 * Each costs a search of vmlinux's symbols. Static functions can share a name, so one is
	 * few.
	 */
	MAX_SLIDES = 32,
	MAX_SYMBOLS_TRIED = 256,
	SLIDE_ALIGNMENT = 4096,
};

struct file_list {
	struct table modules; /* the capture's copy of a name to 1 + an index into module_paths */
	ARRAY(const char *) module_paths;
};

static bool note_build_id(struct recording *recording, const char *path, const char *hex)
{
	uint8_t id[PERF_BUILD_ID_SIZE];
	size_t size = MIN(strspn(hex, "0123456789abcdefABCDEF") / 2, sizeof(id));

	for (size_t i = 0; i < size; i++)
		id[i] = (uint8_t)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	return perf_note_build_id(recording, path, id, size);
}

static bool is_bare_name(const char *path)
{
	return *path && *path != '[' && !strchr(path, '/');
}

/* Linux perf's form for a module whose file is not known, which the search for binaries takes. */
static const char *in_brackets(struct recording *recording, const char *name)
{
	char path[NAME_MAX + sizeof("[]")];

	snprintf(path, sizeof(path), "[%.*s]", NAME_MAX, name);
	return capture_string(recording->capture, path);
}

/* A module is listed under its name, or under the path of NAME.ko if hiperf found that. */
static bool note_module(struct recording *recording, struct file_list *list, const char *listed,
			const char *path)
{
	char name[NAME_MAX + 1];
	const char *copy;
	uint64_t *index;

	snprintf(name, sizeof(name), "%s", basename(listed));
	name[strcspn(name, ".")] = 0;
	copy = capture_string(recording->capture, name);
	index = copy ? table_put(&list->modules, string_id(copy), 0) : NULL;
	if (!index || !ARRAY_PUSH(&list->module_paths, path))
		return false;
	*index = list->module_paths.count;
	return true;
}

static enum tw_status note_file(struct recording *recording, struct file_list *list,
				struct listed_file *file)
{
	const char *listed = (const char *)file->path.text;
	bool is_module = file->kind == LISTED_MODULE;
	const char *path = is_module && is_bare_name(listed)
				   ? in_brackets(recording, listed)
				   : capture_string(recording->capture, listed);

	if (!path || !note_build_id(recording, path, file->build_id) ||
	    (is_module && !note_module(recording, list, listed, path)))
		return TW_ENOMEM;
	return perf_keep_symbols(recording, path, file);
}

static enum tw_status read_list(struct recording *recording, struct reader files,
				struct file_list *list)
{
	enum tw_status status = TW_OK;

	if (!reader_left(&files))
		return TW_OK;
	for (uint32_t left = reader_u32(&files); left && status == TW_OK; left--) {
		struct listed_file file;

		status = read_hiperf_file(&files, &file);
		if (status == TW_OK)
			status = note_file(recording, list, &file);
		symbol_list_free(&file.symbols);
	}
	if (!files.failed)
		return status;
	return perf_lose(recording, TW_LOSS_TRUNCATED_FILE, recording->file.size,
			 "the list of files is damaged, so build IDs may be missing");
}

/* How far KASLR moved each symbol that vmlinux has too. Returns their number. */
static size_t measure_slides(const struct tw_binary *vmlinux, const struct symbol_list *kernel,
			     uint64_t slides[MAX_SLIDES])
{
	size_t count = 0;

	for (size_t i = 0;
	     kernel && i < MIN(kernel->symbols.count, MAX_SYMBOLS_TRIED) && count < MAX_SLIDES;
	     i++) {
		const struct listed_symbol *ran = &kernel->symbols.items[i];
		uint64_t linked;

		if (binary_symbol_value(vmlinux, symbol_list_name(kernel, ran), &linked))
			slides[count++] = ran->address - linked;
	}
	return count;
}

/* The slide that most symbols have. False if there is none, or KASLR cannot have given it. */
static bool agree_on_slide(const uint64_t *slides, size_t count, uint64_t *slide)
{
	for (size_t i = 0; i < count; i++) {
		size_t votes = 0;

		for (size_t other = 0; other < count; other++)
			votes += slides[other] == slides[i];
		*slide = slides[i];
		if (votes > count / 2)
			return *slide % SLIDE_ALIGNMENT == 0;
	}
	return false;
}

/*
 * Starts the map where .text ran, as simpleperf does. hiperf seldom has the kernel's build ID, so
 * the symbols must also tell whether vmlinux is the right build. Returns TW_END if it is not.
 */
static enum tw_status place_kernel(struct recording *recording, struct change *map)
{
	const struct tw_binary *vmlinux = perf_binary(recording, map->name, NULL);
	uint64_t slides[MAX_SLIDES], slide, text;

	if (!vmlinux)
		return TW_ENOMEM;

	size_t count = measure_slides(vmlinux, perf_kept_symbols(recording, map->name), slides);

	if (!count || !binary_section_address(vmlinux, ".text", &text))
		return TW_OK;
	if (agree_on_slide(slides, count, &slide)) {
		map->start = text + slide;
		map->last = UINT64_MAX;
		return TW_OK;
	}
	TRY(losses_add(
		&recording->capture->losses,
		&(struct tw_loss){ .reason = TW_LOSS_WRONG_IMAGE,
				   .count = 1,
				   .binary = vmlinux,
				   .detail = "its symbols do not lie as those recorded do" }));
	return TW_END;
}

/* Returns TW_END if the map is to be left out. */
static enum tw_status correct_map(struct recording *recording, const struct file_list *list,
				  struct change *map)
{
	if (!strcmp(map->name, PERF_KERNEL_NAME)) {
		/* As root, hiperf writes a second one, with all ones for its address. */
		if (map->start == UINT64_MAX)
			return TW_END;
		return map->start ? TW_OK : place_kernel(recording, map);
	}
	if (is_bare_name(map->name)) {
		const uint64_t *index = table_find(&list->modules, string_id(map->name), 0);

		map->name = index ? list->module_paths.items[*index - 1]
				  : in_brackets(recording, map->name);
	}
	return map->name ? TW_OK : TW_ENOMEM;
}

static enum tw_status correct_maps(struct recording *recording, const struct file_list *list)
{
	bool has_kernel = false;
	size_t kept = 0;

	ARRAY_FOR(change, &recording->changes) {
		enum tw_status status = TW_OK;

		if (change->kind == CHANGE_KERNEL_MAP) {
			bool is_kernel = !change->start && !strcmp(change->name, PERF_KERNEL_NAME);

			/* A file that repeats the record must not multiply the work. */
			status = is_kernel && has_kernel ? TW_END
							 : correct_map(recording, list, change);
			has_kernel |= is_kernel;
		}
		if (status < TW_OK)
			return status;
		if (status == TW_OK)
			recording->changes.items[kept++] = *change;
	}
	recording->changes.count = kept;
	return TW_OK;
}

enum tw_status hiperf_take_files(struct recording *recording, struct reader files)
{
	struct file_list list = { 0 };
	enum tw_status status = read_list(recording, files, &list);

	if (status == TW_OK)
		status = correct_maps(recording, &list);
	table_free(&list.modules);
	ARRAY_FREE(&list.module_paths);
	return status;
}
