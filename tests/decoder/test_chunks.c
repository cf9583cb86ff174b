/*
 * The same bytes of trace mean other things after another address, on another return stack, or in
 * another process. These traces are a few passages that recur, with something else before each.
 */
#include "decoder/etm4/fields.h"
#include "tests/support/decoded.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	CELL_SIZE = 16,
	CELLS = 4,
	TO_CALL = 0, /* in a cell: from here, the atoms NE lead through a call */
	TO_RETURN = 8,
	PASSAGES = 4,
	ATOM_N = ETM_ATOM_F1,
	ATOM_E = ETM_ATOM_F1 + 1,
};

/* Each form of address keeps some of the bits in which these differ. */
static const uint64_t homes[] = { 0x10000, 0x10200, 0x30000, 0x100010000 };
static const int32_t pids[] = { 100, 200 };

/* Atoms E lead round and round it, by way of every TO_CALL and TO_RETURN. */
static void add_code(struct tw_capture *capture, int32_t pid, uint64_t home)
{
	/* b.eq +8; blr x0; b.eq +8; ret */
	static const uint32_t cell[] = { 0x54000040, 0xd63f0000, 0x54000040, 0xd65f03c0 };
	const uint32_t to_first_cell = 0x54fffe40; /* b.eq -56 */
	uint8_t code[CELLS * CELL_SIZE];
	char path[40];

	for (size_t at = 0; at < sizeof(code); at += 4)
		store_le(code + at, at == sizeof(code) - 8 ? to_first_cell : cell[at / 4 % 4], 4);
	snprintf(path, sizeof(path), "%d-%" PRIx64, pid, home);
	REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = path,
							   .address = home, .length = sizeof(code),
							   .code = code, .pid = pid)));
}

static void put(struct bytes *trace, uint64_t byte)
{
	bytes_put_le(trace, byte, 1);
}

static uint64_t any_place(struct random *random)
{
	return TO_RETURN * random_below(random, 2 * (uint64_t)CELLS);
}

static void put_short_address(struct bytes *trace, uint64_t place)
{
	put(trace, ETM_ADDRESS_SHORT);
	put(trace, place >> 2);
}

static void put_long_address(struct bytes *trace, struct random *random, size_t size)
{
	uint64_t address = homes[random_below(random, ARRAY_SIZE(homes))] + any_place(random);

	put(trace, size == 4 ? ETM_ADDRESS_32 : ETM_ADDRESS_64);
	bytes_put_le(trace,
		     (address & ~0xffff) | (address >> 9 & 0x7f) << 8 | (address >> 2 & 0x7f),
		     size);
}

/* A cycle count leaves the branch waiting for its target at the end of a step. */
static void put_branch(struct bytes *trace, struct random *random)
{
	put(trace, ATOM_N);
	put(trace, ATOM_E);
	if (!random_below(random, 4))
		put(trace, ETM_CYCLES_F3);
}

enum figure {
	ROUNDS,
	MATCH,
	SHORT_JUMP,
	LONG_JUMP,
	CYCLES,
	CALL,
	POP,
	RECURSION,
	FIGURES
};

/* Each call goes to where the first began, until the last. */
static void put_calls(struct bytes *trace, struct random *random, uint64_t count)
{
	put_short_address(trace, CELL_SIZE * random_below(random, CELLS) + TO_CALL);
	for (put_branch(trace, random); --count; put_branch(trace, random))
		put(trace, ETM_ADDRESS_MATCH);
	put_short_address(trace, any_place(random));
}

/* Every call returns to a TO_RETURN. */
static void put_pops(struct bytes *trace, struct random *random, uint64_t count)
{
	put_short_address(trace, CELL_SIZE * random_below(random, CELLS) + TO_RETURN);
	while (count--)
		put_branch(trace, random);
	put(trace, ATOM_E);
}

static void put_recursion(struct bytes *trace, struct random *random)
{
	uint64_t depth = 1 + random_below(random, RETURN_STACK_DEPTH + 8);

	put_calls(trace, random, depth);
	put_pops(trace, random, MIN(depth, RETURN_STACK_DEPTH - random_below(random, 8)));
}

static void put_figure(struct bytes *trace, struct random *random, enum figure figure)
{
	for (uint64_t left = 1 + random_below(random, figure == ROUNDS ? 12 : 2); left; left--)
		put(trace, ATOM_E);
	if (figure != ROUNDS && figure != CYCLES)
		put_branch(trace, random);
	if (figure == MATCH)
		put(trace, ETM_ADDRESS_MATCH + random_below(random, ETM_ADDRESS_HISTORY));
	else if (figure == SHORT_JUMP)
		put_short_address(trace, any_place(random));
	else if (figure == LONG_JUMP)
		put_long_address(trace, random, 4 + 4 * random_below(random, 2));
	else if (figure == CYCLES)
		put(trace, ETM_CYCLES_F3);
	else if (figure == CALL)
		put_calls(trace, random, 1);
	else if (figure == POP)
		put_pops(trace, random, 1);
	else if (figure == RECURSION)
		put_recursion(trace, random);
}

