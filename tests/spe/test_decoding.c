/* SPE's packets and records: from literal bytes, from random records, and through damage. */
#include "formats/write/text/spe_words.h"
#include "tests/support/spe_records.h"

#define BYTES(text) text, sizeof(text) - 1

#define PC_1000 "\xb0\x00\x10\0\0\0\0\0\x80"
#define PC_2000 "\xb0\x00\x20\0\0\0\0\0\x80"
#define PC_3000 "\xb0\x00\x30\0\0\0\0\0\x80"
#define TS_7	"\x71\x07\0\0\0\0\0\0\0"

static struct words words_for_packets(const struct tw_capture *capture)
{
	const struct tw_spe_packet *packet;
	struct tw_spe_packets *packets;
	struct words words = { "" };
	char text[OUT_MAX_RESERVE];

	REQUIRE_OK(tw_spe_packets_new(capture, NULL, &packets));
	while (tw_spe_packets_next(packets, &packet) == TW_OK) {
		*put_spe_packet(text, packet) = '\0';
		words_add(&words, "%s", text);
	}
	if (tw_losses_get(tw_spe_packets_losses(packets), 0))
		words_add(&words, "%s", words_for_losses(tw_spe_packets_losses(packets)).text);
	tw_spe_packets_free(packets);
	return words;
}

/* What is newer than Debian's perf. The comparison with that covers the rest. */
TEST(packets_have_their_words)
{
	static const struct {
		const char *bytes;
		size_t size;
		const char *want;
	} rows[] = {
		{ BYTES("\xb4\x78\x56\x34\x12\0\0\0\xa0"), "PBT 0x12345678 el1 ns=1" },
		{ BYTES("\x20\xb0\x04\0\0\0\0\0\0\x40"), "PC 0x4 el2 ns=0" },
		{ BYTES("\x23\xb7\x01\0\0\0\0\0\0\xff"), "ADDR 0xff00000000000001 (31)" },
		{ BYTES("\x21\x98\x05\x01\x9c\x02\0"), "LAT 261, LAT 2" },
		{ BYTES("\x73\0\0\0\0\x01\0\0\0"), "DATA-SOURCE 4294967296" },
		{ BYTES("\x62\0\0\xff\x03"),
		  "EV TXN SVE-PARTIAL-PRED SVE-EMPTY-PRED L2D-ACCESS L2D-MISS HITM LFB SNOOPED "
		  "STREAMING-SVE SMCU" },
		{ BYTES("\x72\x02\x30\x01\0\0\0\0\x80"),
		  "EV RETIRED TXN LATE-PREFETCH IMPDEF:13,63" },
		{ BYTES("\x48\x07\x48\x02"), "OTHER ASE FP COND-SELECT, OTHER FP INSN-OTHER" },
		{ BYTES("\x48\x88\x48\x9e"), "SME-OTHER ETS 128, SME-OTHER ETS 1024 FP" },
		{ BYTES("\x49\x14\x49\x21\x49\x25"), "LD MTE-TAG, ST MEMCPY, ST MEMSET" },
		{ BYTES("\x49\x40\x49\x45\x49\x24"), "LD GCS, ST GCS COMM, LD" },
		{ BYTES("\x49\x08\x49\xbd"),
		  "LD SVE-SME-REG EVLEN 32, ST SVE-SME-REG EVLEN 256 PRED SG" },
		{ BYTES("\x4a\x0c\x4a\x16\x4a\x19"),
		  "B GCS CR-BL, B IND GCS CR-RET, B COND CR-NON-BL-RET" },
		{ BYTES("\x4b\x5a"), "OP-TYPE 0x5a (3)" },
		/* Alignment to 8 and to 4 bytes, over bytes that mean nothing. */
		{ BYTES("\x01\x22\x00\xff\xff\xff\xff\xff\x01"), "END, PAD, END" },
		{ BYTES("\x21\x00\xff\xff\x01\x23\x00\xff"), "PAD, END, PAD" },
		{ BYTES("\xff\x01\x20\x42\x02"),
		  "Bad packet!, END, Bad packet!, EV RETIRED, bad_packet 2" },
		{ BYTES("\x01\xb0\x01\x01"), "END, Bad packet!, bad_packet 1" },
		{ BYTES("\x20"), "Bad packet!, bad_packet 1" },
	};

	FOR_ROWS(row, rows) {
		struct tw_capture *capture = spe_capture(row->bytes, row->size);

		assert_string_equal(words_for_packets(capture).text, row->want);
		tw_capture_free(capture);
	}
}

