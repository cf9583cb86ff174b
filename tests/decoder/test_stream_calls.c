/* Each call of a stream, on a few packets whose meaning is known. */
#include "decoder/core/capture.h"
#include "record/encoder/frames.h"
#include "tests/support/decoded.h"
#include "tests/support/test.h"

#include <stdio.h>

#define START		0x400000
#define SPECULATING_CPU 7

/* nop; b .-4 */
static const uint8_t loop[] = { 0x1f, 0x20, 0x03, 0xd5, 0xff, 0xff, 0xff, 0x17 };

/* A-sync, Trace Info, and the address START in AArch64. */
static const uint8_t sync_point[] = { 0,    0,	  0,	0, 0, 0,    0, 0, 0, 0, 0, 0x80, 0x01,
				      0x01, 0x00, 0x85, 0, 0, 0x40, 0, 0, 0, 0, 0, 0x30 };

static size_t read_nop(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
	(void)context;
	memcpy(bytes, loop, MIN(size, 4));
	return address == START ? 4 : 0;
}

static void map(struct tw_capture *capture, const char *name, int32_t pid)
{
	REQUIRE_OK(tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = name,
							   .address = START, .length = sizeof(loop),
							   .code = loop, .pid = pid)));
}

static struct tw_capture *capture_with_cpus(void)
{
	struct tw_capture *capture;

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = 0)));
	REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = 1, .tid = 2)));
	REQUIRE_OK(tw_capture_add_cpu(capture,
				      TW_OPTS(tw_cpu_opts, .cpu = 2, .protocol = TW_PROTOCOL_SPE)));
	REQUIRE_OK(tw_capture_add_cpu(
		capture, TW_OPTS(tw_cpu_opts, .cpu = SPECULATING_CPU, .registers.trcidr8 = 4)));
	return capture;
}

/* Makes the call that a letter of the table below stands for. */
static enum tw_status call(struct tw_capture *capture, struct tw_stream *stream, char letter)
{
	switch (letter) {
	case 'S':
		return tw_stream_feed(stream, sync_point, sizeof(sync_point));
	case 'E':
		return tw_stream_feed(stream, (const uint8_t *)"\xf7", 1);
	case 'H':
		return tw_stream_feed(stream, (const uint8_t *)"\x9d\0", 2);
	case 'L':
		return tw_stream_lose(stream);
	case 'F':
		return tw_stream_finish(stream);
	case 'R':
		return tw_stream_reset(stream, 0);
	case 'C':
		return tw_stream_reset(stream, 1);
	case 'D':
		return tw_stream_reset(stream, SPECULATING_CPU);
	case 'K':
		return tw_stream_feed(stream, (const uint8_t *)"\x10", 1);
	case 'U':
		return tw_capture_unmap(capture, 0, START, sizeof(loop));
	case 'X':
		return tw_capture_unmap(capture, 1, 0, UINT64_MAX);
	case 'T':
		return tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = "target",
							       .address = START, .length = 1 << 30,
							       .read = read_nop));
	case '1':
	case '2':
		return tw_stream_switch_thread(stream, letter - '0');
	default:
		map(capture, (const char[]){ letter, '\0' },
		    letter == 'p'   ? 1
		    : letter == 'q' ? 2
				    : 0);
		return TW_OK;
	}
}

static void take(struct tw_stream *stream, char *got)
{
	const struct tw_element *element;

	while (tw_stream_next_element(stream, &element) == TW_OK)
		if (element->kind == TW_ELEMENT_RANGE || element->kind == TW_ELEMENT_GAP)
			stpcpy(stpcpy(strchr(got, '\0'), " "),
			       element->kind == TW_ELEMENT_GAP
				       ? tw_loss_name(element->gap.reason)
				       : tw_binary_path(element->range.binary));
}

/*
 * S feeds a sync point, E an atom and H half an address. L loses, F finishes, R resets and C moves
 * to CPU 1. A digit switches threads. a and b map code for all, p for process 1 and q for process
 * 2; U unmaps the first and X the second; T maps a target with a hole. A dot takes the elements.
 * D moves to a CPU that speculates, where K feeds a cycle count that commits one atom.
 */
