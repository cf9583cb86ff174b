/* Threads that move between CPUs, times, and the cost of the index, on trace with known answers. */
#include "analysis/history/history.h"
#include "formats/write/history/print.h"
#include "record/encoder/frames.h"
#include "record/encoder/path.h"
#include "tests/support/encoding.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"

/* The code is LOOPS loops, each LOOP_LENGTH - 1 NOPs and a conditional branch back. */
enum {
	BASE = 0x10000,
	LOOPS = 64,
	LOOP_LENGTH = 10,
	CPUS = 3,
	THREAD = 7,
	OTHER_THREAD = 8,
	SYSTEM_CALL = 2,
};

#define A64_NOP		 0xd503201f
#define A64_BNE_TO_START (0x54000001 | FIELD_PREP(GENMASK(23, 5), 1 - LOOP_LENGTH))

struct machine {
	struct tw_capture *capture;
	struct path_encoder cpus[CPUS];
	struct formatter formatter;
};

static struct code_address loop_address(unsigned loop)
{
	return (struct code_address){ BASE + 4 * LOOP_LENGTH * loop };
}

static void start(struct machine *machine, struct path_opts opts)
{
	uint8_t code[4 * LOOPS * LOOP_LENGTH];

	*machine = (struct machine){ 0 };
	for (size_t i = 0; i < sizeof(code) / 4; i++)
		store_le(code + 4 * i, (i + 1) % LOOP_LENGTH ? A64_NOP : A64_BNE_TO_START, 4);
	REQUIRE_OK(tw_capture_new(&machine->capture));
	REQUIRE_OK(tw_capture_add_mapping(machine->capture,
					  TW_OPTS(tw_mapping_opts, .path = "loops", .address = BASE,
						  .length = sizeof(code), .code = code)));
	for (int32_t cpu = 0; cpu < CPUS; cpu++) {
		struct tw_unit unit = plain_unit(TW_PROTOCOL_ETM4, cpu);

		unit.registers.trcconfigr |= TRCCONFIGR_CID | TRCCONFIGR_TS;

		struct etm_config config = etm_config_of(&unit);

		add_unit(machine->capture, &unit, 0);
		path_init(&machine->cpus[cpu], &config, &opts);
	}
}

static void resume(struct path_encoder *cpu, int32_t tid, unsigned loop)
{
	path_trace_on(cpu, loop_address(loop),
		      &(struct tw_context){ .context_id = tid,
					    .security = TW_NON_SECURE,
					    .aarch64 = true,
					    .has_context_id = true });
}

static void spin(struct path_encoder *cpu, unsigned loop, unsigned turns, uint64_t time_a_turn)
{
	for (; turns; turns--) {
		cpu->time += time_a_turn;
		path_branch(cpu, &(struct path_branch){ loop_address(loop + 1), loop_address(loop),
							.taken = true });
	}
}

static void end_run(struct machine *machine, int32_t cpu)
{
	path_flush(&machine->cpus[cpu]);
	feed_in_pieces(machine->capture, cpu, &machine->cpus[cpu].packets.out, IN_ONE_PIECE);
	REQUIRE_OK(tw_capture_end_run(machine->capture, cpu));
	path_forget_bytes(&machine->cpus[cpu]);
}

static struct tw_history *open_thread(const struct machine *machine, int32_t tid)
{
	struct tw_history *history;

	REQUIRE_OK(tw_history_new(machine->capture,
				  TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TID, .tid = tid),
				  &history));
	return history;
}

static void stop(struct machine *machine, struct tw_history *history)
{
	tw_history_free(history);
	tw_capture_free(machine->capture);
	FOR_ROWS(cpu, machine->cpus)
		ARRAY_FREE(&cpu->packets.out);
	ARRAY_FREE(&machine->formatter.out);
}

enum order {
	BY_TIMESTAMPS, /* each CPU has one run */
	BY_RUNS,
	BY_FRAMES, /* in one run */
};