struct decoded {
	ARRAY(struct tw_spe_record) records;
	struct words losses;
};

/* Frees the capture, so that the records' pointers lead nowhere. */
static struct decoded decode(struct tw_capture *capture)
{
	const struct tw_spe_record *record;
	struct tw_spe_records *records;
	struct decoded decoded = { 0 };
	enum tw_status status;

	REQUIRE_OK(tw_spe_records_new(capture, NULL, &records));
	while ((status = tw_spe_records_next(records, &record)) == TW_OK)
		REQUIRE(ARRAY_PUSH(&decoded.records, *record), "out of memory");
	assert_int_equal(status, TW_END);
	assert_int_equal(tw_spe_records_next(records, &record), TW_END);
	decoded.losses = words_for_losses(tw_spe_records_losses(records));
	tw_spe_records_free(records);
	tw_capture_free(capture);
	return decoded;
}

static struct words words_for_pcs(struct tw_capture *capture)
{
	struct decoded decoded = decode(capture);
	struct words words = { "" };

	ARRAY_FOR(record, &decoded.records)
		words_add(&words, "%jx@%ju", (uintmax_t)record->pc, (uintmax_t)record->offset);
	if (*decoded.losses.text)
		words_add(&words, "%s", decoded.losses.text);
	ARRAY_FREE(&decoded.records);
	return words;
}

TEST(records_are_delimited)
{
	static const struct {
		const char *bytes;
		size_t size;
		const char *want;
	} rows[] = {
		{ BYTES("\0\0" PC_1000 "\x01\x01" TS_7 PC_2000 TS_7 "\0\0\0"), "1000@2, 2000@22" },
		{ BYTES("\x4a\x00\x42\x02" PC_1000 TS_7 "\x42\x02\x01"), "1000@0, 0@22" },
		{ BYTES("\x20" PC_1000 "\x22\xb0"
			"12345678\x21\x9f"
			"12\x67"
			"1234\x01"),
		  "1000@0" },
		{ BYTES(PC_1000 "\x23\x00\xff\xff\xff\xff\xff\x01"), "1000@0" },
		{ BYTES(PC_1000 "\x01" PC_2000), "1000@0, bad_packet 1" },
		{ BYTES(PC_1000 "\x01" PC_2000 "\x71\x07\0"), "1000@0, bad_packet 1" },
		{ BYTES(PC_1000 PC_2000 "\x01"), "2000@9, bad_packet 1" },
		/* Parsing on would take the latency of 1 for an End, and 0xb2 for an address. */
		{ BYTES(PC_1000 "\xff\x01\0\x42\x02\x01" PC_2000 "\x01"), "2000@15, bad_packet 1" },
		{ BYTES(PC_1000 "\xff\xb2\0\x01" PC_2000 "\x01"), "2000@13, bad_packet 1" },
		{ BYTES(PC_1000 "\xff\x01" PC_2000 "\xff\x01" PC_3000 "\x01"),
		  "3000@22, bad_packet 2" },
	};

	FOR_ROWS(row, rows)
		assert_string_equal(words_for_pcs(spe_capture(row->bytes, row->size)).text,
				    row->want);
}

TEST(addresses_are_canonical_and_tags_kept_apart)
{
	static const struct {
		const char *bytes;
		size_t size;
		uint64_t va;
		uint8_t tag;
	} rows[] = {
		{ BYTES("\xb2\x08\0\0\x10\0\0\xf8\x00\x01"), 0xfff8000010000008, 0 },
		{ BYTES("\xb2\x08\0\0\x10\0\0\xf8\xf3\x01"), 0xfff8000010000008, 0xf3 },
		{ BYTES("\xb2\x20\0\0\x80\xff\xff\x00\xb4\x01"), 0x0000ffff80000020, 0xb4 },
	};

	FOR_ROWS(row, rows) {
		struct decoded decoded = decode(spe_capture(row->bytes, row->size));

		REQUIRE(decoded.records.count == 1, "%zu records", decoded.records.count);
		assert_int_equal(decoded.records.items->va, row->va);
		assert_int_equal(decoded.records.items->tag, row->tag);
		ARRAY_FREE(&decoded.records);
	}
}

