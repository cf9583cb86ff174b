/*
 * A JIT compiler maps its jitdump, only so that the recording names the file. Each function in that
 * becomes a change here, at its time.
 */
#include "formats/read/perf/recording.h"
#include "image/jitdump.h"
#include "image/search.h"

/* A compiler maps its dump as soon as it has made it, so clocks that agree give one time. */
#define SAME_CLOCK_NS 1000000

#define NOT_FOUND \
	"the JIT compiler's dump was not found; put it beside the capture, or in the sysroot"
#define NOT_DATED                                                                           \
	"several functions of its jitdump lay there, and the capture has another clock or " \
	"none; record with perf record -k mono or, if emulated, with timestamps"

/* A dump, and the mapping that named it. */
struct marked_dump {
	struct jitdump dump;
	struct change mark;
	const struct tw_binary *code;
};

static bool is_mark(const struct change *change)
{
	return change->kind == CHANGE_USER_MAP && is_jitdump_path(change->name);
}

/* Puts the loads on the recorder's clock. False if that cannot be done. */
static bool convert_times(const struct recording *recording, struct marked_dump *marked)
{
	const struct clock *clock = &recording->capture->clock;
	struct jitdump *dump = &marked->dump;

	if (!recording->timed)
		return false;
	if (!dump->has_counter_times)
		return recording->is_monotonic || recording->capture->emulated ||
		       dump->created - marked->mark.time + SAME_CLOCK_NS <=
			       2 * (uint64_t)SAME_CLOCK_NS;
	ARRAY_FOR(load, &dump->loads)
		load->time = clock_nanoseconds(clock, load->time);
	return clock->mult;
}

static uint64_t last_of(const struct jit_load *load)
{
	return add_saturating(load->address, load->size - 1);
}

static enum tw_status add_load(struct recording *recording, const struct marked_dump *marked,
			       const struct jit_load *load, const struct tw_binary *code)
{
	/* A child can go on in its parent's file. In a PID namespace, its ID is of no use. */
	bool has_our_pids = marked->dump.pid == marked->mark.pid && load->pid > 0;

	return perf_add_change(recording,
			       &(struct change){ .kind = CHANGE_JIT_LOAD,
						 .pid = has_our_pids ? load->pid : marked->mark.pid,
						 .time = load->time,
						 .code = code,
						 .start = load->address,
						 .last = last_of(load),
						 .offset = load->offset });
}

static int compare_places(const void *left, const void *right)
{
	const struct jit_load *a = left;
	const struct jit_load *b = right;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->offset, b->offset);
}

/* Without times, only a function that had its addresses to itself is known to have run there. */
static enum tw_status add_undated_loads(struct recording *recording, struct marked_dump *marked)
{
	const struct tw_binary *unknown =
		perf_own_binary(recording, binary_without_file("//anon", NOT_DATED));
	const struct jit_load *highest = NULL; /* of those before, it ends last */

	if (!unknown)
		return TW_ENOMEM;
	ARRAY_SORT(&marked->dump.loads, compare_places);
	ARRAY_FOR(load, &marked->dump.loads) {
		bool follows = highest && highest->pid == load->pid;
		bool overlaps = (follows && last_of(highest) >= load->address) ||
				(load != ARRAY_LAST(&marked->dump.loads) &&
				 load[1].pid == load->pid && load[1].address <= last_of(load));

		if (!follows || last_of(load) > last_of(highest))
			highest = load;
		load->time = marked->mark.time;
		TRY(add_load(recording, marked, load, overlaps ? unknown : marked->code));
	}
	return TW_OK;
}

static enum tw_status add_loads(struct recording *recording, struct marked_dump *marked,
				const char *path)
{
	struct jitdump *dump = &marked->dump;
	struct jit_process *process = perf_jit_process(recording, marked->mark.pid);

	marked->code =
		perf_own_binary(recording, binary_from_memory(marked->mark.name, dump->code.items,
							      dump->code.count, 0));
	if (!process || !marked->code)
		return TW_ENOMEM;
	process->has_dump = true;
	TRY(binary_add_symbols(marked->code, &dump->symbols, path));
	if (!convert_times(recording, marked))
		return add_undated_loads(recording, marked);
	ARRAY_FOR(load, &dump->loads)
		TRY(add_load(recording, marked, load, marked->code));
	return TW_OK;
}

/* What runs in the process's anonymous memory is then the loss of that file. */
static enum tw_status note_missing(struct recording *recording, const struct change *mark)
{
	struct jit_process *process = perf_jit_process(recording, mark->pid);

	if (process && !process->anonymous)
		process->anonymous =
			perf_own_binary(recording, binary_without_file(mark->name, NOT_FOUND));
	return process && process->anonymous ? TW_OK : TW_ENOMEM;
}

/* A file that cannot be used, or not all of it, is a loss. */
static enum tw_status read_dump(struct recording *recording, struct change mark)
{
	struct marked_dump marked = { .mark = mark };
	struct tw_error error;
	char path[PATH_MAX];

	if (!search_jit_file(recording->input->search, mark.name, path))
		return note_missing(recording, &mark);

	enum tw_status status = jitdump_read(&marked.dump, path, &error);

	if (status != TW_OK && status != TW_ENOMEM)
		status = perf_lose(recording, TW_LOSS_MALFORMED_FILE, 0, error.message);
	if (status == TW_OK && marked.dump.loads.count)
		status = add_loads(recording, &marked, path);
	jitdump_free(&marked.dump);
	return status;
}

/*
 * Several processes can map one path: a child inherits the mapping, and containers have each their
 * own jit-1.dump. It is the file of the one that it is named for, else of the only one, else
 * nobody's.
 */
static enum tw_status find_owners(const struct recording *recording, struct table *owners)
{
	ARRAY_FOR(mark, &recording->changes) {
		if (!is_mark(mark))
			continue;

		uint64_t *owner = table_put(owners, string_id(mark->name), 0);
		int32_t named = (int32_t)strtol(basename(mark->name) + strlen("jit-"), NULL, 10);

		if (!owner)
			return TW_ENOMEM;
		*owner = 1 + id_key(!*owner || *owner == 1 + id_key(mark->pid) ? mark->pid : named);
	}
	return TW_OK;
}

static enum tw_status read_dumps(struct recording *recording, struct table *owners)
{
	/* The changes grow, and move, meanwhile. */
	for (size_t i = 0, count = recording->changes.count; i < count; i++) {
		struct change mark = recording->changes.items[i];

		if (!is_mark(&mark))
			continue;

		uint64_t *owner = table_find(owners, string_id(mark.name), 0);

		recording->changes.items[i].kind = CHANGE_NONE;
		if (*owner != 1 + id_key(mark.pid))
			continue;
		*owner = 0;
		TRY(read_dump(recording, mark));
	}
	return TW_OK;
}

enum tw_status perf_read_jitdumps(struct recording *recording)
{
	if (!recording->maps_jitdump)
		return TW_OK;

	struct table owners = { 0 };
	enum tw_status status = find_owners(recording, &owners);

	if (status == TW_OK)
		status = read_dumps(recording, &owners);
	table_free(&owners);
	return status;
}
