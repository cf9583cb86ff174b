/* The cursor gives what a straight decode gives, however it moves and however fine its index is. */
#include "analysis/calls/calls.h"
#include "analysis/history/history.h"
#include "record/encoder/frames.h"
#include "tests/support/scenario.h"

enum {
	SEEDS = 150,
	MOVES = 150,
};

#define ONE_WINDOW ((struct window_limits){ 1 << 14, UINT32_MAX, UINT32_MAX })

struct items {
	ARRAY(struct tw_item) all;
};

static struct items read_all(struct tw_history *history)
{
	struct items items = { 0 };
	const struct tw_item *item;
	enum tw_status status;

	while ((status = tw_history_next(history, &item)) == TW_OK) {
		REQUIRE(item->id == items.all.count, "IDs are not dense");
		REQUIRE(!item->id || item->time >= ARRAY_LAST(&items.all)->time, "time goes back");
		REQUIRE(ARRAY_PUSH(&items.all, *item), "no memory");
	}
	assert_int_equal(status, TW_END);
	return items;
}

static void check_stats(const struct tw_history *history, const struct items *items)
{
	const struct tw_history_stats *stats = tw_history_stats(history);
	struct tw_history_stats counted = { 0 };

	ARRAY_FOR(item, &items->all) {
		if (item->kind == TW_ITEM_INSTRUCTION)
			counted.instructions++;
		else if (item->kind == TW_ITEM_EVENT)
			counted.events[item->event]++;
		else
			(item->fatal ? counted.fatal_errors : counted.errors)[item->error.reason]++;
	}
	assert_int_equal(stats->items, items->all.count);
	assert_int_equal(stats->instructions, counted.instructions);
	assert_memory_equal(stats->events, counted.events, sizeof(counted.events));
	assert_memory_equal(stats->errors, counted.errors, sizeof(counted.errors));
	assert_memory_equal(stats->fatal_errors, counted.fatal_errors, sizeof(counted.errors));
}

static bool is_instruction_of(const struct tw_item *item, const struct tw_element *element)
{
	return item->kind == TW_ITEM_INSTRUCTION && item->offset == element->offset &&
	       item->unit == element->unit && item->instruction.isa == element->range.isa;
}

/* The instructions must tile the range, which the follower measured with the scanner. */
static const struct tw_item *match_range(const struct tw_item *item, const struct tw_item *end,
					 const struct tw_element *element)
{
	const struct tw_range *range = &element->range;
	const struct segment *code = binary_segment(range->binary, range->binary_start);
	uint64_t address = range->start;

	for (uint32_t i = 0; i < range->instructions; i++, item++) {
		REQUIRE(item < end && is_instruction_of(item, element), "not this range");
		assert_int_equal(item->address, address);
		assert_ptr_equal(item->binary, range->binary);
		assert_int_equal(item->binary_address - range->binary_start,
				 address - range->start);
		assert_memory_equal(item->instruction.bytes,
				    code->bytes + (item->binary_address - code->address),
				    item->instruction.size);
		assert_int_equal(item->instruction.taken,
				 range->taken && i + 1 == range->instructions);
		address += item->instruction.size;
	}
	assert_int_equal(address, range->end);
	return item;
}

static bool is_item(const struct tw_element *element)
{
	enum tw_item_event event;

	return element->kind == TW_ELEMENT_RANGE || element->kind == TW_ELEMENT_GAP ||
	       event_of(element, &event);
}

