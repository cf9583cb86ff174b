/* Tells the address spaces what happened, in the order of time. */
#include "formats/read/perf/recording.h"
#include "image/archive.h"
#include "image/search.h"

#include <stdio.h>

struct tw_binary *perf_own_binary(struct recording *recording, struct tw_binary *binary)
{
	if (binary && ARRAY_PUSH(&recording->binaries, binary))
		return binary;
	binary_release(binary);
	return NULL;
}

static bool is_of_kernel(const char *path)
{
	return strstr(path, ".ko") || (*path == '[' && strcmp(path, "[vdso]") != 0);
}

static bool add_binary(struct recording *recording, const char *path, const char *build_id)
{
	struct tw_binary *binary = perf_own_binary(
		recording, binary_recorded(recording->input->search, path, build_id));

	if (!binary)
		return false;
	/* perf maps the kernel even if it is not traced, and vmlinux is very large. */
	if (!recording->traces_kernel && is_of_kernel(path))
		binary_forbid_download(binary);
	if (!is_of_kernel(path))
		binary_expect_offsets(binary);
	/* The kernel's symbols must wait until it is placed. */
	return !strcmp(path, PERF_KERNEL_NAME) ||
	       strcmp(build_id, perf_build_id(recording, path)) != 0 ||
	       perf_give_symbols(recording, path, binary, 0) == TW_OK;
}

const struct tw_binary *perf_binary(struct recording *recording, const char *path,
				    const char *build_id)
{
	if (!build_id || !*build_id)
		build_id = perf_build_id(recording, path);

	uint64_t *index = table_put(&recording->binary_index, string_id(path),
				    *build_id ? string_id(build_id) : 0);

	if (!index || (!*index && !add_binary(recording, path, build_id)))
		return NULL;
	if (!*index)
		*index = recording->binaries.count;
	return recording->binaries.items[*index - 1];
}

/* Android maps a library straight from its APK. It gets the name that simpleperf would give it. */
static enum tw_status find_library_in_apk(struct recording *recording, struct mapping *mapping)
{
	const char *apk = tw_binary_path(mapping->binary);
	const char *suffix = strrchr(apk, '.');
	struct archive_member member;
	char name[PATH_MAX];

	if (!suffix || strcmp(suffix, ".apk") != 0 ||
	    !binary_find_member(mapping->binary, mapping->origin, &member))
		return TW_OK;
	snprintf(name, sizeof(name), "%s!/%.*s", apk, (int)member.name.size, member.name.text);

	const char *path = capture_string(recording->capture, name);

	mapping->binary = path ? perf_binary(recording, path, NULL) : NULL;
	mapping->origin -= member.offset;
	return mapping->binary ? TW_OK : TW_ENOMEM;
}

static enum tw_status map_user(struct recording *recording, const struct change *map)
{
	struct mapping mapping = {
		.start = map->start,
		.last = map->last,
		.origin = map->offset,
		.binary = map->code ? map->code : perf_binary(recording, map->name, map->build_id),
		.anchor = ANCHOR_FILE_OFFSET,
		.tid = map->tid,
		.memory_spaces = MEMORY_ANY,
	};

	if (!mapping.binary)
		return TW_ENOMEM;
	/* Old kernels give the vDSO's address in place of its offset. */
	if (!strcmp(map->name, "[vdso]") && map->offset == map->start)
		mapping.origin = 0;
	TRY(find_library_in_apk(recording, &mapping));
	TRY(perf_find_copied_text(recording, map, &mapping));
	if (is_anonymous(map->name) && binary_load(mapping.binary)->state == BINARY_NO_FILE)
		return perf_map_anonymous(recording, map, mapping);
	return spaces_map(recording->capture->spaces, map->pid, map->time, &mapping);
}

static enum tw_status fork_task(struct recording *recording, const struct change *fork)
{
	struct spaces *spaces = recording->capture->spaces;
	const struct thread *parent = spaces_thread(spaces, fork->parent_tid, fork->time);
	const char *name = parent ? capture_string(recording->capture, parent->name) : "";

	if (!name)
		return TW_ENOMEM;
	if (fork->pid != fork->parent_pid && fork->parent_pid >= 0) {
		TRY(spaces_fork(spaces, fork->parent_pid, fork->pid, fork->time));
		TRY(perf_fork_jit(recording, fork));
	}
	return spaces_add_thread(spaces, fork->pid, fork->tid, fork->time, *name ? name : NULL);
}

/* The kernel maps a program before its loader, and in /proc it comes first too. */
static enum tw_status note_program(struct recording *recording, const struct change *change)
{
	const uint64_t *parents = table_find(&recording->programs, id_key(change->parent_pid), 0);
	uint64_t inherited = parents ? *parents : 0;
	uint64_t *program = table_put(&recording->programs, id_key(change->pid), 0);

	if (!program)
		return TW_ENOMEM;
	if (change->kind == CHANGE_FORK)
		*program = inherited;
	else if (change->kind == CHANGE_EXEC)
		*program = 0;
	else if (change->kind == CHANGE_USER_MAP && !*program)
		*program = 1 + (uint64_t)(change - recording->changes.items);
	return TW_OK;
}

static enum tw_status tell(struct recording *recording, const struct change *change)
{
	struct spaces *spaces = recording->capture->spaces;

	TRY(note_program(recording, change));
	switch (change->kind) {
	case CHANGE_USER_MAP:
		return map_user(recording, change);
	case CHANGE_KERNEL_MAP:
		return perf_map_kernel(recording, change);
	case CHANGE_JIT_LOAD:
		return perf_map_jit_load(recording, change);
	case CHANGE_POKE:
		return perf_map_poke(recording, change);
	case CHANGE_KSYMBOL:
	case CHANGE_KSYMBOL_END:
		return perf_map_ksymbol(recording, change);
	case CHANGE_FORK:
		return fork_task(recording, change);
	case CHANGE_BPF_PROGRAM:
	case CHANGE_NONE:
		return TW_OK;
	case CHANGE_EXEC:
		TRY(spaces_exec(spaces, change->pid, change->time));
		break;
	case CHANGE_THREAD:
		break;
	}
	return spaces_add_thread(spaces, change->pid, change->tid, change->time, change->name);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

/* At one moment, a thread leaves before the next comes. */
static int compare_switches(const void *left, const void *right)
{
	const struct thread_switch *a = left;
	const struct thread_switch *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->tid, b->tid);
}

enum tw_status perf_add_spaces(struct recording *recording)
{
	struct tw_capture *capture = recording->capture;

	/* With some missing, the others would put threads where they were not. */
	if (recording->incomplete || !recording->timed)
		capture->has_all_switches = false;
	ARRAY_SORT(&capture->switches, compare_switches);
	TRY(perf_read_jitdumps(recording));
	ARRAY_SORT(&recording->changes, compare_changes);
	TRY(perf_find_bpf_code(recording));
	TRY(perf_read_kallsyms(recording));
	TRY(perf_prepare_kernel(recording));
	ARRAY_FOR(change, &recording->changes) {
		enum tw_status status = tell(recording, change);

		if (status == TW_ELIMIT)
			return FAIL(recording->input->error, status,
				    "%s: has more than %s, which is the limit; "
				    "record fewer processes, or for a shorter time",
				    recording->input->name, spaces_limit(capture->spaces));
		TRY(status);
	}
	return perf_complete_kernel(recording);
}
