/* The packet parser, on literal bytes. */
#include "decoder/etm4/fields.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <tracewalk/packets.h>

#define ASYNC "00 00 00 00 00 00 00 00 00 00 00 80"
/* Leaves 0xffffffc0001ae0a0 in the history, in AArch64. */
#define HIGH	  "85 28 70 1a 00 c0 ff ff ff 31 "
#define HIGH_TEXT "address ffffffc0001ae0a0 el1 state=1 aarch64; "

enum trace_unit {
	ETM4_0,
	ETM4_5,
	ETM4_6,
	ETM4_M,
	ETM4_NARROW_IDS,
	ETM4_DATA, /* data and conditional trace */
	ETE_0,
	ETE_3,	       /* with Q and a depth of 20 */
	ETE_NO_COMMIT, /* commit mode 1 */
};

static struct tw_unit unit_of(enum trace_unit kind)
{
	struct tw_unit unit = plain_unit(kind >= ETE_0 ? TW_PROTOCOL_ETE : TW_PROTOCOL_ETM4, 0);
	struct tw_registers *registers = &unit.registers;

	unit.m_profile = kind == ETM4_M;
	if (kind == ETM4_0 || kind == ETM4_6)
		registers->trcidr1 = kind == ETM4_0 ? 0x4100f403 : 0x4100f460;
	if (kind == ETM4_NARROW_IDS)
		registers->trcidr2 = 0x408;
	if (kind == ETM4_DATA) {
		registers->trcidr0 |= 0x5e;
		registers->trcconfigr = 0x30707;
	}
	if (kind == ETE_3) {
		registers->trcdevarch = 0x47735a13;
		registers->trcidr0 |= TRCIDR0_QSUPP;
		registers->trcidr8 = 20;
	}
	if (kind == ETE_NO_COMMIT)
		registers->trcidr0 |= TRCIDR0_COMMOPT;
	return unit;
}

