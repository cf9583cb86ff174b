/* Packets of ETMv3 and PTM that were laid out by hand, and what each must parse to. */
#include "decoder/etm3x/config.h"
#include "tests/support/feeding.h"
#include "tests/support/script.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	DATA = ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES,
	CYCLES = ETMCR_CYCLE_ACCURATE,
};

#define A7(control)                \
	TW_PROTOCOL_ETM3,          \
	{                          \
		.etmcr = (control) \
	}
#define M4                                                               \
	TW_PROTOCOL_ETM3,                                                \
	{                                                                \
		.etmidr = CORTEX_M4_ETMIDR, .etmccer = CORTEX_M4_ETMCCER \
	}
#define A15(control)               \
	TW_PROTOCOL_PTM,           \
	{                          \
		.etmcr = (control) \
	}
#define A9                                                        \
	TW_PROTOCOL_PTM,                                          \
	{                                                         \
		.etmidr = CORTEX_A9_ETMIDR, .etmccer = UINT32_MAX \
	}

/* Each follows an A-sync. */
static const struct row {
	enum tw_protocol protocol;
	struct tw_registers registers;
	const char *bytes;
	const char *packets;
} rows[] = {
	{ A7(0), "8c d0 80 86 8a 92", "atom EEE; atom EEEEN; atom; atom EN; atom NE; bad; " },
	{ A7(CYCLES), "8c d0 8e b0 e8 96",
	  "atom EEE 3c; atom EEEEN 5c; atom NN 1c; atom 5c; atom E 3c; atom N 0c; " },
	{ A7(CYCLES), "04 81 01 04 ff ff ff ff 0f 80",
	  "cycle_count 129c; cycle_count 4294967295c; bad; " },
	{ A15(0), "84 8c 92 a2 fc", "atom E; atom NE; atom EEN; atom EEEN; atom NNNNE; " },
	{ A15(CYCLES), "96 c4 81 01", "atom N 5c; atom E 2065c; " },
	/* The last byte of an address has seven bits, or in the alternative encoding six. */
	{ A7(0), "08 01 ff ff ff ff 03 81 00",
	  "isync fffffffet; address ffffff82t; address ffffc000t; " },
	{ M4, "08 01 ff ff ff ff 03 81 00",
	  "isync fffffffet; address ffffff82t; address ffffe000t; " },
	{ A7(0), "83 80 80 80 0f 81 81 01", "address e0000004; address e0008100; " },
	{ A7(0), "83 80 80 80 3f 81 80 80 80 00", "address f8000001j; bad; unsynced; " },
	{ M4, "08 01 01 00 00 00 81 41 a2 92 45 81 41 82 45",
	  "isync 0t; address 80t =289 cancel; address 80t =1; " },
	{ A15(CYCLES), "08 00 10 00 00 41 08 81 41 1c 44 01",
	  "isync 1000 =2 2c; address 100 =14 17c; " },
	{ A15(0), "08 00 10 00 00 01 72 05 72 81 80 80 80 50 40",
	  "isync 1000; waypoint_update 1008; waypoint_update 0te; " },
	/* The context ID comes first in ETMv3, and last in PTM. */
	{ A7(ETMCR_CONTEXT_ID_SIZE), "70 05 01 02 03 04 21 00 10 00 00",
	  "isync 1000 =1 5c #4030201; " },
	{ A15(BIT(15)), "08 01 10 00 00 01 34 12 6e 78 56 3c 09",
	  "isync 1000t #1234; context #5678; context; " },
	{ A7(DATA), "08 81 00 10 00 00 05", "isync 1008; " },
	{ A7(ETMCR_DATA_ONLY | DATA), "08 01 0c", "isync; event =1; " },
	{ A7(0), "42 80 80 80 80 80 80 80 80 81 46 05",
	  "timestamp =9295429630892703744; timestamp =9295429630892703749; " },
	{ M4, "42 80 80 80 80 80 80 a0 66", "timestamp =140737488355328; ignore; " },
	/* Gray code is merged as it is. */
	{ A9, "42 80 01 42 03", "timestamp =255; timestamp =253; " },
	{ A7(DATA), "2a 84 80 80 80 12 34 12 22 08 44 07",
	  "data 20000004 =4660; data 20000008; data =7 x2; " },
	{ A7(DATA), "5c 78 01 6a 7a 02 50 62 7e",
	  "data_placeholder x3; data_placeholder 1 x2; data_not_traced; data_not_traced 2; store_failed; data_suppressed; exception_entry; " },
	{ A7(ETMCR_DATA_VALUES), "26 07", "data =7; " },
	{ A7(0), "00 00 00 00 00 00 00 80 76", "async; exception_return; " },
	{ A7(0), "00 00 80 08 01 00 10 00 00", "bad; isync 1000; " },
	{ A7(0), "00 00 80 84 84", "bad; unsynced; " },
	{ A15(0), "08 00 10", "bad; " },
};

static void describe(FILE *file, const struct tw_packet *packet)
{
	fprintf(file, "%s%s", tw_packet_name(packet->kind), packet->atom_count ? " " : "");
	for (unsigned i = 0; i < packet->atom_count; i++)
		fputc(packet->atoms >> i & 1 ? 'E' : 'N', file);
	if (packet->has_address)
		fprintf(file, " %" PRIx64 "%s%s%s", packet->address, packet->thumb ? "t" : "",
			packet->thumb_ee ? "e" : "", packet->jazelle ? "j" : "");
	if (packet->value)
		fprintf(file, " =%" PRIu64, packet->value);
	if (packet->has_cycles)
		fprintf(file, " %uc", packet->cycles);
	if (packet->has_count)
		fprintf(file, " x%u", packet->count);
	if (packet->context.has_context_id)
		fprintf(file, " #%x", packet->context.context_id);
	fputs(packet->cancel ? " cancel; " : "; ", file);
}

static void check_row(const struct row *row, uint32_t read_size)
{
	const struct tw_packet *packet;
	struct tw_capture *capture;
	struct tw_packets *packets;
	struct bytes bytes = { 0 };
	char text[256];
	FILE *file;

	snprintf(text, sizeof(text), "00 00 00 00 00 80 %s", row->bytes);

	struct script_words words = words_of(text, row->bytes);

	take_bytes(&words, &bytes);
	REQUIRE_OK(tw_capture_new(&capture));
	capture->tuning.read_size = read_size;
	add_unit(capture, &(struct tw_unit){ row->protocol, .registers = row->registers }, 0);
	feed_in_pieces(capture, 0, &bytes, IN_ONE_PIECE);
	REQUIRE_OK(tw_packets_new(capture, NULL, &packets));
	REQUIRE_OK(tw_packets_next(packets, &packet));
	file = fmemopen(text, sizeof(text), "w");
	while (tw_packets_next(packets, &packet) == TW_OK)
		describe(file, packet);
	fclose(file);
	assert_string_equal(text, row->packets);
	tw_packets_free(packets);
	tw_capture_free(capture);
	ARRAY_FREE(&bytes);
}

TEST(packets_parse_whole_and_byte_by_byte)
{
	FOR_ROWS(row, rows) {
		check_row(row, 0);
		check_row(row, 1);
	}
}

RUN_TESTS(cmocka_unit_test(packets_parse_whole_and_byte_by_byte))
