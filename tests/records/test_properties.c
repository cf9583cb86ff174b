/*
 * Generated ITM and STM trace decodes to its events: in any pieces, as raw files, and when damaged.
 */
#include "decoder/core/records.h"
#include "record/encoder/frames.h"
#include "tests/support/feeding.h"
#include "tests/support/record_trace.h"
#include "tests/support/test.h"

enum {
	SEEDS = 60,
	SIZE = 6000,
	ITM_ID = 1,
	ETM_ID = 2,
	STM_ID = 0x20,
};

static enum tw_protocol protocol_for(uint64_t seed)
{
	return seed / 2 % 2 ? TW_PROTOCOL_STM : TW_PROTOCOL_ITM;
}

static struct tw_capture *fed(enum tw_protocol protocol, const struct bytes *bytes, uint32_t piece)
{
	struct tw_capture *capture;

	REQUIRE_OK(tw_capture_new(&capture));
	add_unit(capture, &(struct tw_unit){ .protocol = protocol }, 0);
	feed_in_pieces(capture, 0, bytes, IN_ONE_PIECE);
	capture->tuning.read_size = piece;
	return capture;
}

static struct tw_capture *opened(const uint8_t *bytes, size_t size)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(!tw_capture_open(scratch_file("raw", bytes, size), NULL, &capture, &error), "%s",
		error.message);
	return capture;
}

/* The events of one protocol. A gap's value tells its reason, and is 0 for an overflow. */
static struct record_trace decoded(const struct tw_capture *capture, enum tw_protocol protocol)
{
	struct record_trace trace = { 0 };
	const struct tw_element *element;
	struct tw_elements *elements;

	REQUIRE_OK(tw_elements_new(capture, NULL, &elements));
	while (tw_elements_next(elements, &element) == TW_OK) {
		struct known_event event = { element->kind, element->offset };

		if (element->kind == TW_ELEMENT_TIMESTAMP)
			event.record.value = element->timestamp.value;
		else if (element->kind == TW_ELEMENT_GAP)
			event.record.value = element->gap.reason ^ TW_LOSS_OVERFLOW;
		else if (element->kind != TW_ELEMENT_SYNC)
			event.record = element->record;
		if (element->unit->protocol == protocol)
			REQUIRE(ARRAY_PUSH(&trace.events, event), "out of memory");
	}
	tw_elements_free(elements);
	return trace;
}

enum strictness {
	BUT_TIMES,
	BUT_OFFSETS,
	EXACTLY,
};

static bool are_equal(const struct known_event *a, const struct known_event *b,
		      enum strictness strictness)
{
	const struct tw_record *x = &a->record, *y = &b->record;

	if (a->kind != b->kind || (strictness == EXACTLY && a->offset != b->offset))
		return false;
	if (strictness == BUT_TIMES && a->kind == TW_ELEMENT_TIMESTAMP)
		return true;
	return x->value == y->value && x->access == y->access && x->channel == y->channel &&
	       x->master == y->master && x->bits == y->bits && x->delay == y->delay &&
	       x->marked == y->marked &&
	       (strictness == BUT_TIMES || (x->has_time == y->has_time && x->time == y->time));
}

/* How many events agree, from the last backwards. */
static size_t common_end(const struct record_trace *a, const struct record_trace *b,
			 enum strictness strictness)
{
	size_t count = 0;

	while (count < MIN(a->events.count, b->events.count) &&
	       are_equal(ARRAY_LAST(&a->events) - count, ARRAY_LAST(&b->events) - count,
			 strictness))
		count++;
	return count;
}

static void require_all(const struct tw_capture *capture, enum tw_protocol protocol,
			const struct record_trace *want, enum strictness strictness, int seed)
{
	struct record_trace got = decoded(capture, protocol);
	size_t common = common_end(&got, want, strictness);

	REQUIRE(common == want->events.count && common == got.events.count,
		"seed %d: got %zu events for %zu, and the last %zu agree", seed, got.events.count,
		want->events.count, common);
	record_trace_free(&got);
}

/* The iterator of packets has a quicker way of its own. */
static void require_writes(const struct tw_capture *capture, const struct record_trace *want,
			   int seed)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;

	REQUIRE_OK(tw_packets_new(capture, NULL, &packets));
	ARRAY_FOR(event, &want->events) {
		if (event->kind != TW_ELEMENT_STIMULUS)
			continue;
		do
			REQUIRE_OK(tw_packets_next(packets, &packet));
		while (packet->kind != TW_PACKET_STIMULUS);

		struct known_event got = { event->kind, packet->offset, record_of_packet(packet) };

		if (packet->unit->protocol == TW_PROTOCOL_ITM) {
			got.record.time = event->record.time;
			got.record.has_time = true;
		}
		REQUIRE(are_equal(&got, event, EXACTLY), "seed %d, at %d", seed,
			(int)event->offset);
	}
	tw_packets_free(packets);
}

TEST(decodes_every_event_in_pieces_of_any_size)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct record_trace trace = record_trace_make(protocol_for(seed), seed, SIZE);
		struct tw_capture *capture =
			fed(protocol_for(seed), &trace.bytes, seed / 4 * seed / 4);

		require_all(capture, protocol_for(seed), &trace, EXACTLY, seed);
		require_writes(capture, &trace, seed);
		tw_capture_free(capture);
		record_trace_free(&trace);
	}
}

TEST(recognises_bare_files)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct record_trace trace =
			record_trace_make(protocol_for(seed), seed, 100 << seed % 9);
		struct tw_capture *capture = opened(trace.bytes.items, trace.bytes.count);

		require_all(capture, protocol_for(seed), &trace, EXACTLY, seed);
		tw_capture_free(capture);
		record_trace_free(&trace);
	}
}