static const struct {
	const char *calls;
	const char *elements;
} cases[] = {
	{ "aSEE", "a a" },
	{ "aSEbE", "a b" },
	{ "aSE.bE.aE", "a b a" },
	{ "DaSEEbKKEK", "a a b" },
	{ "SE.aSE", "no_mapping a" },
	{ "SEaSE", "no_mapping a" },
	{ "a1SEpE", "a p" },
	{ "aUSEbSE", "no_mapping b" },
	{ "aSEUE", "a no_mapping" },
	{ "aSEUEbSE", "a no_mapping b" },
	{ "apq1SE2E1E", "p q p" },
	{ "ap1SEXE", "p a" },
	{ "apqSE.CSE", "a q" },
	{ "ap1SE.RSE", "p a" },
	{ "aSELSE", "a missing_trace a" },
	{ "aSELEESE", "a missing_trace unsynced a" },
	{ "aSEHLSE", "a bad_packet missing_trace a" },
	{ "aSEH", "a" },
	{ "aSEH.F", "a bad_packet" },
	{ "aSEHRSE", "a" },
	{ "aSEF.RSE", "a a" },
	{ "aLSE", "a" },
	{ "aFRSE", "a" },
	{ "TSE", "target no_image" },
};

TEST(calls_take_effect_in_their_order)
{
	FOR_ROWS(row, cases) {
		struct tw_capture *capture = capture_with_cpus();
		struct tw_stream *stream;
		char got[256] = "";

		REQUIRE_OK(tw_stream_new(capture, NULL, &stream));
		for (const char *letter = row->calls; *letter; letter++) {
			if (*letter == '.')
				take(stream, got);
			else
				REQUIRE_OK(call(capture, stream, *letter));
		}
		take(stream, got);
		REQUIRE(!strcmp(got + 1, row->elements), "%s gave %s", row->calls, got);
		tw_stream_free(stream);
		tw_capture_free(capture);
	}
}

TEST(refuses_wrong_options)
{
	static uint8_t edges[16];
	static const struct tw_address_filter empty = { .start = 4, .end = 4 };
	static const struct tw_stream_opts rows[] = {
		{ .cpu = 3 },
		{ .cpu = 2 },
		{ .cpu = 2, .output = TW_OUTPUT_EDGES, .edge_map = edges, .edge_map_size = 16 },
		{ .output = TW_OUTPUT_SPE_RECORDS },
		{ .cpu = 2, .output = TW_OUTPUT_SPE_PACKETS, .framing = TW_FRAMING_MEMORY },
		{ .output = TW_OUTPUT_EDGES + 1 },
		{ .framing = TW_FRAMING_DSTREAM + 1 },
		{ .reserved = 1 },
		{ .output = TW_OUTPUT_EDGES, .edge_map = edges },
		{ .output = TW_OUTPUT_EDGES, .edge_map_size = 16 },
		{ .output = TW_OUTPUT_EDGES,
		  .edge_map = edges,
		  .edge_map_size = 16,
		  .filter_count = 1 },
		{ .output = TW_OUTPUT_EDGES,
		  .edge_map = edges,
		  .edge_map_size = 16,
		  .filters = &empty,
		  .filter_count = 1 },
	};
	struct tw_capture *capture = capture_with_cpus();
	struct tw_stream *stream = NULL;

	FOR_ROWS(row, rows) {
		struct tw_stream_opts opts = *row;

		opts.size = sizeof(opts);
		REQUIRE(tw_stream_new(capture, &opts, &stream) == TW_EINVAL && !stream, "row %td",
			row - rows);
	}
	assert_int_equal(tw_stream_new(NULL, NULL, &stream), TW_EINVAL);
	assert_int_equal(
		tw_capture_add_mapping(capture, TW_OPTS(tw_mapping_opts, .path = "all",
							.length = UINT64_MAX, .read = read_nop)),
		TW_ELIMIT);
	tw_capture_free(capture);
}