/* The thread runs each loop in turn, on a CPU of chance. Returns how often that changed. */
static unsigned migrate(struct machine *machine, enum order order, int32_t cpus[LOOPS],
			struct random *random)
{
	unsigned changes = 0;

	for (unsigned loop = 0; loop < LOOPS; loop++) {
		int32_t number = cpus[loop] = random_below(random, CPUS);
		struct path_encoder *cpu = &machine->cpus[number];

		changes += loop && number != cpus[loop - 1];
		cpu->time = 1000 * (loop + 1);
		if (order == BY_RUNS && cpu->started)
			path_sync(cpu);
		for (int32_t tid = THREAD; tid <= THREAD + (int32_t)random_below(random, 2);
		     tid++) {
			resume(cpu, tid, loop);
			spin(cpu, loop, 1, 100);
			path_exception(cpu, SYSTEM_CALL, loop_address(loop));
		}
		path_flush(cpu);
		if (order == BY_RUNS)
			end_run(machine, number);
		if (order != BY_FRAMES)
			continue;
		formatter_put(&machine->formatter, FIRST_TRACE_ID + number, cpu->packets.out.items,
			      cpu->packets.out.count);
		path_forget_bytes(cpu);
	}
	for (int32_t cpu = 0; order == BY_TIMESTAMPS && cpu < CPUS; cpu++)
		end_run(machine, cpu);
	if (order == BY_FRAMES) {
		formatter_flush(&machine->formatter);
		add_frames(machine->capture, TW_FRAMING_MEMORY, &machine->formatter.out);
	}
	return changes;
}

/* One index of all threads gives each the items of its own index. */
static void expect_same_among_all_threads(struct machine *machine)
{
	const struct tw_item *item, *expected;
	struct tw_history *all;

	REQUIRE_OK(history_new_of_all_threads(machine->capture, NULL, &all));
	for (size_t thread = 2; thread--;) {
		struct tw_history *own = open_thread(machine, tw_history_thread(all, thread)->tid);

		history_choose_thread(all, thread);
		while (tw_history_next(own, &expected) == TW_OK) {
			REQUIRE_OK(tw_history_next(all, &item));
			assert_memory_equal(item, expected, offsetof(struct tw_item, has_sync));
		}
		assert_int_equal(tw_history_next(all, &item), TW_END);
		tw_history_free(own);
	}
	tw_history_free(all);
}

TEST(follows_a_thread_across_cpus)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		enum order order = seed % 3;
		struct machine machine;
		int32_t cpus[LOOPS];

		start(&machine, (struct path_opts){ .timestamps = order == BY_TIMESTAMPS });

		unsigned changes = migrate(&machine, order, cpus, &(struct random){ seed });
		struct tw_history *history = open_thread(&machine, THREAD);
		const struct tw_history_stats *stats = tw_history_stats(history);
		const struct tw_item *item;
		uint64_t seen = 0;

		while (tw_history_next(history, &item) == TW_OK) {
			uint64_t loop = seen / LOOP_LENGTH;

			if (item->kind != TW_ITEM_INSTRUCTION)
				continue;
			assert_int_equal(item->address, BASE + 4 * seen++);
			assert_int_equal(item->unit->cpu, cpus[loop]);
			if (order == BY_TIMESTAMPS)
				assert_in_range(item->time - 1000 * (loop + 1), 0, 100);
		}
		assert_int_equal(seen, LOOPS * LOOP_LENGTH);
		assert_int_equal(stats->events[TW_EVENT_CPU_CHANGE], changes);
		/* A Trace On belongs to the thread that follows it. */
		assert_int_equal(stats->events[TW_EVENT_TRACE_ON], LOOPS);
		assert_int_equal(stats->events[TW_EVENT_EXCEPTION], LOOPS);
		assert_int_equal(tw_history_thread(history, 1)->tid, OTHER_THREAD);
		assert_null(tw_history_thread(history, 2));
		expect_same_among_all_threads(&machine);
		stop(&machine, history);
	}
}

