/* Raw trace: its framing and its sources are told by content, and other files are refused. */
#include "decoder/etm4/config.h"
#include "decoder/frames/frame.h"
#include "record/encoder/frames.h"
#include "tests/support/encoding.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"

#include <tracewalk/packets.h>

#define ASYNC "\0\0\0\0\0\0\0\0\0\0\0\x80"
/* A-sync, Trace Info, Trace On, and an address. */
#define SYNC ASYNC "\x01\x01\x00\x04\x9a\x10\x20\x00\x00"

enum {
	FIRST_ID = 0x10,
	SYNC_PERIOD = 700,
};

/* Atoms and short addresses, with syncs, and with atoms and an event that spell an FSYNC. */
static struct bytes packets(struct random *random, size_t size)
{
	struct bytes out = { 0 };

	while (out.count < size) {
		size_t end = out.count + SYNC_PERIOD + random_below(random, 16);

		bytes_put(&out, SYNC, sizeof(SYNC) - 1);
		bytes_put_le(&out, FRAME_FSYNC, 4);
		while (out.count < end) {
			if (random_below(random, 4))
				bytes_put_le(&out, 0xc0 + random_below(random, 0x40), 1);
			else
				bytes_put_le(&out, 0x95 | random_below(random, 0x80) << 8, 2);
		}
	}
	return out;
}

static void put_source(struct formatter *formatter, struct random *random, uint8_t id, size_t size)
{
	struct bytes source = packets(random, size);

	formatter_put(formatter, id, source.items, source.count);
	ARRAY_FREE(&source);
}

static struct bytes in_blocks(struct bytes port)
{
	struct bytes out = { 0 };

	for (size_t at = 0; at + DSTREAM_DATA_SIZE <= port.count; at += DSTREAM_DATA_SIZE) {
		bytes_put(&out, port.items + at, DSTREAM_DATA_SIZE);
		bytes_put_le(&out, 0x0ffe007e00000000, DSTREAM_BLOCK_SIZE - DSTREAM_DATA_SIZE);
	}
	ARRAY_FREE(&port);
	return out;
}

static enum tw_status open_bytes(const void *bytes, size_t size, const struct tw_open_opts *opts,
				 struct tw_capture **capture, struct tw_error *error)
{
	return tw_capture_open(scratch_file("trace.bin", bytes, size), opts, capture, error);
}

static struct tw_capture *capture_of(const void *bytes, size_t size,
				     const struct tw_open_opts *opts)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(open_bytes(bytes, size, opts, &capture, &error) == TW_OK, "%s", error.message);
	return capture;
}

TEST(tells_the_framing_wherever_the_file_begins)
{
	static const struct {
		const char *name;
		enum tw_framing framing;
		uint32_t step; /* the run begins at a multiple of this, in the whole trace */
		struct formatter formatter;
		bool barriers;
	} rows[] = {
		{ "bare", TW_FRAMING_NONE, 1 },
		{ "memory", TW_FRAMING_MEMORY, FRAME_SIZE, { .id_period = 8 } },
		{ "barriers", TW_FRAMING_MEMORY, FRAME_SIZE, { .id_period = 8 }, true },
		{ "FSYNC", TW_FRAMING_TPIU, 1, { .id_period = 8, .fsync_period = 5 } },
		{ "HSYNC", TW_FRAMING_TPIU, 1, { .fsync_period = 9, .hsync_period = 3 } },
		{ "DSTREAM", TW_FRAMING_DSTREAM, DSTREAM_BLOCK_SIZE, { .fsync_period = 2 } },
	};
	struct random random = { 1 };

	FOR_ROWS(row, rows) {
		struct formatter formatter = row->formatter;
		struct bytes file;

		for (unsigned turn = 0; row->framing != TW_FRAMING_NONE && turn < 6; turn++) {
			put_source(&formatter, &random, FIRST_ID + turn % 2, 1000);
			if (row->barriers)
				formatter_barrier(&formatter);
		}
		formatter_flush(&formatter);
		file = row->framing == TW_FRAMING_NONE	    ? packets(&random, 6000)
		       : row->framing == TW_FRAMING_DSTREAM ? in_blocks(formatter.out)
							    : formatter.out;
		for (size_t cut = 0; cut < 3000; cut += cut < 34 ? 1 : 101) {
			struct tw_capture *capture =
				capture_of(file.items + cut, file.count - cut, NULL);
			const struct tw_run *run = tw_capture_run(capture, 0);

			REQUIRE(run->framing == row->framing &&
					(cut + run->offset) % row->step == 0,
				"%s from %zu: framing %d at %d", row->name, cut, run->framing,
				(int)run->offset);
			assert_int_equal(cut + run->offset + run->size, file.count);
			assert_int_equal(!!tw_capture_unit(capture, 1),
					 row->framing != TW_FRAMING_NONE);
			assert_null(tw_capture_unit(capture, 2));
			tw_capture_free(capture);
		}
		ARRAY_FREE(&file);
	}
}

