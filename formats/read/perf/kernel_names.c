/* Finds the kallsyms of the kernel that ran, and names the kernel's code and its modules by it. */
#include "formats/read/perf/recording.h"
#include "image/search.h"

#include <stdio.h>
#include <unistd.h>

enum {
	SLIDE_ALIGNMENT = 4096,
	MAX_IMAGE_SIZE = 1 << 30, /* a longer map merely runs to the top of memory */
	/* A file that repeats its maps must not multiply the work. */
	MAX_MAPS_OF_A_SYMBOL = 16,
};

static const struct change *kernel_map_of(const struct recording *recording)
{
	ARRAY_FOR(change, &recording->changes)
		if (maps_vmlinux(change))
			return change;
	return NULL;
}

/* The capture itself, if simpleperf put it there. NULL if there is none. */
static const char *find_file(struct recording *recording, const struct change *map,
			     char path[PATH_MAX])
{
	const struct input *input = recording->input;
	const char *name = capture_string(recording->capture, PERF_KERNEL_NAME);
	const char *id = map && map->build_id ? map->build_id : perf_build_id(recording, name);

	if (input->opts.kallsyms)
		return input->opts.kallsyms;
	if (!recording->traces_kernel)
		return NULL;
	if (recording->kallsyms.file.text.count)
		return input->name;
	snprintf(path, PATH_MAX, "%s/kcore_dir/kallsyms", input->name);
	if (input->is_folder && !access(path, F_OK))
		return path;
	return search_kallsyms(input->search, id, path) ? path : NULL;
}

/* Linux perf ends the kernel's map at _etext or, if it is newer and sees that symbol, at _edata. */
static bool ends_as_recorded(const struct recording *recording, const struct change *map)
{
	uint64_t end = map->last + 1 - recording->kallsyms_slide, text_end, data_end;

	if (recording->dialect != DIALECT_LINUX || map->last - map->start >= MAX_IMAGE_SIZE ||
	    !kallsyms_value(&recording->kallsyms, "_etext", &text_end) || end == text_end)
		return true;
	return kallsyms_value(&recording->kallsyms, "_edata", &data_end) ? end == data_end
									 : end > text_end;
}

/* It may be of another boot: perf's cache keeps the first that it saw of a build. */
static enum tw_status find_slide(struct recording *recording, const struct change *map,
				 struct tw_error *error)
{
	struct kallsyms *kallsyms = &recording->kallsyms;
	const char *anchor = map->name + strlen(PERF_KERNEL_NAME);
	uint64_t listed;

	if (!*anchor && recording->dialect == DIALECT_SIMPLEPERF)
		anchor = "_stext";
	if (!map->start || !kallsyms_value(kallsyms, anchor, &listed))
		return TW_OK;
	recording->kallsyms_slide = (map->offset ? map->offset : map->start) - listed;
	/* Modules move on their own. */
	if (recording->kallsyms_slide)
		kallsyms_drop_modules(kallsyms);
	if (recording->kallsyms_slide % SLIDE_ALIGNMENT == 0 &&
	    (!recording->input->opts.kallsyms || ends_as_recorded(recording, map)))
		return TW_OK;
	kallsyms->symbols.count = 0;
	return FAIL(error, TW_EFORMAT,
		    "%s: is of another kernel, whose code does not lie as the recorded one's does; "
		    "copy /proc/kallsyms from the machine that recorded",
		    kallsyms->file.path);
}

static enum tw_status read_file(struct recording *recording, const struct change *map,
				struct tw_error *error)
{
	struct kallsyms *kallsyms = &recording->kallsyms;
	enum tw_status parsed;

	if (recording->input->opts.kallsyms)
		kallsyms->file.text.count = 0;
	if (!kallsyms->file.text.count)
		TRY(symbol_file_load(&kallsyms->file, recording->input->opts.kallsyms, error));
	parsed = kallsyms_parse(kallsyms, error);
	if (map && parsed != TW_ENOMEM)
		TRY(find_slide(recording, map, error));
	return parsed;
}

enum tw_status perf_read_kallsyms(struct recording *recording)
{
	const struct change *map = kernel_map_of(recording);
	struct kallsyms *kallsyms = &recording->kallsyms;
	char room[PATH_MAX];
	const char *path = find_file(recording, map, room);
	struct tw_error error;
	enum tw_status status;

	if (!path)
		return TW_OK;
	kallsyms->file.path = capture_string(recording->capture, path);
	status = kallsyms->file.path ? read_file(recording, map, &error) : TW_ENOMEM;
	recording->kallsyms_room = MAX_MAPS_OF_A_SYMBOL * kallsyms->symbols.count;
	if (status == TW_OK || status == TW_ENOMEM)
		return status;
	if (recording->input->opts.kallsyms && !kallsyms->symbols.count)
		return FAIL(recording->input->error, status, "%s", error.message);
	return perf_lose(recording, TW_LOSS_MALFORMED_FILE, 0, error.message);
}

/* Is a module's path "[name]" or ".../name.ko"? The kernel turns dashes into underscores. */
static bool is_module_called(const char *path, struct text_line name)
{
	const char *own = *path == '[' ? path + 1 : basename(path);

	for (size_t i = 0; i < name.size; i++)
		if (!own[i] ||
		    (own[i] != (char)name.text[i] && (own[i] != '-' || name.text[i] != '_')))
			return false;
	return own[name.size] == ']' || own[name.size] == '.';
}

/* A module that was loaded again may lie elsewhere than kallsyms says. */
static bool lies_as_listed(const struct kallsyms *kallsyms, const char *module, size_t first)
{
	const struct kernel_symbol *symbol = &kallsyms->symbols.items[first];

	return is_module_called(module, symbol->module) &&
	       !(first && lines_equal(symbol[-1].module, symbol->module) &&
		 kernel_symbol_is_function(symbol - 1));
}

enum tw_status perf_name_kernel_code(struct recording *recording, const struct mapping *mapping)
{
	const struct kallsyms *kallsyms = &recording->kallsyms;
	const char *path = tw_binary_path(mapping->binary);
	const uint64_t slide = recording->kallsyms_slide;
	struct extent extent = { mapping->start - slide, UINT64_MAX };
	struct symbol_list list = { 0 };
	enum tw_status status;

	extent.last = add_saturating(extent.start, mapping->last - mapping->start);

	size_t first = kallsyms_from(kallsyms, extent.start);
	size_t count = kallsyms_from(kallsyms, add_saturating(extent.last, 1)) - first;
	bool is_kernel = !strcmp(path, PERF_KERNEL_NAME);
	bool is_module = !is_kernel && mapping->binary != recording->kcore;

	if (is_kernel && !count)
		return perf_give_symbols(recording, capture_string(recording->capture, path),
					 mapping->binary, mapping->origin - mapping->start);
	if (!count || (is_module && !lies_as_listed(kallsyms, path, first)) ||
	    !take_room(&recording->kallsyms_room, count))
		return TW_OK;
	status = kallsyms_list(kallsyms, extent, mapping->origin - extent.start, &list);
	if (status == TW_OK)
		status = binary_add_symbols(mapping->binary, &list, kallsyms->file.path);
	symbol_list_free(&list);
	return status;
}
