/* On random records, packets and counts of events are those of Linux perf. */
#include "tests/support/encoding.h"
#include "tests/support/spe_records.h"
#include "tests/support/toolchain.h"

#define TRACEWALK "'" BUILD_DIR "/tracewalk'"

/* The bits that perf 6.1 has words for. */
#define OLD_EVENTS (GENMASK(11, 0) | TW_SPE_PARTIAL_PREDICATE | TW_SPE_EMPTY_PREDICATE)

enum {
	RUNS = 4,
	RECORDS_PER_RUN = 1000,
	TID = 100,
};

/* Keeps to what perf 6.1 and its later releases word alike. */
static struct tw_spe_record old_record(struct random *random, uint64_t time)
{
	static const uint8_t operations[][2] = {
		{ 0, 0x00 }, { 0, 0x01 }, { 0, 0x08 }, { 0, 0x3e }, { 0, 0x7a },
		{ 1, 0x00 }, { 1, 0x01 }, { 1, 0x04 }, { 1, 0x05 }, { 1, 0x06 },
		{ 1, 0x0b }, { 1, 0x12 }, { 1, 0x1f }, { 1, 0x10 }, { 1, 0x31 },
		{ 2, 0x00 }, { 2, 0x01 }, { 2, 0x02 }, { 2, 0x03 }, { 3, 0x77 },
	};
	const uint8_t *operation = operations[random_below(random, ARRAY_SIZE(operations))];
	struct tw_spe_record record = random_spe_record(random);

	record.fields &= ~TW_SPE_HAS_PREVIOUS_TARGET;
	record.fields |= TW_SPE_HAS_TIMESTAMP;
	record.timestamp = time;
	record.op_class = operation[0];
	record.subclass = operation[1];
	record.events = random_next(random) & OLD_EVENTS;
	record.context_el1 = record.context_el2 = TID;
	return record;
}

/* With odd packets, it is not fit for perf to make samples of. */
static void write_recording(uint64_t seed, bool odd_packets)
{
	struct perf_file file = spe_file_start("perf.data", 0, 0);
	struct random random = { seed };
	uint64_t positions[2] = { 0 };
	uint64_t time = 1000;

	perf_write_comm(file.writer, STAMP(TID, 0, 1), "app", true);
	for (int run = 0; run < RUNS; run++) {
		struct bytes bytes = { 0 };

		for (int i = 0; i < RECORDS_PER_RUN; i++) {
			struct tw_spe_record record = old_record(&random, time++);

			if (odd_packets) {
				uint64_t odd = random_next(&random);

				spe_encode_indexed(&bytes, SPE_ADDRESS, 5 + odd % 27, odd);
				spe_encode_indexed(&bytes, SPE_COUNTER, odd % 32, odd);
				spe_encode_packet(&bytes, SPE_TIMESTAMP, odd);
				spe_encode_packet(&bytes, SPE_END, 0);
				bytes_put_le(&bytes, 0xc0 | odd, 1);
			}
			spe_encode_record(&bytes, &record, random_below(&random, 128));
		}
		bytes_put_zeros(&bytes, -bytes.count % 8);
		spe_file_add_run(&file, STAMP(TID, run % 2, time++), &positions[run % 2], &bytes,
				 0);
	}
	perf_file_finish(&file);
}

/* Both files must hold the same lines, and at least so many. */
static void expect_same_lines(int least)
{
	run_in_scratch("diff theirs ours >&2 && [ $(wc -l <ours) -ge %d ]", least);
}

TEST(packets_are_worded_alike)
{
	write_recording(1, true);
	run_in_scratch(
		"HOME=. perf report -D -i perf.data 2>/dev/null | grep -E '^\\.  [0-9a-f]{8}: ' | "
		"cut -c 15- | awk '{ text = substr($0, 49); sub(/ $/, \"\", text); "
		"$0 = substr($0, 1, 48); gsub(/ /, \"\"); print $0, text }' >theirs");
	run_in_scratch(TRACEWALK " dump --packets perf.data --format jsonl -q | "
				 "jq -r '.bytes + \" \" + .text' >ours");
	expect_same_lines(10 * RUNS * RECORDS_PER_RUN);
}

TEST(events_are_counted_alike)
{
	write_recording(2, false);
	run_in_scratch("HOME=. perf script -i perf.data --itrace=fmtbaM -F event 2>/dev/null | "
		       "tr -d ' :' | sort | uniq -c | awk '{ print $2, $1 }' | sort >theirs");
	run_in_scratch(TRACEWALK " report perf.data --section events --format jsonl -q | "
				 "jq -r '\"\\(.name) \\(.count)\"' | "
				 "grep -v -e ^instructions -e -predicate | sort >ours");
	expect_same_lines(9);
}

RUN_TESTS(cmocka_unit_test(packets_are_worded_alike), cmocka_unit_test(events_are_counted_alike))