/* A CPU's history is all its elements. A thread's has its ranges, with events among them. */
static void match_elements(const struct items *items, const struct element_list *elements,
			   const struct tw_thread *thread, const struct tw_unit *unit, bool is_all)
{
	const struct tw_item *item = items->all.items;
	const struct tw_item *end = item + items->all.count;
	const struct tw_run *run = NULL;
	uint64_t timestamp = 0, sync = 0;

	ARRAY_FOR(element, elements) {
		if (element->unit != unit || !is_item(element))
			continue;
		if (element->run != run)
			sync = 0;
		run = element->run;
		if (element->kind == TW_ELEMENT_TIMESTAMP && element->timestamp.value)
			timestamp = element->timestamp.value;
		if (element->kind == TW_ELEMENT_SYNC)
			sync = element->offset + 1;
		if (!is_all && (element->kind != TW_ELEMENT_RANGE || element->tid != thread->tid))
			continue;
		while (!is_all && item < end && item->kind != TW_ITEM_INSTRUCTION)
			item++;
		REQUIRE(item < end, "the history ends early");
		assert_int_equal(item->offset, element->offset);
		assert_int_equal(item->timestamp, timestamp);
		assert_int_equal(item->sync_offset + item->has_sync, sync);
		item = element->kind == TW_ELEMENT_RANGE ? match_range(item, end, element)
							 : item + 1;
	}
	while (!is_all && item < end && item->kind != TW_ITEM_INSTRUCTION)
		item++;
	assert_ptr_equal(item, end);
}

static void expect_item(enum tw_status status, const struct tw_item *item,
			const struct items *items, uint64_t id, uint64_t *cursor)
{
	if (id >= items->all.count) {
		assert_int_equal(status, TW_END);
		return;
	}

	const struct tw_item *wanted = &items->all.items[id];

	REQUIRE_OK(status);
	assert_memory_equal(item, wanted, offsetof(struct tw_item, fatal) + 1);
	if (item->kind == TW_ITEM_INSTRUCTION)
		assert_memory_equal(&item->instruction, &wanted->instruction,
				    offsetof(struct tw_instruction, taken) + 1);
	*cursor = id;
}

static void move_at_random(struct tw_history *history, const struct items *items,
			   struct random *random)
{
	uint64_t count = items->all.count;
	uint64_t cursor = UINT64_MAX;
	const struct tw_item *item = NULL;

	REQUIRE(items->all.items, "no items");
	for (unsigned move = 0; move < MOVES; move++) {
		uint64_t id = random_below(random, count + 2);
		uint64_t time = items->all.items[MIN(id, count - 1)].time + random_below(random, 2);
		uint64_t windows = tw_history_stats(history)->windows_decoded;
		unsigned kind = random_below(random, 4);
		enum tw_status status;

		if (kind == 0) {
			status =
				tw_history_seek(history, id == count ? TW_HISTORY_LAST : id, &item);
			expect_item(status, item, items, id - (id == count), &cursor);
		} else if (kind == 1) {
			for (id = 0; id < count && items->all.items[id].time < time;)
				id++;
			status = tw_history_seek_time(history, time, &item);
			expect_item(status, item, items, id, &cursor);
		}
		assert_in_range(tw_history_stats(history)->windows_decoded - windows, 0, 1);
		for (unsigned steps = kind > 1 ? random_below(random, 40) : 0; steps; steps--) {
			status =
				(kind == 2 ? tw_history_next : tw_history_previous)(history, &item);
			expect_item(status, item, items, kind == 2 ? cursor + 1 : cursor - 1,
				    &cursor);
		}
	}
}

struct nesting {
	uint64_t depth;
	uint64_t instructions; /* of the outermost calls */
	struct history_position last;
};

static void pass_position(struct nesting *nesting, const struct history_position *position)
{
	assert_true(position->id >= nesting->last.id && position->time >= nesting->last.time &&
		    position->instructions >= nesting->last.instructions);
	nesting->last = *position;
}

static enum tw_status enter(void *context, const struct call *call)
{
	struct nesting *nesting = context;

	assert_int_equal(call->depth, nesting->depth++);
	pass_position(nesting, &call->start);
	return TW_OK;
}

static enum tw_status leave(void *context, const struct call *call,
			    const struct history_position *end)
{
	struct nesting *nesting = context;

	assert_int_equal(call->depth, --nesting->depth);
	pass_position(nesting, end);
	nesting->instructions += call->depth ? 0 : end->instructions - call->start.instructions;
	return TW_OK;
}