static bool same_record(const struct tw_spe_record *a, const struct tw_spe_record *b)
{
	return !memcmp(a, b, offsetof(struct tw_spe_record, tag_checked) + 1);
}

TEST(random_records_come_back_in_chunks_of_any_size)
{
	static const uint32_t chunk_sizes[] = { 0, 1, 7, 16, 17, 100 };
	static struct tw_spe_record made[3000];
	struct random random = { 1 };
	struct bytes bytes = { 0 };

	FOR_ROWS(record, made) {
		*record = random_spe_record(&random);
		bytes_put_zeros(&bytes, random_below(&random, 50) ? 0 : 5000);
		record->offset = bytes.count;
		spe_encode_record(&bytes, record, random_below(&random, 128));
	}
	FOR_ROWS(chunk_size, chunk_sizes) {
		struct tw_capture *capture = spe_capture(bytes.items, bytes.count);

		capture->tuning.read_size = *chunk_size;

		struct decoded decoded = decode(capture);

		REQUIRE(decoded.records.count == ARRAY_SIZE(made), "%zu records",
			decoded.records.count);
		for (size_t i = 0; i < ARRAY_SIZE(made); i++)
			REQUIRE(same_record(&made[i], &decoded.records.items[i]) &&
					made[i].offset == decoded.records.items[i].offset,
				"record %zu differs", i);
		assert_string_equal(decoded.losses.text, "");
		ARRAY_FREE(&decoded.records);
	}
	ARRAY_FREE(&bytes);
}

enum {
	RECORDS = 5
};

/* In the order of Arm's cores, or with the operation first, as its models write them. */
static struct bytes encode_some(struct random *random, struct tw_spe_record made[RECORDS],
				bool operation_first)
{
	struct bytes bytes = { 0 };

	for (size_t i = 0; i < RECORDS; i++) {
		struct tw_spe_record rest = made[i] = random_spe_record(random);

		made[i].offset = bytes.count;
		if (operation_first) {
			spe_encode_packet(&bytes, SPE_OPERATION + rest.op_class, rest.subclass);
			rest.fields &= ~TW_SPE_HAS_OP;
		}
		spe_encode_record(&bytes, &rest, 64);
	}
	return bytes;
}

static void expect_only_one_lost(const struct bytes *bytes,
				 const struct tw_spe_record made[RECORDS], uint64_t damage)
{
	struct decoded decoded = decode(spe_capture(bytes->items, bytes->count));
	size_t lost = RECORDS - 1;

	while (made[lost].offset > damage)
		lost--;
	REQUIRE(decoded.records.count == RECORDS - 1, "%zu records after damage at %ju",
		decoded.records.count, (uintmax_t)damage);
	for (size_t i = 0; i < RECORDS - 1; i++)
		REQUIRE(same_record(&made[i + (i >= lost)], &decoded.records.items[i]),
			"record %zu differs after damage at %ju", i, (uintmax_t)damage);
	assert_string_equal(decoded.losses.text, "bad_packet 1");
	ARRAY_FREE(&decoded.records);
}

TEST(a_bad_header_costs_its_own_record_and_no_other)
{
	struct random random = { 2 };

	for (int round = 0; round < 40; round++) {
		struct tw_spe_record made[RECORDS];
		struct bytes bytes = encode_some(&random, made, round % 2);
		struct tw_capture *whole = spe_capture(bytes.items, bytes.count);
		const struct tw_spe_packet *packet;
		struct tw_spe_packets *packets;

		REQUIRE_OK(tw_spe_packets_new(whole, NULL, &packets));
		while (tw_spe_packets_next(packets, &packet) == TW_OK) {
			bytes.items[packet->offset] = 0xff;
			expect_only_one_lost(&bytes, made, packet->offset);
			bytes.items[packet->offset] = packet->bytes[0];
		}
		tw_spe_packets_free(packets);
		tw_capture_free(whole);
		ARRAY_FREE(&bytes);
	}
}