static void tick(struct path_encoder *cpu, uint64_t time)
{
	cpu->time = time;
	path_timestamp(cpu);
}

static uint64_t time_of_instruction(struct tw_history *history, uint64_t number)
{
	const struct tw_item *item;

	for (uint64_t id = 0;; id++) {
		REQUIRE_OK(tw_history_seek(history, id, &item));
		if (item->kind == TW_ITEM_INSTRUCTION && !number--)
			return item->time;
	}
}

TEST(interpolates_times_and_leaves_idle_time_out)
{
	/* Stretches of 1000 instructions, at 10 ticks each. Events take a share too. */
	static const struct {
		uint64_t instruction;
		uint64_t time;
	} rows[] = {
		{ 0, 1000 },	   { 500, 6000 },
		{ 999, 11000 },	   { 1500, 16000 },   /* before the pause, at the pace so far */
		{ 1999, 21000 },   { 2000, 990000 },  /* after it, back from the next timestamp */
		{ 2999, 1000000 }, { 3500, 1000000 }, /* the counter goes back, and time does not */
		{ 4500, 1002500 }, /* past the last timestamp, at the mean time_per_item */
	};

	for (uint64_t scale = 1; scale <= 2; scale++) {
		struct machine machine;
		struct path_encoder *cpu = machine.cpus;

		start(&machine, (struct path_opts){ 0 });
		machine.capture->units.items[0].system_time = true;
		machine.capture->clock.mult = scale == 1 ? 0 : scale;
		resume(cpu, THREAD, 0);
		tick(cpu, 1000);
		spin(cpu, 0, 100, 0);
		tick(cpu, 11000);
		spin(cpu, 0, 100, 0);
		path_exception(cpu, SYSTEM_CALL, loop_address(0));
		resume(cpu, THREAD, 0);
		spin(cpu, 0, 100, 0);
		tick(cpu, 1000000);
		spin(cpu, 0, 100, 0);
		tick(cpu, 5);
		spin(cpu, 0, 100, 0);
		end_run(&machine, 0);

		struct tw_history *history = open_thread(&machine, THREAD);

		assert_int_equal(tw_history_stats(history)->time_unit,
				 scale == 1 ? TW_TIME_TICKS : TW_TIME_NANOSECONDS);
		FOR_ROWS(row, rows)
			assert_in_range(time_of_instruction(history, row->instruction) / scale,
					row->time - 40, row->time + 40);
		stop(&machine, history);
	}
}

TEST(keeps_the_index_small_and_windows_short)
{
	static const struct {
		const char *name;
		struct path_opts opts;
		unsigned turns; /* between two system calls */
		bool tiny_runs;
		unsigned others; /* stretches of another thread, for each of ours */
	} rows[] = {
		{ "one sync point", { 0 }, 1000 },
		{ "dense syncs and timestamps", { .sync_period = 64, .timestamps = true }, 20 },
		{ "tiny runs", { .timestamps = true }, 20, true },
		{ "a rare thread", { .timestamps = true }, 200, false, 99 },
	};
	const uint64_t turns = 200000;
	/* A step ends the window, and an atom packet stands for 24 turns at most. */
	const uint64_t most_items = DEFAULT_WINDOW_LIMITS.window_items +
				    DEFAULT_WINDOW_LIMITS.step_size * 24 * LOOP_LENGTH;

	FOR_ROWS(row, rows) {
		struct random random = { 1 };
		struct machine machine;
		struct path_encoder *cpu = machine.cpus;

		start(&machine, row->opts);
		for (unsigned i = 0; i < turns / row->turns; i++) {
			if (row->tiny_runs && i)
				path_sync(cpu);
			resume(cpu, i % (row->others + 1) ? OTHER_THREAD : THREAD, 0);
			spin(cpu, 0, row->turns, 3);
			path_exception(cpu, SYSTEM_CALL, loop_address(0));
			if (row->tiny_runs)
				end_run(&machine, 0);
		}
		end_run(&machine, 0);

		struct tw_history *history = open_thread(&machine, THREAD);
		const struct tw_history_stats *stats = tw_history_stats(history);
		const struct tw_item *item;

		assert_int_equal(stats->instructions, turns * LOOP_LENGTH / (row->others + 1));
		REQUIRE(stats->index_bytes < turns * LOOP_LENGTH / 50, "%s: %d bytes", row->name,
			(int)stats->index_bytes);
		for (unsigned i = 0; i < 10; i++) {
			uint64_t before = stats->items_decoded;

			REQUIRE_OK(tw_history_seek(history, random_below(&random, stats->items),
						   &item));
			assert_in_range(stats->items_decoded - before, 0, most_items);
		}
		stop(&machine, history);
	}
}

