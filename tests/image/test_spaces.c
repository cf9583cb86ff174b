#include "image/spaces_state.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

enum {
	BINARY_SIZE = 48
};

static struct tw_binary *named(const char *name)
{
	static const uint8_t zeros[BINARY_SIZE];
	struct tw_binary *binary = binary_from_memory(name, zeros, sizeof(zeros), 0);

	REQUIRE(binary, "out of memory");
	return binary;
}

static void map(struct spaces *spaces, int32_t pid, uint64_t time, uint64_t start, uint64_t last,
		const char *name)
{
	struct mapping mapping = { start, last, 0, named(name), .anchor = ANCHOR_ADDRESS };

	REQUIRE_OK(spaces_map(spaces, pid, time, &mapping));
	binary_release(mapping.binary);
}

static struct view view_at(const struct spaces *spaces, int32_t tid, uint64_t from, uint64_t to)
{
	uint64_t until;

	return spaces_view(spaces, tid, (struct time_span){ from, to }, &until);
}

static struct code find(const struct spaces *spaces, struct view view, uint8_t memory_spaces,
			uint64_t address)
{
	return spaces_find(spaces, &view, memory_spaces, address);
}

static bool same_view(struct view a, struct view b)
{
	return views_equal(&a, &b);
}

static const char *name_of(struct code code)
{
	return code.binary ? tw_binary_path(code.binary) : code.is_ambiguous ? "?" : "";
}

/* A shell forks a child that runs ls, and the child's pid is later used again. */
static struct spaces *shell_session(void)
{
	struct spaces *spaces = spaces_new();

	map(spaces, PID_SHARED, 0, 0x1000, 0x102f, "kernel");
	map(spaces, 10, 10, 0x100, 0x12f, "sh");
	REQUIRE_OK(spaces_add_thread(spaces, 10, 11, 15, "worker"));
	REQUIRE_OK(spaces_fork(spaces, 10, 20, 20));
	map(spaces, 10, 25, 0x300, 0x32f, "plugin");
	REQUIRE_OK(spaces_exec(spaces, 20, 30));
	map(spaces, 20, 35, 0x120, 0x14f, "ls");
	map(spaces, 10, 40, 0x310, 0x317, "jit");
	map(spaces, 10, 45, 0x1010, 0x1017, "own");
	REQUIRE_OK(spaces_fork(spaces, 10, 20, 50));
	return spaces;
}

TEST(follows_fork_exec_and_remapping)
{
	static const struct {
		const char *what;
		int32_t tid;
		uint64_t from, to, address;
		const char *binary;
		uint64_t start, last;
	} rows[] = {
		{ "own", 10, 12, 12, 0x110, "sh", 0x100, 0x12f },
		{ "a thread's", 11, 16, 16, 0x110, "sh", 0x100, 0x12f },
		{ "inherited", 20, 22, 22, 0x128, "sh", 0x100, 0x12f },
		{ "the parent's, after the fork", 20, 26, 26, 0x300, "", 0x150, 0xfff },
		{ "gone with the exec", 20, 36, 36, 0x110, "", 0, 0x11f },
		{ "a span over the exec", 20, 22, 36, 0x110, "sh", 0x100, 0x11f },
		{ "two in a span", 20, 22, 36, 0x128, "?", 0x120, 0x12f },
		{ "the newer alone in that span", 20, 22, 36, 0x138, "ls", 0x130, 0x14f },
		{ "a span over a pid's reuse", 20, 45, 55, 0x128, "?", 0, 0xfff },
		{ "a later one stands in", 20, 31, 31, 0x128, "ls", 0x120, 0x14f },
		{ "the first later one", 10, 12, 12, 0x310, "plugin", 0x300, 0x32f },
		{ "replaced", 10, 40, 40, 0x310, "jit", 0x310, 0x317 },
		{ "what is left above", 10, 40, 40, 0x320, "plugin", 0x318, 0x32f },
		{ "shared, beside an own", 10, 46, 46, 0x1000, "kernel", 0x1000, 0x100f },
		{ "own before shared", 10, 46, 46, 0x1010, "own", 0x1010, 0x1017 },
		{ "a reused pid", 20, 55, 55, 0x310, "jit", 0x310, 0x317 },
		{ "an unknown thread", 99, 46, 46, 0x1010, "kernel", 0x1000, 0x102f },
		{ "the top hole", TID_UNKNOWN, 0, 0, 0x2000, "", 0x1030, UINT64_MAX },
	};
	struct spaces *spaces = shell_session();

	FOR_ROWS(row, rows) {
		struct code code = find(spaces, view_at(spaces, row->tid, row->from, row->to),
					MEMORY_ANY, row->address);

		REQUIRE(!strcmp(name_of(code), row->binary) && code.start == row->start &&
				code.last == row->last,
			"%s: '%s' %#lx to %#lx", row->what, name_of(code), code.start, code.last);
	}
	spaces_free(spaces);
}