/* Random code keeps to no calling convention. Still calls nest, and hold every instruction. */
static void check_calls(struct tw_history *history, const struct items *items,
			struct random *random)
{
	struct history_interval interval = { random_below(random, items->all.count), 0,
					     1 + random_below(random, 30) };
	struct functions functions = { 0 };
	struct nesting nesting = { 0 };
	uint64_t instructions = 0;

	interval.to = interval.from + 1 + random_below(random, items->all.count - interval.from);
	for (uint64_t id = interval.from; id < interval.to; id++)
		instructions += items->all.items[id].kind == TW_ITEM_INSTRUCTION;
	REQUIRE_OK(walk_calls(history, &interval, &functions,
			      &(struct call_visitor){ NULL, enter, leave }, &nesting));
	assert_int_equal(nesting.depth, 0);
	assert_int_equal(nesting.instructions, instructions);
	functions_free(&functions);
}

static void check_thread(const struct tw_capture *capture, const struct element_list *elements,
			 const struct tw_thread *thread, const struct tw_unit *unit, bool is_all,
			 struct random *random)
{
	struct tw_decode_opts *opts =
		&(struct tw_decode_opts){ .size = sizeof(*opts),
					  .tid = thread->tid,
					  .cpu = unit ? unit->cpu : 0,
					  .filters = TW_FILTER_TID | (unit ? TW_FILTER_CPU : 0),
					  .threads = 3 };
	struct window_limits fine = { FRAME_SIZE << random_below(random, 4),
				      1 + random_below(random, 200),
				      64 << random_below(random, 8) };
	struct tw_history *history;

	REQUIRE_OK(history_new(capture, opts, ONE_WINDOW, &history));

	struct items items = read_all(history);

	REQUIRE(items.all.count, "a thread without items");
	check_stats(history, &items);
	if (unit)
		match_elements(&items, elements, thread, unit, is_all);
	tw_history_free(history);
	REQUIRE_OK(history_new(capture, opts, fine, &history));
	/* Without timestamps, only the steps tell how finely CPUs in one buffer take turns. */
	if (!unit) {
		ARRAY_FREE(&items.all);
		items = read_all(history);
		tw_history_free(history);
		opts->threads = 1;
		REQUIRE_OK(history_new(capture, opts, fine, &history));
	}
	check_stats(history, &items);
	move_at_random(history, &items, random);
	check_calls(history, &items, random);
	tw_history_free(history);
	ARRAY_FREE(&items.all);
}

static void check_capture(struct tw_capture *capture, bool is_all, struct random *random)
{
	struct element_list elements = decode_elements(capture, NULL, 0, NULL);
	const struct tw_thread *thread;
	struct tw_history *history;
	uint64_t instructions = 0;

	capture->tuning.shard_size = 16 << random_below(random, 8);
	capture->tuning.warm_up_size = 16 << random_below(random, 7);
	REQUIRE_OK(tw_history_new(capture, NULL, &history));
	for (size_t i = 0; (thread = tw_history_thread(history, i)); i++) {
		const struct tw_unit *unit = thread->unit;
		bool migrates = false;

		ARRAY_FOR(element, &elements) {
			if (thread->unit || element->kind != TW_ELEMENT_RANGE ||
			    element->tid != thread->tid)
				continue;
			migrates |= unit && unit != element->unit;
			unit = element->unit;
		}
		check_thread(capture, &elements, thread, migrates ? NULL : unit, is_all, random);
		instructions += thread->instructions;
	}
	ARRAY_FOR(element, &elements)
		instructions -= element->kind == TW_ELEMENT_RANGE ? element->range.instructions : 0;
	assert_int_equal(instructions, 0);
	tw_history_free(history);
	ARRAY_FREE(&elements);
}

TEST(equals_a_straight_decode)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct scenario_plan plan = scenario_plan(seed);
		struct random random = { seed };
		struct scenario scenario;

		plan.steps = 300;
		scenario_make(&scenario, &plan);

		struct tw_capture *capture = scenario_capture(&scenario, IN_ONE_PIECE);

		check_capture(capture, !plan.context_ids, &random);
		tw_capture_free(capture);
		scenario_free(&scenario);
	}
}