TEST(stays_usable_after_wrong_calls)
{
	struct tw_capture *capture = capture_with_cpus();
	const struct tw_packet *packet;
	struct tw_counts *counts;
	struct tw_stream *stream;
	char got[256] = "";

	map(capture, "a", 0);
	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_stream_new(capture, NULL, &stream));
	REQUIRE_OK(call(capture, stream, 'S'));
	assert_int_equal(tw_stream_feed(stream, NULL, 1), TW_EINVAL);
	assert_int_equal(tw_stream_switch_thread(stream, -2), TW_EINVAL);
	assert_int_equal(tw_stream_reset(stream, 2), TW_EINVAL);
	assert_int_equal(tw_stream_reset(stream, 3), TW_EINVAL);
	assert_int_equal(tw_stream_next_element(stream, NULL), TW_EINVAL);
	assert_int_equal(tw_stream_next_packet(stream, &packet), TW_EINVAL);
	assert_int_equal(tw_stream_take_counts(stream, counts), TW_EINVAL);
	assert_int_equal(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = 3)), TW_EINVAL);
	REQUIRE_OK(call(capture, stream, 'E'));
	REQUIRE_OK(call(capture, stream, 'F'));
	for (const char *letter = "EL1F"; *letter; letter++) {
		assert_int_equal(call(capture, stream, *letter), TW_EINVAL);
		assert_int_equal(call(capture, NULL, *letter), TW_EINVAL);
	}
	take(stream, got);
	assert_string_equal(got, " a");
	tw_counts_free(counts);
	tw_stream_free(stream);
	tw_capture_free(capture);
}

TEST(keeps_few_mappings_on_an_endless_stream)
{
	enum {
		ROUNDS = 30000
	};
	struct tw_capture *capture = capture_with_cpus();
	struct tw_stream *stream, *idle;
	struct tw_counts *counts;

	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_stream_new(capture, NULL, &idle));
	REQUIRE_OK(tw_stream_new(capture, TW_OPTS(tw_stream_opts, .output = TW_OUTPUT_COUNTS),
				 &stream));
	REQUIRE_OK(call(capture, idle, 'S'));
	REQUIRE_OK(call(capture, stream, 'S'));
	for (int round = 0; round < ROUNDS; round++)
		for (const char *letter = "aEUbE"; *letter; letter++)
			REQUIRE_OK(call(capture, stream, *letter));
	assert_in_range(spaces_mapping_count(capture->spaces), 1, 10000);
	REQUIRE_OK(tw_stream_take_counts(stream, counts));
	assert_int_equal(tw_counts_binary(counts, 0)->ranges[0].count, ROUNDS);
	assert_int_equal(tw_counts_binary(counts, 1)->ranges[0].count, ROUNDS);
	tw_counts_free(counts);
	tw_stream_free(idle);
	tw_stream_free(stream);
	tw_capture_free(capture);
}

TEST(forgets_the_children_of_a_fork_server)
{
	struct tw_capture *capture = capture_with_cpus();
	struct tw_stream *stream;

	map(capture, "server", 1);
	REQUIRE_OK(tw_capture_add_thread(capture, 1, 3));
	REQUIRE_OK(tw_stream_new(capture, NULL, &stream));
	for (int32_t pid = 10; pid < 20000; pid++) {
		char got[32] = "";

		map(capture, "child", pid);
		REQUIRE_OK(tw_capture_add_thread(capture, pid, 2));
		for (const char *letter = "CSE"; *letter; letter++)
			REQUIRE_OK(call(capture, stream, *letter));
		REQUIRE_OK(tw_stream_switch_thread(stream, 3));
		REQUIRE_OK(call(capture, stream, 'E'));
		REQUIRE_OK(tw_capture_unmap(capture, pid, START, sizeof(loop)));
		take(stream, got);
		assert_string_equal(got, " child server");
	}
	assert_in_range(spaces_thread_count(capture->spaces), 1, 10000);
	tw_stream_free(stream);
	tw_capture_free(capture);
}