/* Takes the next few bytes of a source. */
static void put_some(struct formatter *formatter, uint8_t id, const struct bytes *bytes, size_t at,
		     size_t size)
{
	if (at < bytes->count)
		formatter_put(formatter, id, bytes->items + at, MIN(size, bytes->count - at));
}

TEST(recognises_each_source_in_frames_that_begin_anywhere)
{
	static const uint8_t etm[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\x00\x04\xf7\xf6";

	for (int seed = 0; seed < SEEDS; seed++) {
		struct record_trace itm = record_trace_make(TW_PROTOCOL_ITM, seed, SIZE);
		struct record_trace stm = record_trace_make(TW_PROTOCOL_STM, seed, seed % 2 * SIZE);
		struct formatter formatter = { .fsync_period = seed % 5 ? 0 : 7 };
		const bool has_etm = seed % 3 == 0;
		const size_t turn = 5 + seed;
		struct tw_capture *capture;

		bytes_put_zeros(&formatter.out, seed % FRAME_SIZE);
		for (size_t at = 0; at < 2 * (size_t)SIZE; at += turn) {
			put_some(&formatter, ITM_ID, &itm.bytes, at, turn);
			put_some(&formatter, STM_ID, &stm.bytes, at, turn);
			if (has_etm && at % 16 == 0)
				formatter_put(&formatter, ETM_ID, etm, sizeof(etm) - 1);
		}
		formatter_flush(&formatter);
		capture = opened(formatter.out.items, formatter.out.count);
		assert_int_equal(capture->units.count, 1 + seed % 2 + has_etm);
		require_all(capture, TW_PROTOCOL_ITM, &itm, BUT_OFFSETS, seed);
		require_all(capture, TW_PROTOCOL_STM, &stm, BUT_OFFSETS, seed);
		tw_capture_free(capture);
		ARRAY_FREE(&formatter.out);
		record_trace_free(&itm);
		record_trace_free(&stm);
	}
}

/* Those from the first sync that begins after an offset. */
static size_t events_after_sync(const struct record_trace *trace, uint64_t offset)
{
	ARRAY_FOR(event, &trace->events)
		if (event->kind == TW_ELEMENT_SYNC && event->offset > offset)
			return ARRAY_LAST(&trace->events) - event + 1;
	return 0;
}

TEST(resumes_after_damage_whatever_the_pieces)
{
	for (int seed = 0; seed < 4 * SEEDS; seed++) {
		const enum tw_protocol protocol = protocol_for(seed);
		struct record_trace trace = record_trace_make(protocol, seed, 2 * (size_t)SIZE),
				    whole;
		struct tw_capture *capture;
		struct random random = { seed };
		const size_t at = random_below(&random, SIZE / 2), size = 1 + seed;

		for (size_t i = at; i < at + size; i++)
			trace.bytes.items[i] = seed % 3 || i % 7 == 0 ? random_next(&random) : 0;
		capture = fed(protocol, &trace.bytes, 0);
		whole = decoded(capture, protocol);
		/* The damage may take a sync that lies right behind it for its payload. */
		REQUIRE(common_end(&whole, &trace, BUT_TIMES) >=
				events_after_sync(&trace, at + size + 32),
			"seed %d: it did not resume", seed);
		capture->tuning.read_size = 1 + seed / 4 % 9;
		require_all(capture, protocol, &whole, EXACTLY, seed);
		tw_capture_free(capture);
		record_trace_free(&whole);
		record_trace_free(&trace);
	}
}

TEST(finds_the_frames_again_after_a_uart_drops_bytes)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct record_trace trace = record_trace_make(TW_PROTOCOL_ITM, seed,
							      2 * (size_t)SIZE),
				    got;
		const size_t at = SIZE + 37 * seed, dropped = 1 + seed % 15;
		struct formatter formatter = { 0 };
		struct bytes *file = &formatter.out;
		struct tw_capture *capture;
		size_t gaps = 0;

		/* As a TPIU does, whenever the ITM has nothing for it. */
		for (size_t from = 0; from < trace.bytes.count; from += 9) {
			put_some(&formatter, ITM_ID, &trace.bytes, from, 9);
			formatter_flush(&formatter);
		}
		REQUIRE(file->items, "out of memory");
		memmove(file->items + at, file->items + at + dropped, file->count - at - dropped);
		capture = opened(file->items, file->count - dropped);
		got = decoded(capture, TW_PROTOCOL_ITM);
		ARRAY_FOR(event, &got.events)
			gaps += event->kind == TW_ELEMENT_GAP &&
				event->record.value == (TW_LOSS_FRAMING ^ TW_LOSS_OVERFLOW);
		REQUIRE(gaps && common_end(&got, &trace, BUT_TIMES) >=
					events_after_sync(&trace, at / FRAME_SIZE * 9 + 200),
			"seed %d: %zu gaps", seed, gaps);
		assert_in_range(got.events.count, trace.events.count * 97 / 100, SIZE_MAX);
		tw_capture_free(capture);
		ARRAY_FREE(file);
		record_trace_free(&got);
		record_trace_free(&trace);
	}
}

RUN_TESTS(cmocka_unit_test(decodes_every_event_in_pieces_of_any_size),
	  cmocka_unit_test(recognises_bare_files),
	  cmocka_unit_test(recognises_each_source_in_frames_that_begin_anywhere),
	  cmocka_unit_test(resumes_after_damage_whatever_the_pieces),
	  cmocka_unit_test(finds_the_frames_again_after_a_uart_drops_bytes))
