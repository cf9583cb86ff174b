/* Edge maps, held against the branches of generated paths. */
#include "base/table.h"
#include "record/encoder/packets.h"
#include "tests/support/scenario.h"

#include <inttypes.h>

/* So large that no two of a scenario's edges share a byte, with these seeds. */
#define MAP_SIZE ((1 << 22) + 64)

static uint8_t map[MAP_SIZE];

/* How many edges were taken how often. */
struct histogram {
	size_t edges[UINT8_MAX + 1];
};

static struct histogram histogram_of_map(void)
{
	struct histogram histogram = { 0 };

	for (size_t at = 0; at < MAP_SIZE; at += sizeof(uint64_t))
		for (uint64_t word = load_le64(map + at); word; word >>= 8)
			histogram.edges[(uint8_t)word]++;
	histogram.edges[0] = 0;
	return histogram;
}

static uint64_t digest_of_map(void)
{
	uint64_t digest = 0;

	for (size_t at = 0; at < MAP_SIZE; at += sizeof(uint64_t))
		digest += load_le64(map + at) ? hash_pair(at, load_le64(map + at)) : 0;
	return digest;
}

/* Where a direct branch that ends a range leads. 0 if it is a return from an exception. */
static uint64_t target_in_code(const struct scenario *scenario, const struct tw_range *range)
{
	FOR_ROWS(image, scenario->images)
		ARRAY_FOR(block, &image->blocks)
			if (random_block_address(block, block->instructions) == range->end)
				return block->ending == ENDS_IN_EXCEPTION_RETURN
					       ? 0
					       : image->blocks.items[block->target].start;
	return 0;
}

/* Where the branch at the end of a range led. 0 if that is no edge, or is not shown. */
static uint64_t end_of_edge(const struct scenario *scenario, const struct tw_element *element)
{
	const uint64_t target = target_in_code(scenario, &element->range);
	const struct tw_element *next = element + 1;

	if (!element->range.taken)
		return element->range.end;
	if (!target || element->range.waypoint == TW_WAYPOINT_DIRECT)
		return target;
	return element != ARRAY_LAST(&scenario->cpus[0].path) && next->kind == TW_ELEMENT_TARGET &&
			       !next->target.of_exception
		       ? next->target.address
		       : 0;
}

/* Of the branches from one run-time address up to another. */
static struct histogram histogram_of_path(const struct scenario *scenario, uint64_t from,
					  uint64_t to)
{
	const struct element_list *path = &scenario->cpus[0].path;
	struct histogram histogram = { 0 };
	struct table edges = { 0 };

	ARRAY_FOR(element, path) {
		const struct tw_range *range = &element->range;

		if (element->kind != TW_ELEMENT_RANGE || !range_ends_in_branch(range) ||
		    range->end - range->last_size < from || range->end - range->last_size >= to)
			continue;

		uint64_t end = end_of_edge(scenario, element);
		uint64_t *count = end ? table_put(&edges, range->end, end) : &(uint64_t){ 0 };

		REQUIRE(count, "out of memory");
		++*count;
	}
	ARRAY_FOR(edge, &edges.entries)
		histogram.edges[MIN(edge->value, UINT8_MAX)]++;
	table_free(&edges);
	return histogram;
}

static struct tw_stream *new_stream(struct tw_capture *capture,
				    const struct tw_address_filter *filter)
{
	struct tw_stream *stream;

	REQUIRE_OK(tw_stream_new(capture,
				 TW_OPTS(tw_stream_opts, .output = TW_OUTPUT_EDGES, .edge_map = map,
					 .edge_map_size = MAP_SIZE, .filters = filter,
					 .filter_count = !!filter),
				 &stream));
	return stream;
}

static void decode(struct tw_stream *stream, const struct bytes *trace, size_t piece)
{
	memset(map, 0, sizeof(map));
	REQUIRE_OK(tw_stream_reset(stream, 0));
	for (size_t at = 0; at < trace->count; at += piece)
		REQUIRE_OK(
			tw_stream_feed(stream, trace->items + at, MIN(piece, trace->count - at)));
	REQUIRE_OK(tw_stream_finish(stream));
}

TEST(counts_each_outcome_of_each_branch)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		const struct tw_address_filter filter = { "library", LINK_ADDRESS + 64,
							  LINK_ADDRESS + 1024 };
		struct scenario_plan plan = scenario_plan(seed % 3 ? seed : AARCH32_SEEDS + seed);
		struct scenario scenario;

		plan.context_ids = false;
		plan.load_offset = 0;
		scenario_make(&scenario, &plan);

		const uint64_t library = scenario.images[IMAGE_LIBRARY].address;
		const bool is_filtered = seed % 4 == 0;
		struct histogram wanted =
			is_filtered ? histogram_of_path(&scenario, library + 64, library + 1024)
				    : histogram_of_path(&scenario, 0, UINT64_MAX);
		struct tw_capture *capture = scenario_empty_capture(&scenario);
		struct tw_stream *stream = new_stream(capture, is_filtered ? &filter : NULL);

		decode(stream, &scenario.cpus[0].trace, 1 << 20);

		const struct histogram got = histogram_of_map();
		const uint64_t cold = digest_of_map();

		REQUIRE(!memcmp(&got, &wanted, sizeof(got)), "seed %" PRIu64, seed);
		decode(stream, &scenario.cpus[0].trace, seed % 2 ? 1 << 20 : 1 + seed / 4);
		REQUIRE(digest_of_map() == cold, "seed %" PRIu64 ", warm", seed);
		tw_stream_free(stream);
		tw_capture_free(capture);
		scenario_free(&scenario);
	}
}