TEST(views_change_only_where_answers_do)
{
	struct spaces *spaces = shell_session();
	uint64_t until;
	struct view first = spaces_view(spaces, 10, (struct time_span){ 0 }, &until);

	assert_int_equal(until, 40);
	assert_true(same_view(first, view_at(spaces, 11, 39, 39)));
	assert_false(
		same_view(first, spaces_view(spaces, 10, (struct time_span){ 40, 40 }, &until)));
	assert_int_equal(until, UINT64_MAX);
	assert_true(same_view(view_at(spaces, TID_UNKNOWN, 0, 0), (struct view){ 0 }));
	spaces_free(spaces);
}

TEST(names_and_lists_threads)
{
	struct spaces *spaces = shell_session();
	int32_t pid;

	REQUIRE_OK(spaces_add_thread(spaces, 10, 11, 60, NULL));
	REQUIRE_OK(spaces_add_thread(spaces, 20, 11, 70, "other"));
	assert_string_equal(spaces_thread(spaces, 11, 0)->name, "worker");
	assert_int_equal(spaces_thread(spaces, 11, 69)->pid, 10);
	assert_int_equal(spaces_thread(spaces, 11, 70)->pid, 20);
	assert_string_equal(spaces_thread(spaces, 10, 0)->name, "");
	assert_null(spaces_thread(spaces, 12, 0));
	assert_string_equal(spaces_thread_at(spaces, 4)->name, "other");
	assert_null(spaces_thread_at(spaces, 5));
	assert_int_equal(spaces_mapping_at(spaces, 3, &pid)->start, 0x120);
	assert_int_equal(pid, 20);
	assert_null(spaces_mapping_at(spaces, 6, &pid));
	spaces_free(spaces);
}

/* lld puts the headers and the code in one page of the file, at different addresses. */
TEST(looks_up_the_offset_of_the_instruction)
{
	struct tw_binary *binary = binary_new(build_elf(
		"pie", "aarch64", "-pie", ".globl _start; _start: .inst 0x11223344, 0x55667788"));
	struct mapping mapping = { 0x7000, 0x7fff, 0, binary, .anchor = ANCHOR_FILE_OFFSET };
	struct spaces *spaces = spaces_new();
	const struct segment *text;
	struct code code;
	uint64_t entry;

	REQUIRE(binary_symbol_value(binary, "_start", &entry), "no _start");
	text = binary_segment(binary, entry);
	REQUIRE(text && text->offset < 0x1000 && text->offset != entry, "another layout");
	REQUIRE_OK(spaces_map(spaces, PID_SHARED, 0, &mapping));
	code = find(spaces, (struct view){ 0 }, MEMORY_ANY, 0x7000 + text->offset + 4);
	assert_int_equal(code.start, 0x7000 + text->offset);
	assert_int_equal(code.last, code.start + 7);
	assert_int_equal(code.address, entry);
	assert_int_equal(load_le32(code.bytes), 0x11223344);
	code = find(spaces, (struct view){ 0 }, MEMORY_ANY, 0x7fff);
	assert_ptr_equal(code.binary, binary);
	assert_null(code.bytes);
	assert_int_equal(code.address, code.start - 0x7000);
	binary_release(binary);
	spaces_free(spaces);
}

/* The naive model: a process is a list, which a fork copies and a question searches. */
enum {
	MODEL_EVENTS = 60,
	MODEL_ADDRESSES = 96,
	MODEL_PIDS = 4,
};

struct event {
	uint64_t time;
	struct mapping mapping; /* with no binary, an exec */
};

struct model_process {
	int32_t pid;
	uint64_t born;
	struct event events[MODEL_EVENTS];
	size_t count;
};

struct model {
	struct model_process processes[MODEL_EVENTS + MODEL_PIDS + 1]; /* first the shared one */
	size_t count;
	uint64_t base;
	struct tw_binary *binaries[3];
};

