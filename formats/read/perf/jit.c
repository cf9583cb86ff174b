/* Code that a JIT compiler made. No file stands behind it, but the compiler may tell of it. */
#include "formats/read/perf/recording.h"
#include "image/search.h"
#include "image/symbols/perf_map.h"

#include <stdio.h>

/* A file that cannot be used, or not all of it, is a loss. */
static enum tw_status read_perf_map(struct recording *recording, const char *path,
				    struct symbol_list *list)
{
	struct symbol_file file = { .path = path };
	struct tw_error error;
	enum tw_status status = symbol_file_load(&file, false, &error);

	if (status == TW_OK)
		status = perf_map_parse(&file, list, &error);
	ARRAY_FREE(&file.text);
	if (status == TW_OK || status == TW_ENOMEM)
		return status;
	return perf_lose(recording, TW_LOSS_MALFORMED_FILE, 0, error.message);
}

static enum tw_status make_perf_map(struct recording *recording, const char *name,
				    struct symbol_list *list, const char *origin,
				    struct jit_process *process)
{
	struct tw_binary *binary = perf_own_binary(recording, binary_without_file(name));

	if (!binary)
		return TW_ENOMEM;
	process->perf_map = binary;
	process->named = (struct extent){ UINT64_MAX, 0 };
	ARRAY_FOR(symbol, &list->symbols) {
		process->named.start = MIN(process->named.start, symbol->address);
		process->named.last =
			MAX(process->named.last, symbol->address + (symbol->size - 1));
	}
	return binary_add_symbols(binary, list, origin);
}

static enum tw_status find_perf_map(struct recording *recording, int32_t pid,
				    struct jit_process *process)
{
	char name[sizeof("/tmp/perf--2147483648.map")], path[PATH_MAX];
	struct symbol_list list = { 0 };
	enum tw_status status;

	snprintf(name, sizeof(name), "/tmp/perf-%d.map", pid);

	/* simpleperf copies it into the capture. */
	const char *listed = capture_string(recording->capture, basename(name));
	struct symbol_list *kept = perf_kept_symbols(recording, listed);

	if (!listed)
		return TW_ENOMEM;
	if (kept)
		return make_perf_map(recording, name, kept, "the capture", process);
	if (!search_jit_file(recording->input->search, name, path))
		return TW_OK;
	status = read_perf_map(recording, path, &list);
	if (status == TW_OK && list.symbols.count)
		status = make_perf_map(recording, name, &list, path, process);
	symbol_list_free(&list);
	return status;
}

/* It lasts until the next call. NULL if memory ran out. */
static struct jit_process *jit_process_of(struct recording *recording, int32_t pid)
{
	size_t known = recording->jit_processes.count;
	size_t number = TABLE_NUMBER(&recording->jit_of_pid, id_key(pid), 0,
				     &recording->jit_processes, (struct jit_process){ 0 });
	struct jit_process *process = number ? &recording->jit_processes.items[number - 1] : NULL;

	return number > known && find_perf_map(recording, pid, process) != TW_OK ? NULL : process;
}

static struct mapping at_run_time(struct mapping mapping, const struct tw_binary *binary)
{
	mapping.binary = binary;
	mapping.anchor = ANCHOR_ADDRESS;
	mapping.origin = mapping.start;
	return mapping;
}

enum tw_status perf_map_anonymous(struct recording *recording, const struct change *map,
				  struct mapping mapping)
{
	const struct jit_process *process = jit_process_of(recording, map->pid);

	if (!process)
		return TW_ENOMEM;
	if (process->perf_map)
		mapping = at_run_time(mapping, process->perf_map);
	return spaces_map(recording->capture->spaces, map->pid, map->time, &mapping);
}

enum tw_status perf_fork_jit(struct recording *recording, const struct change *fork)
{
	struct spaces *spaces = recording->capture->spaces;
	const uint64_t *parent = table_find(&recording->jit_of_pid, id_key(fork->parent_pid), 0);

	if (!parent)
		return TW_OK;

	const struct jit_process *child = jit_process_of(recording, fork->pid);
	const struct mapping *old;

	if (!child)
		return TW_ENOMEM;
	for (uint64_t at = child->named.start;
	     child->perf_map && (old = spaces_latest_mapping(spaces, fork->pid, at)) &&
	     old->start <= child->named.last;) {
		struct mapping own = { .start = MAX(at, old->start),
				       .last = MIN(old->last, child->named.last) };
		bool is_inherited = old->anchor == ANCHOR_ADDRESS &&
				    binary_load(old->binary)->state == BINARY_NO_FILE;

		own = at_run_time(own, child->perf_map);
		if (is_inherited)
			TRY(spaces_map(spaces, fork->pid, fork->time, &own));
		if (own.last == child->named.last)
			break;
		at = own.last + 1;
	}
	return TW_OK;
}