TEST(lists_options_that_tell_histories_apart)
{
	struct machine machine;
	struct bytes text = { 0 };
	struct out out;

	start(&machine, (struct path_opts){ 0 });
	for (int32_t cpu = 0; cpu < CPUS; cpu++) {
		resume(&machine.cpus[cpu], cpu < 2 ? 0 : THREAD, 0);
		spin(&machine.cpus[cpu], 0, 1, 0);
		end_run(&machine, cpu);
		/* As in a snapshot that has one CPU's trace in several buffers. */
		machine.capture->units.items[cpu].info.cpu = 0;
		machine.capture->units.items[cpu].info.name = "etm";
		machine.capture->runs.items[cpu].info.buffer = cpu ? "second" : "first";
	}

	struct tw_history *history = open_thread(&machine, THREAD);

	out_to_memory(&out, &text);
	print_threads(&(struct history_printer){ &out, history }, TW_OPTS(tw_decode_opts, 0),
		      "thread");
	out_char(&out, '\0');
	assert_true(out_flush(&out));
	assert_non_null(strstr((char *)text.items, "--tid 0 --cpu 0 --buffer first "));
	assert_non_null(strstr((char *)text.items, "--tid 0 --cpu 0 --buffer second "));
	assert_non_null(strstr((char *)text.items, "--tid 7  "));
	ARRAY_FREE(&text);
	stop(&machine, history);
}

static bool cancel(void *context, uint64_t done, uint64_t total)
{
	return !context && done > total;
}

TEST(handles_no_thread_and_wrong_calls)
{
	struct tw_history *history = NULL;
	const struct tw_item *item;
	struct machine machine;

	start(&machine, (struct path_opts){ 0 });
	resume(machine.cpus, THREAD, 0);
	spin(machine.cpus, 0, 1, 0);
	end_run(&machine, 0);
	assert_int_equal(tw_history_new(machine.capture,
					TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TIME),
					&history),
			 TW_EINVAL);
	assert_int_equal(tw_history_new(machine.capture,
					TW_OPTS(tw_decode_opts, .progress = cancel), &history),
			 TW_ECANCELED);
	history = open_thread(&machine, OTHER_THREAD);
	assert_null(tw_history_stats(history)->thread);
	assert_int_equal(tw_history_thread(history, 0)->instructions, LOOP_LENGTH);
	assert_int_equal(tw_history_next(history, &item), TW_END);
	assert_int_equal(tw_history_previous(history, &item), TW_END);
	assert_int_equal(tw_history_seek(history, TW_HISTORY_LAST, &item), TW_END);
	assert_int_equal(tw_history_seek_time(history, 1, &item), TW_END);
	stop(&machine, history);
}

RUN_TESTS(cmocka_unit_test(follows_a_thread_across_cpus),
	  cmocka_unit_test(interpolates_times_and_leaves_idle_time_out),
	  cmocka_unit_test(keeps_the_index_small_and_windows_short),
	  cmocka_unit_test(lists_options_that_tell_histories_apart),
	  cmocka_unit_test(handles_no_thread_and_wrong_calls))