/* 0: nop; nop; b.ne 0; nop; br x0; and at 0x14 a handler: eret */
static const uint32_t code[] = { 0xd503201f, 0xd503201f, 0x54ffffc1,
				 0xd503201f, 0xd61f0000, 0xd69f03e0 };

/*
 * Twice round, with an interrupt at one of the instructions of the second round, unless that is -1.
 */
static struct bytes trace_at(const struct tw_capture *capture, uint64_t address, int interrupted)
{
	struct encoder encoder = { .config = etm_config_of(tw_capture_unit(capture, 0)) };

	encode_async(&encoder);
	encode_trace_info(&encoder, (struct trace_info){ 0 });
	encode_address_with_context(&encoder, (struct code_address){ address },
				    &(struct tw_context){ .aarch64 = true });
	encode_atoms(&encoder, "ENE");
	encode_address(&encoder, (struct code_address){ address });
	for (int at = 0; at < 5; at++) {
		const struct code_address here = { address + 4 * (uint64_t)at };

		if (at == interrupted) {
			encode_exception(&encoder, (struct exception_info){ .type = 14 });
			encode_address(&encoder, here);
			encode_address(&encoder, (struct code_address){ address + 0x14 });
			encode_atoms(&encoder, "E");
			encode_address(&encoder, here);
		}
		encode_atoms(&encoder, at == 2 ? "N" : at == 4 ? "E" : "");
	}
	encode_address(&encoder, (struct code_address){ address });
	encode_flush(&encoder);
	return encoder.out;
}

TEST(is_the_same_at_any_address_and_with_any_interrupt)
{
	struct tw_capture *capture;
	struct tw_stream *stream;
	uint64_t first = 0;

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_cpu(capture, NULL));
	stream = new_stream(capture, NULL);
	for (int i = 0; i < 12; i++) {
		const uint64_t address = 0x10000 + 0x7654000 * (uint64_t)(i % 5);
		struct bytes trace = trace_at(capture, address, i % 6 - 1);

		REQUIRE_OK(tw_capture_add_mapping(
			capture, TW_OPTS(tw_mapping_opts, .path = i % 2 ? "a/code" : "b/code",
					 .address = address, .length = sizeof(code),
					 .code = (const uint8_t *)code)));
		decode(stream, &trace, trace.count);
		first = i ? first : digest_of_map();
		assert_int_equal(digest_of_map(), first);
		ARRAY_FREE(&trace);
	}

	const struct histogram got = histogram_of_map(), wanted = { { [1] = 1, [2] = 2 } };

	assert_memory_equal(&got, &wanted, sizeof(got));
	assert_null(tw_losses_get(tw_stream_losses(stream), 0));
	tw_stream_free(stream);
	tw_capture_free(capture);
}

/* The sanitizers have allocators of their own. */
#ifndef __SANITIZE_ADDRESS__
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t allocations;

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	allocations++;
	return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	allocations++;
	return __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	allocations++;
	return __libc_memalign(alignment, size);
}
#endif

TEST(allocates_nothing_once_it_is_warm)
{
#ifdef __SANITIZE_ADDRESS__
	skip();
#else
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct scenario_plan plan = scenario_plan(seed);
		struct scenario scenario;

		plan.steps = 4000;
		scenario_make(&scenario, &plan);

		struct tw_capture *capture = scenario_empty_capture(&scenario);
		struct tw_stream *stream = new_stream(capture, NULL);
		size_t before = allocations;

		/* A packet that the end cuts is a loss, and that must be free too. */
		scenario.cpus[0].trace.count = MIN(scenario.cpus[0].trace.count, 4096);
		decode(stream, &scenario.cpus[0].trace, 4096);
		assert_true(allocations > before);
		before = allocations;
		for (int round = 0; round < 20; round++)
			decode(stream, &scenario.cpus[0].trace, 4096);
		REQUIRE(allocations == before, "seed %" PRIu64, seed);
		tw_stream_free(stream);
		tw_capture_free(capture);
		scenario_free(&scenario);
	}
#endif
}

RUN_TESTS(cmocka_unit_test(allocates_nothing_once_it_is_warm),
	  cmocka_unit_test(counts_each_outcome_of_each_branch),
	  cmocka_unit_test(is_the_same_at_any_address_and_with_any_interrupt))