static struct model_process *model_process(struct model *model, int32_t pid, uint64_t time)
{
	for (size_t i = model->count; i--;)
		if (model->processes[i].pid == pid && model->processes[i].born <= time)
			return &model->processes[i];
	return &model->processes[0];
}

static const struct mapping *model_find(const struct model_process *process, uint64_t from,
					uint64_t to, uint8_t space, uint64_t address)
{
	const struct mapping *found = NULL;

	for (const struct event *event = process->events; event < process->events + process->count;
	     event++) {
		const struct mapping *mapping = &event->mapping;

		if (!mapping->binary && event->time <= from)
			found = NULL;
		if (mapping->memory_spaces & space && mapping->start <= address &&
		    address <= mapping->last && (!found || event->time <= to))
			found = mapping;
	}
	return found;
}

static bool model_changes(const struct model_process *process, uint64_t from, uint64_t to,
			  uint8_t space, uint64_t address)
{
	const struct mapping *last = model_find(process, from, to, space, address);

	for (uint64_t time = from; last && time < to; time++) {
		const struct mapping *then = model_find(process, from, time, space, address);

		if (then->binary != last->binary ||
		    then->origin - then->start != last->origin - last->start)
			return true;
	}
	return false;
}

static struct mapping random_mapping(const struct model *model, struct random *random)
{
	uint64_t start = random_below(random, MODEL_ADDRESSES);
	uint64_t length = random_below(random, random_below(random, 8) ? 8 : MODEL_ADDRESSES);

	/*
	 * Half of the origins follow the address, so that overlaps with equal content are common.
	 */
	return (struct mapping){
		.start = model->base + start,
		.last = model->base + MIN(start + length, MODEL_ADDRESSES - 1),
		.origin = random_below(random, 2) ? start : random_below(random, BINARY_SIZE),
		.binary = model->binaries[random_below(random, ARRAY_SIZE(model->binaries))],
		.anchor = ANCHOR_ADDRESS,
		.memory_spaces = random_below(random, 4) ? MEMORY_ANY : 1 + random_below(random, 7),
	};
}

static void tell_random_event(struct model *model, struct spaces *spaces, struct random *random,
			      uint64_t time)
{
	int32_t pid = 1 + random_below(random, MODEL_PIDS);
	struct model_process *process = model_process(model, pid, time);
	struct event event = { .time = time };
	uint64_t kind = random_below(random, 16);

	if (kind == 0) {
		struct model_process *child = &model->processes[model->count++];

		*child = *process;
		child->pid = pid % MODEL_PIDS + 1;
		child->born = time;
		for (size_t i = 0; i < child->count; i++)
			child->events[i].time = 0;
		REQUIRE_OK(spaces_fork(spaces, pid, child->pid, time));
		return;
	}
	if (kind == 1) {
		REQUIRE_OK(spaces_exec(spaces, pid, time));
	} else {
		process = kind < 5 ? &model->processes[0] : process;
		event.mapping = random_mapping(model, random);
		REQUIRE_OK(spaces_map(spaces, process->pid, time, &event.mapping));
	}
	process->events[process->count++] = event;
}

/* Every address of a stretch gives that stretch, and holes are as wide as they can be. */
static void check_stretches(const struct model *model, const struct spaces *spaces,
			    struct view view, uint8_t memory_spaces)
{
	struct code last = find(spaces, view, memory_spaces, model->base);

	for (uint64_t i = 0; i < MODEL_ADDRESSES; i++) {
		uint64_t address = model->base + i;
		struct code code = find(spaces, view, memory_spaces, address);

		if (address <= last.last)
			assert_memory_equal(&code, &last, offsetof(struct code, is_ambiguous) + 1);
		else
			REQUIRE(code.start == address && (code.binary || last.binary ||
							  code.is_ambiguous || last.is_ambiguous),
				"a seam");
		REQUIRE(code.start <= address && address <= code.last, "a stretch elsewhere");
		last = code;
	}
}

static void ask_random_question(struct model *model, const struct spaces *spaces,
				struct random *random, uint64_t now)
{
	int32_t tid = 1 + random_below(random, MODEL_PIDS + 1);
	uint64_t to = random_below(random, now + 2);
	uint64_t from = random_below(random, 2) ? to : random_below(random, to + 1);
	uint8_t space = 1 << random_below(random, 4);
	uint64_t until;
	struct view view = spaces_view(spaces, tid, (struct time_span){ from, to }, &until);