#define BYTES(text) text, sizeof(text) - 1

TEST(tells_very_short_traces)
{
	static const struct {
		const char *bytes;
		size_t size;
		enum tw_framing framing;
	} rows[] = {
		{ BYTES(ASYNC), TW_FRAMING_NONE },
		{ BYTES(ASYNC "\x71"), TW_FRAMING_NONE },
		{ BYTES(SYNC "\xf7\xf6\xdb\xf7\xf7\xf7\xf6\xf7\xf7\xfd\xf7"), TW_FRAMING_NONE },
		/* The end of a packet that looks like an ID. */
		{ BYTES("\x21" SYNC "\xf7\xf6\xdb\xf7\xf7\xf7\xf6\xf7\xf7\xfd"), TW_FRAMING_NONE },
		/* The A-sync and its Trace Info lie intact in the frame. */
		{ BYTES("\x21" ASYNC "\x01\x00\x00"
			"\x04\xf7\xf6\xf7\x01\0\0\0\0\0\0\0\0\0\0\0"),
		  TW_FRAMING_MEMORY },
	};

	FOR_ROWS(row, rows) {
		struct tw_capture *capture = capture_of(row->bytes, row->size, NULL);

		REQUIRE(tw_capture_run(capture, 0)->framing == row->framing, "row %td", row - rows);
		tw_capture_free(capture);
	}
}

TEST(finds_a_late_start_and_a_late_source)
{
	struct formatter formatter = { 0 };
	struct random random = { 2 };
	struct tw_capture *capture;

	bytes_put_zeros(&formatter.out, 100000 * FRAME_SIZE);
	put_source(&formatter, &random, FIRST_ID, 200000);
	formatter_put(&formatter, 0x20, (const uint8_t *)"no sync", 7);
	put_source(&formatter, &random, TRACE_ID_LAST, 1);
	formatter_flush(&formatter);
	capture = capture_of(formatter.out.items, formatter.out.count, NULL);
	assert_int_equal(tw_capture_unit(capture, 0)->trace_id, FIRST_ID);
	assert_int_equal(tw_capture_unit(capture, 1)->trace_id, TRACE_ID_LAST);
	assert_null(tw_capture_unit(capture, 2));
	tw_capture_free(capture);

	capture = capture_of(formatter.out.items, formatter.out.count,
			     TW_OPTS(tw_open_opts, .registers.trctraceidr = TRACE_ID_LAST));
	assert_int_equal(tw_capture_unit(capture, 0)->trace_id, TRACE_ID_LAST);
	assert_null(tw_capture_unit(capture, 1));
	tw_capture_free(capture);
	ARRAY_FREE(&formatter.out);
}

TEST(refuses_other_files_unless_told)
{
	enum {
		TEXT,
		ZEROS,
		RANDOM,
		TABLE,
		KINDS
	};
	struct random random = { 3 };

	for (unsigned kind = 0; kind < KINDS; kind++) {
		struct bytes file = { 0 };
		struct tw_capture *capture;
		struct tw_error error;

		while (file.count < 200000) {
			/* A table of small numbers holds A-syncs, and 0x180 adds a Trace Info. */
			const uint64_t words[] = { [TEXT] = 0x0a21726574746574,
						   [RANDOM] = random_next(&random),
						   [TABLE] = random_below(&random, 3)
								     ? 0
								     : random_below(&random, 8)
									       << 6 };

			bytes_put_le(&file, words[kind], sizeof(uint64_t));
		}
		assert_int_equal(open_bytes(file.items, file.count, NULL, &capture, &error),
				 TW_EFORMAT);
		assert_non_null(strstr(error.message, "trace.bin: is not trace"));
		tw_capture_free(capture_of(file.items, file.count,
					   TW_OPTS(tw_open_opts, .framing = TW_FRAMING_NONE)));
		capture = capture_of(file.items, file.count,
				     TW_OPTS(tw_open_opts, .protocol = TW_PROTOCOL_SPE));
		assert_int_equal(tw_capture_unit(capture, 0)->protocol, TW_PROTOCOL_SPE);
		assert_int_equal(tw_capture_unit(capture, 0)->cpu, 0);
		assert_true(kind == ZEROS || tw_capture_run(capture, 0)->size == file.count);
		tw_capture_free(capture);
		ARRAY_FREE(&file);
	}
}

