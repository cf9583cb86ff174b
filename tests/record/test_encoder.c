/* The encoder, against bytes that were worked out from the specification. */
#include "record/encoder/frames.h"
#include "record/encoder/path.h"
#include "tests/support/encoding.h"
#include "tests/support/test.h"

#include <stdio.h>

#define A64(address) ((struct code_address){ address, false })
#define T32(address) ((struct code_address){ address, true })
#define SYNC	     "00 00 00 00 00 00 00 00 00 00 00 80 01 01 00 "

static const struct tw_context user = { .security = TW_NON_SECURE, .aarch64 = true };

/* Checks what has been written since the last check. */
static void expect_bytes(struct bytes *bytes, const char *want, int line)
{
	char got[1024] = "";

	REQUIRE(!bytes->failed && bytes->count < sizeof(got) / 3, "line %d: too many bytes", line);
	for (size_t i = 0; i < bytes->count; i++)
		sprintf(got + strlen(got), "%s%02x", i ? " " : "", bytes->items[i]);
	REQUIRE(!strcmp(got, want), "line %d: got %s, expected %s", line, got, want);
	bytes->count = 0;
}

#define EXPECT(call, want) (call, encode_flush(&e), expect_bytes(&e.out, want, __LINE__))

TEST(packs_atoms)
{
	static const struct {
		const char *atoms;
		uint8_t format;
		const char *want;
	} rows[] = {
		{ "N", 0, "f6" },
		{ "E", 0, "f7" },
		{ "EN", 0, "d9" },
		{ "NEE", 0, "fe" },
		{ "NEEE", 0, "dc" },
		{ "NNNN", 0, "dd" },
		{ "NENE", 0, "de" },
		{ "ENEN", 0, "df" },
		{ "NNNNN", 0, "d5" },
		{ "NENEN", 0, "d6" },
		{ "ENENE", 0, "d7" },
		{ "NEEEE", 0, "f5" },
		{ "EEEE", 0, "c0" },
		{ "EEEN", 0, "e0" },
		{ "EEEEEEEEEEEEEEEEEEEEEEEN", 0, "f4" },
		{ "EEEEEEEEEEEEEEEEEEEEEEEEN", 0, "d4 f6" },
		{ "EENEEEEEN", 0, "fb e2" },
		{ "EEEE", 1, "f7 f7 f7 f7" },
		{ "EEEEN", 2, "db db f6" },
		{ "EEEE", 3, "ff f7" },
		{ "NNNNN", 4, "dd f6" },
		/* More than the encoder holds back: 24 + 24 + 22. */
		{ "EEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEE", 0,
		  "d4 d4 d2" },
	};

	FOR_ROWS(row, rows) {
		struct encoder e = { .atom_format = row->format };

		EXPECT(encode_atoms(&e, row->atoms), row->want);
		ARRAY_FREE(&e.out);
	}
}

TEST(compresses_addresses)
{
	struct encoder e = { .config = { .context_id_size = 4, .vmid_size = 1 } };
	struct tw_context realm = { 0x11223344, 7, TW_REALM, 2, true, true, true };

	EXPECT(encode_address_with_context(&e, A64(0x5500001004), &user),
	       "85 01 08 00 00 55 00 00 00 30");
	EXPECT(encode_address(&e, A64(0x55000011fc)), "95 7f");
	EXPECT(encode_address(&e, A64(0x550001fe00)), "95 80 ff");
	EXPECT(encode_address(&e, A64(0x5500001004)), "92");
	EXPECT(encode_address(&e, A64(0x5500020000)), "9a 00 00 02 00");
	EXPECT(encode_address(&e, A64(0x400000)), "9d 00 00 40 00 00 00 00 00");
	EXPECT(encode_address(&e, T32(0x400000)), "96 00");
	EXPECT(encode_address(&e, T32(0x40ab02)), "96 81 ab");
	EXPECT(encode_source_address(&e, A64(0x400000)), "b2");
	EXPECT(encode_source_address(&e, T32(0x80ff00)), "b7 00 ff 80 00");
	EXPECT(encode_q(&e, A64(0x80fe08), 300), "a5 02 ac 02");
	EXPECT(encode_q(&e, A64(0x100000000), 3), "ac 03 9d 00 00 00 00 01 00 00 00");
	e.address_form = ADDRESS_FORM_32;
	EXPECT(encode_address(&e, A64(0x100000000)), "9a 00 00 00 00");
	e.address_form = ADDRESS_FORM_BEST;
	EXPECT(encode_trace_info(&e, (struct trace_info){ 1, 0, 3, 200 }), "01 0d 01 03 c8 01");
	EXPECT(encode_address(&e, A64(8)), "95 02");
	EXPECT(encode_context(&e, &realm), "81 fa 07 44 33 22 11");
	ARRAY_FREE(&e.out);
}