	for (uint64_t i = 0; i < MODEL_ADDRESSES; i++) {
		uint64_t address = model->base + i;
		struct code code = find(spaces, view, space, address);
		const struct model_process *process = model_process(model, tid, to);

		if (!model_find(process, from, to, space, address))
			process = &model->processes[0];

		const struct mapping *want = model_find(process, from, to, space, address);

		if (view.process == VIEW_SEVERAL_PROCESSES) {
			assert_ptr_not_equal(model_process(model, tid, from),
					     model_process(model, tid, to));
			continue;
		}
		assert_int_equal(code.is_ambiguous,
				 model_changes(process, from, to, space, address));
		want = code.is_ambiguous ? NULL : want;
		assert_ptr_equal(code.binary, want ? want->binary : NULL);
		if (!want)
			continue;
		assert_int_equal(code.address + (address - code.start),
				 want->origin + (address - want->start));
		assert_int_equal(!!code.bytes,
				 want->origin + (address - want->start) < BINARY_SIZE);
	}
	check_stretches(model, spaces, view, space);
	check_stretches(model, spaces, view, MEMORY_ANY);
	for (uint64_t later = to; later < MIN(until, now + 2); later++)
		assert_true(same_view(view, view_at(spaces, tid, later, later)));
}

TEST(agrees_with_a_naive_model)
{
	static struct model model;

	for (size_t i = 0; i < ARRAY_SIZE(model.binaries); i++)
		model.binaries[i] = named("code");
	for (uint64_t seed = 0; seed < 150; seed++) {
		struct random random = { seed };
		struct spaces *spaces = spaces_new();

		model.base = seed % 2 ? 0 : UINT64_MAX - (MODEL_ADDRESSES - 1);
		for (model.count = 0; model.count <= MODEL_PIDS; model.count++) {
			int32_t pid = model.count ? (int32_t)model.count : PID_SHARED;

			model.processes[model.count] = (struct model_process){ .pid = pid };
			REQUIRE_OK(spaces_add_thread(spaces, pid, pid, 0, NULL));
		}
		for (uint64_t time = 1; time <= MODEL_EVENTS; time++) {
			tell_random_event(&model, spaces, &random, time);
			ask_random_question(&model, spaces, &random, time);
		}
		spaces_free(spaces);
	}
	for (size_t i = 0; i < ARRAY_SIZE(model.binaries); i++)
		binary_release(model.binaries[i]);
}

/* A JIT goes round its code cache twenty times, and forks after every tenth method. */
TEST(keeps_a_busy_jit_small)
{
	enum {
		SLOTS = 10000,
		METHODS = 20 * SLOTS,
		SLOT_SIZE = 64,
	};
	struct spaces *spaces = spaces_new();
	struct tw_binary *binary = named("jit");

	for (uint64_t n = 1; n <= METHODS; n++) {
		uint64_t start = n % SLOTS * SLOT_SIZE;
		struct mapping method = { start, start + SLOT_SIZE - 1, n << 20, binary };

		REQUIRE_OK(spaces_map(spaces, 1, n, &method));
		if (n % 10 == 0)
			REQUIRE_OK(spaces_fork(spaces, 1, n, n));
	}
	for (uint64_t n = SLOTS; n < METHODS; n += 10) {
		uint64_t next_slot = (n + 1) % SLOTS * SLOT_SIZE;
		struct view parent = view_at(spaces, 1, n + 1, n + 1);
		struct view child = view_at(spaces, n, METHODS, METHODS);

		assert_int_equal(find(spaces, parent, MEMORY_ANY, next_slot).address >> 20, n + 1);
		assert_int_equal(find(spaces, child, MEMORY_ANY, next_slot).address >> 20,
				 n + 1 - SLOTS);
	}
	assert_in_range(spaces->pieces.nodes.count / METHODS, 1, 30);
	binary_release(binary);
	spaces_free(spaces);
}

RUN_TESTS(cmocka_unit_test(follows_fork_exec_and_remapping),
	  cmocka_unit_test(views_change_only_where_answers_do),
	  cmocka_unit_test(names_and_lists_threads),
	  cmocka_unit_test(looks_up_the_offset_of_the_instruction),
	  cmocka_unit_test(agrees_with_a_naive_model), cmocka_unit_test(keeps_a_busy_jit_small))