/* Cuts the trace into runs anywhere, and damages bytes; frames get barriers too. */
static void add_damaged(struct tw_capture *capture, const struct scenario *scenario,
			const struct bytes *trace, int32_t cpu, struct random *random)
{
	for (size_t at = 0, size; at < trace->count; at += size) {
		struct bytes piece = { 0 };

		size = FRAME_SIZE * (1 + random_below(random, 40));
		size = MIN(size, trace->count - at);
		bytes_put(&piece, trace->items + at, size);
		piece.items[random_below(random, size)] ^= random_below(random, 2) << 4;
		if (cpu >= 0) {
			feed_in_pieces(capture, cpu, &piece, IN_ONE_PIECE);
			REQUIRE_OK(tw_capture_end_run(capture, cpu));
		} else {
			size_t frame = random_below(random, size / FRAME_SIZE + 4) * FRAME_SIZE;

			for (size_t i = 0; frame + FRAME_SIZE <= size && i < FRAME_SIZE; i += 4)
				store_le(piece.items + frame + i, FRAME_FSYNC, 4);
			add_frames(capture, scenario->plan.framing, &piece);
		}
		ARRAY_FREE(&piece);
	}
}

TEST(equals_it_for_damaged_trace_in_many_runs)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct scenario_plan plan = scenario_plan(seed + SEEDS);
		struct random random = { seed };
		struct scenario scenario;

		plan.steps = 400;
		plan.opts.sync_period = 64;
		scenario_make(&scenario, &plan);

		struct tw_capture *capture = scenario_empty_capture(&scenario);

		if (plan.framing == TW_FRAMING_NONE) {
			for (unsigned cpu = 0; cpu < plan.cpus; cpu++)
				add_damaged(capture, &scenario, &scenario.cpus[cpu].trace, cpu,
					    &random);
		} else {
			struct bytes frames = scenario_frames(&scenario);

			add_damaged(capture, &scenario, &frames, -1, &random);
			ARRAY_FREE(&frames);
		}
		check_capture(capture, !plan.context_ids, &random);
		tw_capture_free(capture);
		scenario_free(&scenario);
	}
}

/* The mapping goes on past 2^32, but a branch of A32 does not: it leads to the code at 0. */
TEST(equals_it_where_branches_wrap)
{
	/* At 0xfffffff8: b +4, twice, and a loop that never runs. At 0: nop; nop; b -16. */
	static const uint8_t high[] = { 0xff, 0xff, 0xff, 0xea, 0xff, 0xff,
					0xff, 0xea, 0xfe, 0xff, 0xff, 0xea };
	static const uint8_t low[] = { 0x00, 0xf0, 0x20, 0xe3, 0x00, 0xf0,
				       0x20, 0xe3, 0xfa, 0xff, 0xff, 0xea };
	/* A sync point at 0xfffffff8 in AArch32. The index skims only after the first atoms. */
	static const uint8_t start[] = {
		[ASYNC_ZEROS] = ASYNC_END, 0x01, 0x00, 0x82, 0x7e, 0x7f, 0xff, 0xff, 0x20
	};
	uint8_t atoms[3000];
	struct tw_unit unit = plain_unit(TW_PROTOCOL_ETM4, 0);
	struct tw_capture *capture;

	REQUIRE_OK(tw_capture_new(&capture));
	add_unit(capture, &unit, 0);
	REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = "high",
							   .address = 0xfffffff8,
							   .length = sizeof(high), .code = high)));
	REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = "low",
							   .length = sizeof(low), .code = low)));
	memset(atoms, ETM_ATOM_F1 | 1, sizeof(atoms));
	REQUIRE_OK(tw_capture_feed(capture, 0, start, sizeof(start)));
	REQUIRE_OK(tw_capture_feed(capture, 0, atoms, sizeof(atoms)));
	check_capture(capture, true, &(struct random){ 0 });
	tw_capture_free(capture);
}

RUN_TESTS(cmocka_unit_test(equals_a_straight_decode),
	  cmocka_unit_test(equals_it_where_branches_wrap),
	  cmocka_unit_test(equals_it_for_damaged_trace_in_many_runs))