/* The bytes come after an A-sync. */
static const struct {
	enum trace_unit unit;
	const char *bytes;
	const char *packets;
} rows[] = {
	{ ETM4_0, ASYNC " 04 07", "async; trace_on; exception_return" },
	{ ETM4_0, "00 03 00 05", "discard; overflow" },
	{ ETM4_0, "f7 00 05 f7", "atom E; overflow; atom E" },
	{ ETM4_5, "70 08 00 07", "ignore; resync; branch_future_flush" },
	{ ETM4_6, "88", "timestamp_marker" },
	{ ETM4_M, "05", "function_return" },
	{ ETE_0, "0a 0b 06 31 70", "transaction_start; transaction_commit; transaction_failure" },
	{ ETM4_0, "71 7f", "event value=1; event value=f" },
	{ ETE_3, "09 02 10 32 54 76 98 ba dc fe", "instrumentation value=fedcba9876543210 el2" },

	{ ETM4_0, "01 00 01 01 00", "trace_info; trace_info" },
	{ ETM4_0, "01 09 01 16", "trace_info value=1 cycles=22" },
	{ ETE_0, "01 1f 41 85 01 83 00 80 02 ff 7f 04",
	  "trace_info value=41 count=3 cycles=256; trace_on" },
	{ ETM4_0, "01 e1 01 10 04", "trace_info value=10; trace_on" },

	{ ETM4_0, "f6 f7", "atom N; atom E" },
	{ ETM4_0, "d8 d9 da db", "atom NN; atom EN; atom NE; atom EE" },
	{ ETM4_0, "f8 f9 fa fb", "atom NNN; atom ENN; atom NEN; atom EEN" },
	{ ETM4_0, "fc fd fe ff", "atom NNE; atom ENE; atom NEE; atom EEE" },
	{ ETM4_0, "dc dd de df", "atom NEEE; atom NNNN; atom NENE; atom ENEN" },
	{ ETM4_0, "d5 d6 d7 f5", "atom NNNNN; atom NENEN; atom ENENE; atom NEEEE" },
	{ ETM4_0, "c0 e0 c1", "atom EEEE; atom EEEN; atom EEEEE" },
	{ ETM4_0, "d4 f4", "atom EEEEEEEEEEEEEEEEEEEEEEEE; atom EEEEEEEEEEEEEEEEEEEEEEEN" },

	{ ETM4_0, HIGH "9a 59 15 59 00 95 5b 95 a6 96",
	  HIGH_TEXT
	  "address ffffffc000592b64; address ffffffc000592b6c; address ffffffc000592c98" },
	{ ETM4_0, HIGH "96 7f 96 81 ff",
	  HIGH_TEXT "address ffffffc0001ae0fet; address ffffffc0001aff02t" },
	{ ETM4_0, "9b 01 ff 34 12 95 01", "address 1234ff02t; address 1234fe04" },
	{ ETM4_0, "9a ff ff 34 12", "address 1234fffc" },
	{ ETM4_0, "9d 01 01 03 04 05 06 07 08", "address 807060504030204" },
	{ ETM4_0, "9e 01 82 03 04 05 06 07 08", "address 807060504038202t" },
	{ ETM4_0, "9d 00 00 00 00 01 00 00 00 9a 01 00 00 00", "address 100000000; address 4" },
	{ ETM4_0, HIGH "81 20 9a 01 00 00 00", HIGH_TEXT "context el0 state=1; address 4" },
	{ ETM4_0, HIGH "01 00 95 01 91", HIGH_TEXT "trace_info; address 4; address 0" },
	{ ETM4_0, "95 01 96 04 95 03 92 92 90 92",
	  "address 4; address 8t; address c; address 4; address 8t; address 8t; address 4" },
	{ ETM4_0, "82 01 00 00 80 22", "address 80000004 el2 state=1" },
	{ ETM4_0, "83 01 00 00 80 00", "address 80000002t el0 state=0" },
	{ ETM4_0, "86 01 00 00 00 00 00 00 00 20", "address 2t el0 state=1" },

	{ ETM4_5, "80 81 1b 81 38",
	  "context; context el3 state=2 aarch64; context el0 state=3 aarch64" },
	{ ETM4_5, "81 f1 01 00 00 00 02 01 00 00", "context el1 state=1 aarch64 vmid=1 cid=258" },
	{ ETM4_5, "81 80 ff ff ff ff", "context el0 state=0 cid=4294967295" },
	{ ETM4_NARROW_IDS, "81 40 07 04", "context el0 state=0 vmid=7; trace_on" },

	{ ETM4_0, "02 d7 df 01 02 01", "timestamp value=6fd7; timestamp value=6f81" },
	{ ETM4_0, "02 ff ff ff ff ff ff ff ff ff 04",
	  "timestamp value=ffffffffffffffff; trace_on" },
	{ ETM4_0, "03 05 e8 07", "timestamp value=5 cycles=1000" },
	{ ETM4_0, "01 08 10 03 05 ff ff 7f",
	  "trace_info cycles=16; timestamp value=5 cycles=4095" },

	{ ETE_3, "01 08 10 10 1f",
	  "trace_info cycles=16; cycle_count count=1 cycles=16; cycle_count count=4 cycles=19" },
	{ ETE_3, "0c f3 0d 0f 0d f0",
	  "cycle_count count=16 cycles=3; cycle_count count=5 cycles=15; cycle_count count=20 cycles=0" },
	{ ETE_3, "0e 00 e8 07 0f 81 01", "cycle_count count=0 cycles=1000; cycle_count count=129" },
	{ ETE_NO_COMMIT, "1f 0d f3 0e 05 0f",
	  "cycle_count cycles=3; cycle_count cycles=3; cycle_count cycles=5; cycle_count" },

	{ ETE_3, "2d 81 01 2d ff ff ff ff 0f", "commit count=129; commit count=4294967295" },
	{ ETE_3, "2e 03 2f 83 80 00", "cancel count=3; cancel count=3 flips" },
	{ ETE_3, "30 31 32 33",
	  "mispredict flips; mispredict E flips; mispredict EE flips; mispredict N flips" },
	{ ETE_3, "34 35", "cancel count=1 flips; cancel E count=1 flips" },
	{ ETE_3, "36 37", "cancel EE count=1 flips; cancel N count=1 flips" },
	{ ETE_3, "38 3b 3e", "cancel count=2 flips; cancel E count=3 flips; cancel count=5 flips" },

	{ ETM4_0, "06 1d 95 01", "exception value=e; address 4" },
	{ ETM4_0, "06 58 06 04 06 45",
	  "exception value=c at_target; exception value=2; exception value=2" },
	{ ETM4_0, "06 01 90", "exception; address 0" },
	{ ETM4_M, "06 9f 3f 06 91 10", "exception value=3ef pending; exception value=208" },
	{ ETE_0, "95 01 06 01 70 91 91", "address 4; pe_reset; address 4; address 0" },

	{ ETE_3, "a5 86 1c 03 a6 01 81 01", "q 3818 count=3; q 3802t count=129" },
	{ ETE_3, "aa 01 00 01 00 01 ab 01 00 02 00 02 a1 03 a0 04 a2 05",
	  "q 10004 count=1; q 20002t count=2; q 10004 count=3; q 10004 count=4; q 20002t count=5" },
	{ ETE_3, "ac 07 af", "q count=7; q" },
	{ ETE_0, "b4 01 b5 81 01 b1 b2 b0",
	  "source_address 4; source_address 102t; source_address 4; source_address 4; source_address 4" },
	{ ETE_0, "b6 01 00 01 00 b7 01 00 02 00", "source_address 10004; source_address 20002t" },
	{ ETE_0, "b8 01 00 00 00 01 00 00 00 b9 01 00 00 00 02 00 00 00 91",
	  "source_address 100000004; source_address 200000002t; address 100000004" },

	{ ETM4_DATA, "20 27 28 2c", "data_sync; data_sync; data_sync; data_sync" },
	{ ETM4_DATA, "40 43 46 4e", "conditional; conditional; conditional; conditional" },
	{ ETM4_DATA, "5f ff 6d ff 6c 81 01 04", "conditional; conditional; conditional; trace_on" },
	{ ETM4_DATA, "68 81 01 01 6f 81 01 04", "conditional; conditional; trace_on" },

	/* After a bad header, nothing is a packet before the next A-sync. */
	{ ETM4_0, "84 f7 04 " ASYNC " f7", "bad; unsynced; async; atom E" },
	{ ETM4_0, "00 09", "bad; unsynced" },
	{ ETM4_0, "00 " ASYNC " f7", "bad; async; atom E" },
	{ ETM4_0, "9d 01 02", "bad" },
	{ ETM4_NARROW_IDS, "81 80", "bad; unsynced" },
	{ ETE_0, "0d 00", "bad; unsynced" },
};