/* With only a few kinds of figure, it lets what came before it matter to its very end. */
static struct bytes make_passage(struct random *random, enum figure kinds)
{
	enum figure common = random_below(random, CALL);
	enum figure rare[] = { random_below(random, kinds), random_below(random, kinds) };
	uint64_t odds = 2 << random_below(random, 5);
	struct bytes passage = { 0 };

	while (passage.count < 500)
		put_figure(&passage, random,
			   random_below(random, odds) ? common : rare[random_below(random, 2)]);
	return passage;
}

static void put_sync(struct bytes *trace, struct random *random)
{
	bytes_put_zeros(trace, ASYNC_ZEROS);
	put(trace, ASYNC_END);
	put(trace, ETM_TRACE_INFO);
	put(trace, 0);
	put(trace, ETM_CONTEXT);
	put(trace, 0xb0); /* EL0, AArch64, non-secure, and an ID */
	bytes_put_le(trace, pids[random_below(random, ARRAY_SIZE(pids))], 4);
	put_long_address(trace, random, 8);
}

static struct bytes make_trace(struct random *random, bool return_stack, size_t size)
{
	struct bytes passages[PASSAGES];
	struct bytes trace = { 0 };

	FOR_ROWS(passage, passages)
		*passage = make_passage(random, return_stack ? FIGURES : POP);
	while (trace.count < size) {
		const struct bytes *passage = &passages[random_below(random, PASSAGES)];

		if (!trace.count || !random_below(random, 3))
			put_sync(&trace, random);
		for (uint64_t left = random_below(random, 20); left; left--)
			put_figure(&trace, random,
				   random_below(random, 2) ? CALL : random_below(random, CALL));
		bytes_put(&trace, passage->items, passage->count);
	}
	FOR_ROWS(passage, passages)
		ARRAY_FREE(passage);
	return trace;
}

static struct tw_capture *make_capture(uint64_t seed, size_t size)
{
	struct random random = { seed };
	struct tw_unit unit = plain_unit(TW_PROTOCOL_ETE, 0);
	bool return_stack = seed % 2;
	struct bytes trace = make_trace(&random, return_stack, size);
	struct tw_capture *capture;

	unit.registers.trcconfigr |= TRCCONFIGR_CID | TRCCONFIGR_CCI | return_stack * TRCCONFIGR_RS;
	REQUIRE_OK(tw_capture_new(&capture));
	FOR_ROWS(pid, pids) {
		FOR_ROWS(home, homes)
			add_code(capture, *pid, *home);
		REQUIRE_OK(tw_capture_add_thread(capture, *pid, *pid));
	}
	add_unit(capture, &unit, 0);
	feed_in_pieces(capture, 0, &trace, IN_ONE_PIECE);
	ARRAY_FREE(&trace);
	return capture;
}

/* Frees the capture. */
static bool is_counted_rightly(struct tw_capture *capture, uint64_t seed, size_t size,
			       const struct tw_decode_opts *opts)
{
	struct tw_capture *general = make_capture(seed, size);
	bool agree;

	general->tuning.no_segments = true;
	agree = counts_agree(general, capture, opts);
	tw_capture_free(general);
	tw_capture_free(capture);
	return agree;
}

TEST(chunks_give_what_single_packets_do)
{
	const size_t size = 140000;
	uint64_t hits[2] = { 0 };

	for (uint64_t seed = 0; seed < 128; seed++) {
		struct tw_capture *capture = make_capture(seed, size);

		hits[seed % 2] += stats_of_decoding(capture, SINK_COUNTS).chunk_hits;
		REQUIRE(is_counted_rightly(capture, seed, size,
					   TW_OPTS(tw_decode_opts, .threads = 1)),
			"seed %" PRIu64, seed);
	}
	/* Of some 110,000 chunks each, without the return stack and with it. */
	REQUIRE(hits[0] > 5000 && hits[1] > 5000, "%" PRIu64 " and %" PRIu64 " hits", hits[0],
		hits[1]);
}

/* Both caches start afresh, the chunk cache pauses, and threads take counts back. */
TEST(so_they_do_in_little_room_and_in_shards)
{
	const size_t size = 400000;

	for (uint64_t seed = 100; seed < 112; seed++) {
		struct tw_capture *capture = make_capture(seed, size);
		struct tw_decode_opts *opts = TW_OPTS(tw_decode_opts, .threads = 1 + seed % 3);

		capture->tuning = (struct tuning){ .read_size = 500 << seed % 8,
						   .shard_size = 40000,
						   .warm_up_size = 16,
						   .segment_entries = 64 << seed % 5,
						   .chunk_room = 1024 << seed % 7,
						   .portable = seed % 4 >= 2 };
		opts->filters = seed % 5 ? 0 : TW_FILTER_TID;
		opts->tid = pids[0];
		REQUIRE(is_counted_rightly(capture, seed, size, opts), "seed %" PRIu64, seed);
	}
}

RUN_TESTS(cmocka_unit_test(chunks_give_what_single_packets_do),
	  cmocka_unit_test(so_they_do_in_little_room_and_in_shards))