TEST(writes_time_and_speculation)
{
	struct encoder e = { .config = { .cycle_counts_commit = true, .max_speculation = 40 },
			     .cycle_threshold = 10 };

	EXPECT(encode_timestamp(&e, 0x3fff), "02 ff 7f");
	EXPECT(encode_timestamp_with_cycles(&e, 0x3f81, 5), "03 01 05");
	EXPECT(encode_timestamp(&e, BIT(63)), "02 80 80 80 80 80 80 80 80 80");
	EXPECT(encode_cycle_count(&e, 13, 4), "1f");
	EXPECT(encode_cycle_count(&e, 14, 16), "0c f4");
	EXPECT(encode_cycle_count(&e, 14, 40), "0d f4");
	EXPECT(encode_cycle_count(&e, 10, 0), "0e 00 00");
	EXPECT(encode_cycle_count(&e, 26, 1), "0e 01 10");
	EXPECT(encode_unknown_cycle_count(&e, 2), "0f 02");
	EXPECT(encode_commit(&e, 128), "2d 80 01");
	EXPECT(encode_cancel(&e, "N", 0, true), "33");
	EXPECT(encode_cancel(&e, "EE", 1, true), "36");
	EXPECT(encode_cancel(&e, "E", 5, true), "3f");
	EXPECT(encode_cancel(&e, "N", 2, true), "f6 38");
	EXPECT(encode_cancel(&e, "", 6, true), "2f 06");
	EXPECT(encode_cancel(&e, "E", 1, false), "f7 2e 01");
	ARRAY_FREE(&e.out);
}

TEST(writes_exceptions_and_the_rest)
{
	struct encoder e = { 0 };

	EXPECT(encode_exception(&e, (struct exception_info){ EXCEPTION_IRQ }), "06 1d");
	EXPECT(encode_exception(&e, (struct exception_info){ 0x208, true, true }), "06 d0 30");
	EXPECT(encode_exception(&e, (struct exception_info){ EXCEPTION_PE_RESET }), "06 01");
	e.config.ete = true;
	EXPECT(encode_exception(&e, (struct exception_info){ EXCEPTION_PE_RESET }), "06 01 70");
	EXPECT(encode_extension(&e, ETM_EXTENSION_OVERFLOW), "00 05");
	EXPECT(encode_event(&e, 9), "79");
	EXPECT(encode_q_bare(&e), "af");
	EXPECT(encode_instrumentation(&e, 1, 0x1234), "09 01 34 12 00 00 00 00 00 00");
	ARRAY_FREE(&e.out);
}

static void take(struct path_encoder *path, uint64_t from, uint64_t to, bool indirect, bool link)
{
	path_branch(path, &(struct path_branch){ A64(from + 4), A64(to), true, indirect, link });
}