static void describe_packet(FILE *text, const struct tw_packet *packet)
{
	const struct tw_context *context = &packet->context;

	fprintf(text, "%s%s", tw_packet_name(packet->kind), packet->atom_count ? " " : "");
	for (unsigned i = 0; i < packet->atom_count; i++)
		fputc(packet->atoms & BIT(i) ? 'E' : 'N', text);
	if (packet->has_address)
		fprintf(text, " %" PRIx64 "%s", packet->address, packet->thumb ? "t" : "");
	if (packet->value)
		fprintf(text, " value=%" PRIx64, packet->value);
	if (packet->has_count)
		fprintf(text, " count=%u", packet->count);
	if (packet->has_cycles)
		fprintf(text, " cycles=%u", packet->cycles);
	if (packet->has_context || context->exception_level)
		fprintf(text, " el%d", context->exception_level);
	if (packet->has_context)
		fprintf(text, " state=%d%s", context->security, context->aarch64 ? " aarch64" : "");
	if (context->has_vmid)
		fprintf(text, " vmid=%u", context->vmid);
	if (context->has_context_id)
		fprintf(text, " cid=%u", context->context_id);
	fprintf(text, "%s%s%s", packet->mispredict ? " flips" : "",
		packet->at_target ? " at_target" : "", packet->fault_pending ? " pending" : "");
}