TEST(frames_have_the_threads_of_their_units)
{
	struct formatter formatter = { 0 };
	struct tw_capture *capture;
	struct tw_stream *stream;
	char got[32] = "";

	REQUIRE_OK(tw_capture_new(&capture));
	for (int32_t cpu = 1; cpu <= 2; cpu++) {
		REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .cpu = cpu, .tid = cpu,
							       .registers.trctraceidr = cpu)));
		map(capture, cpu == 1 ? "p" : "q", cpu);
		formatter_put(&formatter, cpu, sync_point, sizeof(sync_point));
		formatter_put(&formatter, cpu, (const uint8_t *)"\xf7", 1);
	}
	formatter_flush(&formatter);
	REQUIRE_OK(tw_stream_new(capture, TW_OPTS(tw_stream_opts, .framing = TW_FRAMING_MEMORY),
				 &stream));
	REQUIRE_OK(tw_stream_feed(stream, formatter.out.items, formatter.out.count));
	take(stream, got);
	assert_string_equal(got, " p q");
	ARRAY_FREE(&formatter.out);
	tw_stream_free(stream);
	tw_capture_free(capture);
}

TEST(frees_replaced_code_of_a_capture_that_was_opened)
{
	struct tw_capture *capture;
	struct tw_stream *stream;

	REQUIRE_OK(tw_capture_open(scratch_file("sample", sync_point, sizeof(sync_point)), NULL,
				   &capture, NULL));
	REQUIRE_OK(tw_stream_new(capture, NULL, &stream));
	for (int round = 0; round < 20000; round++)
		map(capture, "a", 0);
	assert_in_range(spaces_mapping_count(capture->spaces), 1, 10000);
	tw_stream_free(stream);
	tw_capture_free(capture);
}

TEST(an_itm_has_one_gap_at_a_loss_and_keeps_its_time)
{
	/* A sync, a write, and a local timestamp of 5. */
	static const uint8_t trace[] = { 0, 0, 0, 0, 0, 0x80, 0x01, 'a', 0x50 };
	const struct tw_element *element;
	struct tw_capture *capture;
	struct tw_stream *stream;
	char got[64] = "";

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_cpu(
		capture, TW_OPTS(tw_cpu_opts, .protocol = TW_PROTOCOL_ITM, .control = 2)));
	REQUIRE_OK(tw_stream_new(capture, NULL, &stream));
	REQUIRE_OK(tw_stream_feed(stream, trace, sizeof(trace)));
	REQUIRE_OK(tw_stream_lose(stream));
	REQUIRE_OK(tw_stream_feed(stream, trace, sizeof(trace)));
	REQUIRE_OK(tw_stream_finish(stream));
	while (tw_stream_next_element(stream, &element) == TW_OK)
		if (element->kind == TW_ELEMENT_STIMULUS)
			sprintf(strchr(got, '\0'), " %d", (int)element->record.time);
		else if (element->kind == TW_ELEMENT_GAP)
			sprintf(strchr(got, '\0'), " %s", tw_loss_name(element->gap.reason));
	assert_string_equal(got, " 5 missing_trace 10");
	tw_stream_free(stream);
	tw_capture_free(capture);
}

RUN_TESTS(cmocka_unit_test(forgets_the_children_of_a_fork_server),
	  cmocka_unit_test(frames_have_the_threads_of_their_units),
	  cmocka_unit_test(frees_replaced_code_of_a_capture_that_was_opened),
	  cmocka_unit_test(an_itm_has_one_gap_at_a_loss_and_keeps_its_time),
	  cmocka_unit_test(calls_take_effect_in_their_order),
	  cmocka_unit_test(refuses_wrong_options), cmocka_unit_test(stays_usable_after_wrong_calls),
	  cmocka_unit_test(keeps_few_mappings_on_an_endless_stream))
