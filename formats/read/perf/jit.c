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
	struct tw_binary *binary =
		perf_own_binary(recording, binary_without_file(name, NO_FILE_PROBLEM));

	if (!binary)
		return TW_ENOMEM;
	process->anonymous = binary;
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

struct jit_process *perf_jit_process(struct recording *recording, int32_t pid)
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

static bool covers_a_file(const struct recording *recording, const struct change *map)
{
	const struct mapping *old =
		spaces_latest_mapping(recording->capture->spaces, map->pid, map->start);

	return old && old->start <= map->last && old->anchor == ANCHOR_FILE_OFFSET;
}

enum tw_status perf_map_anonymous(struct recording *recording, const struct change *map,
				  struct mapping mapping)
{
	const struct jit_process *process = perf_jit_process(recording, map->pid);

	if (!process)
		return TW_ENOMEM;
	/*
	 * Each change of protection maps the memory again, and must not hide the dump's functions.
	 */
	if (process->has_dump && !covers_a_file(recording, map))
		return TW_OK;
	if (process->anonymous)
		mapping = at_run_time(mapping, process->anonymous);
	return spaces_map(recording->capture->spaces, map->pid, map->time, &mapping);
}

enum tw_status perf_map_jit_load(struct recording *recording, const struct change *load)
{
	return spaces_map(recording->capture->spaces, load->pid, load->time,
			  &(struct mapping){ .start = load->start,
					     .last = load->last,
					     .origin = load->offset,
					     .binary = load->code,
					     .anchor = ANCHOR_ADDRESS });
}

enum tw_status perf_fork_jit(struct recording *recording, const struct change *fork)
{
	struct spaces *spaces = recording->capture->spaces;
	const uint64_t *parent = table_find(&recording->jit_of_pid, id_key(fork->parent_pid), 0);

	if (!parent)
		return TW_OK;

	bool has_dump = recording->jit_processes.items[*parent - 1].has_dump;
	struct jit_process *child = perf_jit_process(recording, fork->pid);
	const struct mapping *old;

	if (!child)
		return TW_ENOMEM;
	child->has_dump |= has_dump;
	for (uint64_t at = child->named.start;
	     child->anonymous && (old = spaces_latest_mapping(spaces, fork->pid, at)) &&
	     old->start <= child->named.last;) {
		struct mapping own = { .start = MAX(at, old->start),
				       .last = MIN(old->last, child->named.last) };
		bool is_inherited = old->anchor == ANCHOR_ADDRESS &&
				    binary_load(old->binary)->state == BINARY_NO_FILE;

		own = at_run_time(own, child->anonymous);
		if (is_inherited)
			TRY(spaces_map(spaces, fork->pid, fork->time, &own));
		if (own.last == child->named.last)
			break;
		at = own.last + 1;
	}
	return TW_OK;
}