/* The packets after the first A-sync, to be freed. Each byte must be in exactly one. */
static char *parse(enum trace_unit kind, const char *hex)
{
	struct tw_unit unit = unit_of(kind);
	const struct tw_packet *packet;
	struct tw_capture *capture;
	struct tw_packets *packets;
	struct bytes bytes = { 0 };
	char all[256], *result;
	size_t size, at = 0, overflows = 0;
	const struct tw_loss *loss;
	FILE *text = open_memstream(&result, &size);

	snprintf(all, sizeof(all), ASYNC " %s", hex);
	for (char *rest = all; rest;)
		bytes_put_le(&bytes, strtoul(strsep(&rest, " "), NULL, 16), 1);
	REQUIRE(text && !tw_capture_new(&capture), "out of memory");
	add_unit(capture, &unit, 0);
	feed_in_pieces(capture, 0, &bytes, IN_ONE_PIECE);
	REQUIRE_OK(tw_packets_new(capture, NULL, &packets));
	for (; tw_packets_next(packets, &packet) == TW_OK; at += packet->size) {
		REQUIRE(packet->offset == at && packet->size <= bytes.count - at &&
				!memcmp(packet->bytes, bytes.items + at, packet->size),
			"%s: the packet at %zu has other bytes", hex, at);
		fputs(ftell(text) ? "; " : "", text);
		if (at)
			describe_packet(text, packet);
		overflows += packet->kind == TW_PACKET_OVERFLOW;
	}
	for (size_t i = 0; (loss = tw_losses_get(tw_packets_losses(packets), i)); i++)
		overflows -= loss->reason == TW_LOSS_OVERFLOW ? loss->count : 0;
	REQUIRE(!overflows, "%s: its overflows are not its losses", hex);
	REQUIRE(at == bytes.count, "%s: only %zu bytes are in packets", hex, at);
	tw_packets_free(packets);
	tw_capture_free(capture);
	ARRAY_FREE(&bytes);
	REQUIRE_OK(fclose(text));
	return result;
}

TEST(packets_have_their_fields)
{
	FOR_ROWS(row, rows) {
		char *packets = parse(row->unit, row->bytes);

		REQUIRE(!strcmp(packets, row->packets), "%s gave: %s", row->bytes, packets);
		free(packets);
	}
}

/* Ranges of headers, in hex. */
#define NEVER_VALID \
	"47-47 4b-4b 4f-4f 60-67 84-84 87-87 89-8f 93-94 97-99 9c-9c 9f-9f a3-a4 a7-a9 ad-ae b3-b3 ba-bf "
#define DATA	 "20-2c 40-6f "
#define Q	 "a0-af "
#define ETE_ONLY "09-0b b0-b9 "

static bool is_among(const char *ranges, unsigned header)
{
	for (; *ranges; ranges += strlen("00-00 "))
		if (header >= strtoul(ranges, NULL, 16) && header <= strtoul(ranges + 3, NULL, 16))
			return true;
	return false;
}

TEST(each_unit_has_its_reserved_headers)
{
	static const struct {
		enum trace_unit unit;
		const char *reserved;
	} units[] = {
		{ ETM4_0, NEVER_VALID DATA Q ETE_ONLY "05-05 08-08 70-70 88-88 " },
		{ ETM4_5, NEVER_VALID DATA Q ETE_ONLY "05-05 88-88 " },
		{ ETM4_6, NEVER_VALID DATA Q ETE_ONLY "05-05 " },
		{ ETM4_M, NEVER_VALID DATA Q ETE_ONLY "88-88 " },
		{ ETM4_DATA, NEVER_VALID Q ETE_ONLY "05-05 88-88 " },
		{ ETE_0, NEVER_VALID DATA Q "05-05 07-09 " },
		{ ETE_3, NEVER_VALID DATA "05-05 07-08 " },
	};

	FOR_ROWS(row, units) {
		for (unsigned header = 1; header <= UINT8_MAX; header++) {
			char hex[64], *packets;

			/* This payload suits every packet. */
			snprintf(hex, sizeof(hex), "%02x %s 01 01 01 01 01 01 01 01 01 01", header,
				 header == ETM_CYCLES_F2 + 1 ? "f0" : "01");
			packets = parse(row->unit, hex);
			REQUIRE(!strncmp(packets, "bad", 3) == is_among(row->reserved, header),
				"unit %d: %s gave: %s", row->unit, hex, packets);
			free(packets);
		}
	}
}

RUN_TESTS(cmocka_unit_test(packets_have_their_fields),
	  cmocka_unit_test(each_unit_has_its_reserved_headers))