TEST(heavy_damage_reads_the_same_in_chunks_of_any_size)
{
	struct random random = { 4 };

	for (int round = 0; round < 300; round++) {
		struct tw_spe_record made[RECORDS];
		struct bytes bytes = encode_some(&random, made, round % 2);
		size_t size = 1 + random_below(&random, bytes.count);

		for (int i = 0; i < round % 20; i++) {
			size_t at = random_below(&random, size);

			bytes.items[at] = random_next(&random);
		}

		struct tw_capture *chunked = spe_capture(bytes.items, size);

		chunked->tuning.read_size = 1 + random_below(&random, 40);
		assert_string_equal(words_for_pcs(chunked).text,
				    words_for_pcs(spe_capture(bytes.items, size)).text);
		ARRAY_FREE(&bytes);
	}
}

TEST(a_wrapped_buffer_is_read_from_its_first_whole_record)
{
	struct random random = { 3 };
	struct tw_spe_record made[RECORDS];
	struct bytes bytes = encode_some(&random, made, false);

	for (size_t cut = 0; cut <= made[1].offset; cut++) {
		struct tw_capture *capture = spe_capture(bytes.items + cut, bytes.count - cut);
		size_t first = cut > 0;

		capture->runs.items[0].cut_start = true;

		struct decoded decoded = decode(capture);

		REQUIRE(decoded.records.count == RECORDS - first &&
				same_record(decoded.records.items, &made[first]),
			"wrong after a cut at %zu", cut);
		if (cut % made[1].offset == 0 || cut == 1)
			assert_string_equal(decoded.losses.text, cut == 1 ? "unsynced 1" : "");
		ARRAY_FREE(&decoded.records);
	}
	ARRAY_FREE(&bytes);
}

TEST(a_partial_run_is_not_joined_to_the_next)
{
	struct perf_file file = spe_file_start("partial.data", 0, 0);
	struct bytes run = { 0 };
	uint64_t position = 0;

	bytes_put(&run, BYTES(PC_1000 TS_7 PC_2000 "\x49\x00\xb2\x11\x22"));
	spe_file_add_run(&file, STAMP(1, 0, 100), &position, &run, PERF_AUX_FLAG_PARTIAL);
	bytes_put(&run, BYTES(PC_3000 TS_7));
	spe_file_add_run(&file, STAMP(1, 0, 200), &position, &run, 0);

	struct decoded decoded = decode(perf_file_open(&file, NULL));

	REQUIRE(decoded.records.count == 2, "%zu records", decoded.records.count);
	assert_int_equal(decoded.records.items[0].pc, 0x1000);
	assert_int_equal(decoded.records.items[1].pc, 0x3000);
	assert_int_equal(decoded.records.items[1].fields, TW_SPE_HAS_PC | TW_SPE_HAS_TIMESTAMP);
	/* The capture has the loss. */
	assert_string_equal(decoded.losses.text, "");
	ARRAY_FREE(&decoded.records);
}

TEST(a_data_source_is_named_by_the_model)
{
	static const struct {
		uint64_t midr;
		uint64_t value;
		const char *want;
	} rows[] = {
		{ NEOVERSE_N1, 0, "l1d" },	 { 0x413fd0c1, 8, "l2" },
		{ 0x410fd4f0, 14, "dram" },	 { 0xc00fac40, 8, "l1d" },
		{ 0xc00fac40, 0, "local-chip" }, { 0x480fd060, 8, "dram" },
		{ 0x480fd060, 18, "l1d" },	 { 0x480fd060, 19, "-" },
		{ NEOVERSE_N1, 1, "-" },	 { NEOVERSE_N1, BIT(32), "-" },
		{ 0xc00fac30, 8, "-" },		 { 0, 0, "-" },
	};

	FOR_ROWS(row, rows) {
		const char *name = tw_spe_source_name(row->midr, row->value);

		assert_string_equal(name ? name : "-", row->want);
	}
}

RUN_TESTS(cmocka_unit_test(packets_have_their_words), cmocka_unit_test(records_are_delimited),
	  cmocka_unit_test(addresses_are_canonical_and_tags_kept_apart),
	  cmocka_unit_test(random_records_come_back_in_chunks_of_any_size),
	  cmocka_unit_test(a_bad_header_costs_its_own_record_and_no_other),
	  cmocka_unit_test(heavy_damage_reads_the_same_in_chunks_of_any_size),
	  cmocka_unit_test(a_wrapped_buffer_is_read_from_its_first_whole_record),
	  cmocka_unit_test(a_partial_run_is_not_joined_to_the_next),
	  cmocka_unit_test(a_data_source_is_named_by_the_model))