TEST(gives_context_packets_the_usual_sizes)
{
	static const struct {
		enum tw_protocol protocol;
		struct tw_registers registers;
		uint8_t context_id_size;
		uint8_t vmid_size;
	} rows[] = {
		{ TW_PROTOCOL_ETM4, { .reserved = 0 }, 4, 1 },
		{ TW_PROTOCOL_ETM4, { .trcidr1 = 0x4100f423 }, 4, 4 },
		{ TW_PROTOCOL_ETE, { .reserved = 0 }, 4, 4 },
		{ TW_PROTOCOL_ETM4, { .trcidr2 = 0x8 }, 0, 0 },
	};

	FOR_ROWS(row, rows) {
		struct tw_capture *capture =
			capture_of(BYTES(SYNC), TW_OPTS(tw_open_opts, .protocol = row->protocol,
							.registers = row->registers));
		struct etm_config config = etm_config_of(tw_capture_unit(capture, 0));

		assert_int_equal(config.context_id_size, row->context_id_size);
		assert_int_equal(config.vmid_size, row->vmid_size);
		tw_capture_free(capture);
	}
}

/* The address in the last packet that has one, and how many kinds of loss there were. */
static uint64_t last_address(struct tw_capture *capture, size_t *losses)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	uint64_t address = 0;

	REQUIRE_OK(tw_packets_new(capture, NULL, &packets));
	while (tw_packets_next(packets, &packet) == TW_OK)
		address = packet->has_address ? packet->address : address;
	for (*losses = 0; tw_losses_get(tw_packets_losses(packets), *losses);)
		++*losses;
	*losses += !!tw_losses_get(tw_capture_losses(capture), 0);
	tw_packets_free(packets);
	tw_capture_free(capture);
	return address;
}

/* An address of 0x44, and a context: all but two of its bytes are zeros. */
#define ENDS_IN_ZEROS "\x85\x11\0\0\0\0\0\0\0\0"

TEST(takes_zeros_at_the_end_for_an_unfilled_buffer)
{
	struct random random = { 4 };

	for (unsigned round = 0; round < 400; round++) {
		enum tw_framing framing = TW_FRAMING_NONE + round % 4;
		struct formatter formatter = { .fsync_period =
						       framing > TW_FRAMING_MEMORY ? 3 : 0 };
		struct bytes file = packets(&random, 2000);
		struct tw_capture *capture;
		size_t losses;

		bytes_put(&file, BYTES(ENDS_IN_ZEROS));
		if (framing != TW_FRAMING_NONE) {
			formatter_put(&formatter, FIRST_ID, file.items, file.count);
			formatter_flush(&formatter);
			ARRAY_FREE(&file);
			file = formatter.out;
		}
		if (framing == TW_FRAMING_DSTREAM) {
			bytes_put_zeros(&file, DSTREAM_DATA_SIZE);
			file = in_blocks(file);
		}
		bytes_put_zeros(&file, FRAME_SIZE + (round < 200 ? round / 4
								 : random_below(&random, 200000)));
		capture = capture_of(file.items, file.count, NULL);
		assert_int_equal(tw_capture_run(capture, 0)->framing, framing);
		assert_int_equal(last_address(capture, &losses), 0x44);
		assert_int_equal(losses, 0);
		ARRAY_FREE(&file);
	}
}

/* Trace that is fed reaches the parser with all its zeros, as a snapshot's and perf's does. */
TEST(takes_zeros_before_more_trace_for_a_loss)
{
	for (size_t zeros = 0; zeros < 100; zeros++) {
		for (size_t goes_on = 0; goes_on <= (zeros > ASYNC_ZEROS); goes_on++) {
			struct tw_unit unit = plain_unit(TW_PROTOCOL_ETM4, 0);
			struct bytes trace = { 0 };
			struct tw_capture *capture;
			size_t losses;

			bytes_put(&trace, BYTES(SYNC ENDS_IN_ZEROS));
			bytes_put_zeros(&trace, zeros);
			bytes_put(&trace, SYNC, goes_on * (sizeof(SYNC) - 1));
			REQUIRE_OK(tw_capture_new(&capture));
			add_unit(capture, &unit, 0);
			feed_in_pieces(capture, 0, &trace, IN_ONE_PIECE);
			assert_int_equal(last_address(capture, &losses), goes_on ? 0x4040 : 0x44);
			assert_int_equal(!!losses, goes_on);
			ARRAY_FREE(&trace);
		}
	}
}

RUN_TESTS(cmocka_unit_test(takes_zeros_at_the_end_for_an_unfilled_buffer),
	  cmocka_unit_test(takes_zeros_before_more_trace_for_a_loss),
	  cmocka_unit_test(tells_the_framing_wherever_the_file_begins),
	  cmocka_unit_test(tells_very_short_traces),
	  cmocka_unit_test(finds_a_late_start_and_a_late_source),
	  cmocka_unit_test(refuses_other_files_unless_told),
	  cmocka_unit_test(gives_context_packets_the_usual_sizes))