/* A call, an indirect call of the address that it pushed, two returns, and an interrupt. */
TEST(acts_as_a_trace_unit)
{
	static const struct {
		bool return_stack;
		struct path_opts opts;
		uint64_t sync_countdown;
		const char *want; /* after the Trace On */
	} rows[] = {
		{ false, { 0 }, 0, "82 04 00 00 00 30 db 95 05 f7 95 09 f7 06 5c 95 20" },
		{ true, { 0 }, 0, "82 04 00 00 00 30 c0 06 5c 95 20" },
		{ true, { .plain_exceptions = true }, 0, "82 04 00 00 00 30 c0 95 20 06 1d 90" },
		{ true,
		  { .branch_broadcast = true },
		  0,
		  "82 04 00 00 00 30 f7 95 08 f7 95 05 f7 95 09 f7 06 5c 95 20" },
		/* The sync empties the stack, so the first return needs its address. */
		{ true,
		  { 0 },
		  4,
		  "82 04 00 00 00 30 db " SYNC "82 05 00 00 00 30 f7 95 09 f7 06 5c 95 20" },
		{ true,
		  { .late_sync_address = true },
		  4,
		  "82 04 00 00 00 30 db " SYNC "f7 82 09 00 00 00 30 f7 06 5c 95 20" },
	};

	FOR_ROWS(row, rows) {
		struct path_encoder path;

		path_init(&path, &(struct etm_config){ .return_stack = row->return_stack },
			  &row->opts);
		path_trace_on(&path, A64(0x10), &user);
		expect_bytes(&path.packets.out, SYNC "04", __LINE__);
		path.sync_countdown = row->sync_countdown;
		take(&path, 0x10, 0x20, false, true);
		take(&path, 0x20, 0x14, true, true);
		take(&path, 0x14, 0x24, true, false);
		take(&path, 0x24, 0x80, true, false);
		path_exception(&path, EXCEPTION_IRQ, A64(0x80));
		path_flush(&path);
		expect_bytes(&path.packets.out, row->want, __LINE__);
		ARRAY_FREE(&path.packets.out);
	}
}

TEST(sends_a_predicted_return_that_ends_the_trace)
{
	struct path_encoder path;

	path_init(&path, &(struct etm_config){ .return_stack = true }, &(struct path_opts){ 0 });
	path_trace_on(&path, A64(0x10), &user);
	take(&path, 0x10, 0x20, false, true);
	take(&path, 0x20, 0x14, true, false);
	path_flush(&path);
	expect_bytes(&path.packets.out, SYNC "04 82 04 00 00 00 30 db 95 05", __LINE__);
	ARRAY_FREE(&path.packets.out);
}

TEST(formats_frames)
{
	static const uint8_t data[] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	struct formatter memory = { 0 };
	struct formatter port = { .fsync_period = 1, .hsync_period = 5 };

	/* The second ID falls on an odd byte, and the padding's on an even one. */
	formatter_put(&memory, 0x10, data + 1, 2);
	formatter_put(&memory, 0x11, data + 4, 3);
	formatter_put(&memory, 0x11, data, 1);
	formatter_flush(&memory);
	expect_bytes(&memory.out, "21 02 23 03 04 06 06 01 01 00 00 00 00 00 00 0e", __LINE__);
	formatter_put(&memory, 0x11, data, 15);
	formatter_barrier(&memory);
	expect_bytes(&memory.out,
		     "23 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 00 "
		     "01 0f 00 00 00 00 00 00 00 00 00 00 00 00 00 01 "
		     "ff ff ff 7f ff ff ff 7f ff ff ff 7f ff ff ff 7f",
		     __LINE__);
	formatter_put(&port, 0x10, data, 14);
	expect_bytes(&port.out, "ff ff ff 7f 21 01 02 03 04 05 06 07 08 09 ff 7f 0a 0b 0c 0d 0e 00",
		     __LINE__);
	ARRAY_FREE(&memory.out);
	ARRAY_FREE(&port.out);
}

RUN_TESTS(cmocka_unit_test(packs_atoms), cmocka_unit_test(compresses_addresses),
	  cmocka_unit_test(writes_time_and_speculation),
	  cmocka_unit_test(writes_exceptions_and_the_rest), cmocka_unit_test(acts_as_a_trace_unit),
	  cmocka_unit_test(sends_a_predicted_return_that_ends_the_trace),
	  cmocka_unit_test(formats_frames))
