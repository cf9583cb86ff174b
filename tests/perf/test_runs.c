/* How perf.data's records become runs and trace units. */
#include "analysis/names.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"

#define RAW	  PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define OVERWRITE PERF_AUX_FLAG_OVERWRITE

enum step_kind {
	END,
	AUX,
	PAYLOAD,
	THREAD_PAYLOAD,
	LOST,
};

struct step {
	enum step_kind kind;
	int32_t cpu;
	uint64_t position;
	size_t size;
	uint64_t flags; /* of a payload: what to add to its bytes, which are their positions */
};

static void write_step(struct perf_writer *writer, const struct step *step, uint64_t time)
{
	const uint64_t lost[] = { 41, 3 };
	bool per_thread = step->kind == THREAD_PAYLOAD;
	uint8_t bytes[256];

	if (step->kind == AUX) {
		perf_write_aux(writer, STAMP(7, step->cpu, time), step->position, step->size,
			       step->flags);
	} else if (step->kind == LOST) {
		perf_write_record(writer, PERF_RECORD_LOST, 0, lost, sizeof(lost),
				  STAMP(7, 0, time));
	} else {
		for (size_t i = 0; i < step->size; i++)
			bytes[i] = step->position + step->flags + i;
		perf_write_payload(writer,
				   &(struct perf_payload){ .cpu = per_thread ? -1 : step->cpu,
							   .tid = per_thread ? 7 : -1,
							   .position = step->position,
							   .bytes = bytes,
							   .size = step->size });
	}
}

static struct tw_capture *open_steps(enum tw_protocol protocol, uint64_t trailer,
				     const struct step *steps)
{
	struct perf_file file = perf_file_start("steps.data", trailer);
	struct unit units[] = { usual_unit(protocol, 0, 0), usual_unit(protocol, 1, 0) };

	perf_write_units(file.writer, units, ARRAY_SIZE(units));
	for (size_t i = 0; steps[i].kind; i++)
		write_step(file.writer, &steps[i], 10 * (i + 1));
	return perf_file_open(&file, NULL);
}

TEST(matches_spans_to_payloads)
{
	static const struct {
		const char *name;
		enum tw_protocol protocol;
		struct step steps[8];
		const char *runs;
		const char *losses;
	} rows[] = {
		{ "spans before and after their payload",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 16 },
		    { PAYLOAD, 0, 0, 48 },
		    { AUX, 0, 16, 0 },
		    { AUX, 0, 16, 32 } },
		  "cpu0 frames 0+16, cpu0 frames 16+32",
		  "" },
		{ "rings of two formats, in the order of time",
		  TW_PROTOCOL_ETE,
		  { { AUX, 1, 0, 5, RAW },
		    { AUX, 0, 0, 16 },
		    { AUX, 1, 5, 4, RAW },
		    { PAYLOAD, 0, 0, 16 },
		    { PAYLOAD, 1, 0, 9 } },
		  "cpu1 raw 0+5, cpu0 frames 0+16, cpu1 raw 5+4",
		  "" },
		{ "padding and filler are not trace",
		  TW_PROTOCOL_ETE,
		  { { PAYLOAD, 0, 0, 9 },
		    { PAYLOAD, 0, 9, 60 },
		    { AUX, 0, 0, 9, RAW },
		    { AUX, 0, 9, 2, RAW },
		    { AUX, 0, 64, 5, RAW } },
		  "cpu0 raw 0+9, cpu0 raw 9+2, cpu0 raw 64+5",
		  "" },
		{ "a thread's ring, over two CPUs",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 16 }, { AUX, 1, 16, 16 }, { THREAD_PAYLOAD, 0, 0, 32 } },
		  "tid7 frames 0+16, tid7 frames 16+16",
		  "" },
		{ "no spans at all",
		  TW_PROTOCOL_ETE,
		  { { PAYLOAD, 0, 0, 21 }, { PAYLOAD, 0, 21, 10 } },
		  "cpu0 raw 0+21, cpu0 raw 21+10",
		  "" },
		{ "a lost span",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 16 }, { LOST }, { AUX, 0, 48, 16 }, { PAYLOAD, 0, 0, 64 } },
		  "cpu0 frames 0+16, cpu0 frames 16+32, cpu0 frames 48+16",
		  "lost_records 3" },
		{ "a lost payload",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 16 },
		    { AUX, 1, 0, 16 },
		    { AUX, 0, 16, 16 },
		    { PAYLOAD, 0, 16, 16 } },
		  "cpu0 frames 16+16",
		  "missing_trace 2" },
		{ "a payload that ends inside a frame",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 48 }, { PAYLOAD, 0, 0, 24 } },
		  "cpu0 frames 0+16>",
		  "missing_trace 1" },
		{ "no payload", TW_PROTOCOL_ETM4, { { AUX, 0, 0, 16 } }, "", "missing_trace 1" },
		{ "nothing", TW_PROTOCOL_ETM4, { { END } }, "", "missing_trace 1" },
		{ "a repeated span",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 16 }, { AUX, 0, 0, 16 }, { PAYLOAD, 0, 0, 16 } },
		  "cpu0 frames 0+16",
		  "" },
		{ "flags",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 0, 16, PERF_AUX_FLAG_TRUNCATED },
		    { AUX, 0, 16, 0, PERF_AUX_FLAG_TRUNCATED },
		    { PAYLOAD, 0, 0, 16 } },
		  "cpu0 frames <0+16",
		  "buffer_full 2" },
		{ "a snapshot that no span meets",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 32, 32, OVERWRITE },
		    { PAYLOAD, 0, 64, 32 },
		    { AUX, 0, 160, 32, OVERWRITE } },
		  "cpu0 frames <64+32",
		  "" },
		{ "snapshots that overlap, the first from inside a frame",
		  TW_PROTOCOL_ETM4,
		  { { AUX, 0, 32, 32, OVERWRITE },
		    { AUX, 0, 96, 64, OVERWRITE },
		    { AUX, 0, 128, 32, OVERWRITE },
		    { PAYLOAD, 0, 56, 72 },
		    { AUX, 0, 176, 48, OVERWRITE },
		    { PAYLOAD, 0, 104, 72 } },
		  "cpu0 frames <64+32, cpu0 frames <96+32, cpu0 frames <128+48",
		  "" },
		{ "SPE with a partial run and bytes in no run",
		  TW_PROTOCOL_SPE,
		  { { AUX, 1, 0, 20, PERF_AUX_FLAG_PARTIAL },
		    { AUX, 1, 20, 20 },
		    { PAYLOAD, 1, 0, 64 } },
		  "cpu1 raw 0+20>, cpu1 raw 20+20, cpu1 raw 40+24",
		  "buffer_full 1" },
		{ "SPE snapshots of a 64-byte ring: wrapped, unchanged, a whole lap on",
		  TW_PROTOCOL_SPE,
		  { { AUX, 0, 48, 48, OVERWRITE },
		    { PAYLOAD, 0, 0, 48 },
		    { PAYLOAD, 0, 16, 64 },
		    { PAYLOAD, 0, 16, 64 },
		    { PAYLOAD, 0, 16, 64, 64 } },
		  "cpu0 raw 0+48, cpu0 raw 48+32, cpu0 raw <80+64",
		  "" },
	};

	FOR_ROWS(row, rows) {
		struct tw_capture *capture = open_steps(row->protocol, FULL_TRAILER, row->steps);
		struct words runs = words_for_runs(capture);
		struct words losses = words_for_losses(&capture->losses);

		REQUIRE(!strcmp(runs.text, row->runs) && !strcmp(losses.text, row->losses),
			"%s: %s; %s", row->name, runs.text, losses.text);
		assert_false(capture->emulated);
		tw_capture_free(capture);
	}
}

TEST(a_run_lasts_from_the_one_before_it)
{
	static const struct step steps[] = {
		{ AUX, 0, 0, 16 },     { AUX, 0, 16, 0 },     { AUX, 1, 0, 16 }, { AUX, 0, 16, 16 },
		{ PAYLOAD, 0, 0, 32 }, { PAYLOAD, 1, 0, 16 }, { END },
	};
	struct tw_capture *capture = open_steps(TW_PROTOCOL_ETM4, FULL_TRAILER, steps);
	struct words times = { "" };

	ARRAY_FOR(run, &capture->runs)
		words_add(&times, "%d-%d", (int)run->time_from, (int)run->time_to);
	assert_string_equal(times.text, "0-10, 0-30, 10-40");
	tw_capture_free(capture);
}

TEST(goes_on_at_the_payload_after_a_damaged_record)
{
	static const uint64_t too_small[] = { PERF_RECORD_COMM | 4ULL << 48 };
	static const uint64_t too_large[] = {
		PERF_RECORD_AUXTRACE | 48ULL << 48, 1 << 20, 16, 0, 0, 0
	};
	static const struct {
		const uint64_t *record;
		size_t size;
	} rows[] = { { too_small, sizeof(too_small) }, { too_large, sizeof(too_large) } };
	struct unit unit = usual_unit(TW_PROTOCOL_ETM4, 0, 0);

	FOR_ROWS(row, rows) {
		struct perf_file file = perf_file_start("damaged.data", FULL_TRAILER);
		struct tw_capture *capture;

		perf_write_units(file.writer, &unit, 1);
		write_step(file.writer, &(struct step){ AUX, 0, 0, 16 }, 1);
		write_step(file.writer, &(struct step){ PAYLOAD, 0, 0, 16 }, 2);
		perf_write_records(file.writer, row->record, row->size);
		write_step(file.writer, &(struct step){ PAYLOAD, 0, 32, 32 }, 3);
		write_step(file.writer, &(struct step){ AUX, 0, 48, 16 }, 4);
		capture = perf_file_open(&file, NULL);
		assert_string_equal(words_for_runs(capture).text,
				    "cpu0 frames 0+16, cpu0 frames 32+16, cpu0 frames 48+16");
		assert_string_equal(words_for_losses(&capture->losses).text, "truncated_file 1");
		tw_capture_free(capture);
	}
}

TEST(matches_many_spans)
{
	enum {
		COUNT = 100000
	};
	struct perf_file file = perf_file_start("many.data", FULL_TRAILER);
	struct unit unit = usual_unit(TW_PROTOCOL_ETE, 0, 0);
	struct tw_capture *capture;

	perf_write_units(file.writer, &unit, 1);
	for (uint64_t i = 0; i < COUNT; i++) {
		write_step(file.writer, &(struct step){ AUX, 0, 8 * i, 8, RAW }, i + 1);
		write_step(file.writer, &(struct step){ PAYLOAD, 0, 8 * (COUNT - 1 - i), 8 }, 0);
	}
	capture = perf_file_open(&file, NULL);
	assert_int_equal(capture->runs.count, COUNT);
	assert_string_equal(words_for_losses(&capture->losses).text, "");
	for (size_t i = 1; i < COUNT; i++)
		assert_true(capture->runs.items[i].info.offset <
			    capture->runs.items[i - 1].info.offset);
	tw_capture_free(capture);
}

#define ETM3	  0x3030303030303030
#define ETM4	  0x4040404040404040
#define ETE	  0x5050505050505050
#define SPE	  0x1010101010101010
#define INFO(...) { __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ })

static struct words words_for_units(const struct tw_capture *capture)
{
	struct words words = { "" };

	ARRAY_FOR(unit, &capture->units)
		words_add(&words, "%s cpu%d id %x idr8 %u midr %x%s %s",
			  protocol_name(unit->info.protocol), unit->info.cpu, unit->info.trace_id,
			  unit->info.registers.trcidr8, (unsigned)unit->info.midr,
			  unit->system_time ? " timed" : "",
			  unit->info.skipped ? unit->info.skipped : "ok");
	return words;
}

TEST(reads_descriptions_of_units)
{
	static const struct {
		uint64_t words[32]; /* the first is the kind */
		size_t size;
		const char *want; /* the units, or a part of the error */
	} rows[] = {
		{ INFO(3, 0, 3, 0, ETM3, 0, 0, 0x10, 0, 0x200, ETM3, 1, 0, 0x12, 0, 0x300, ETM4, 5,
		       0, 0x1a, 0, 0, 0, 9, 0),
		  "etm3 cpu0 id 10 idr8 0 midr 0 ok, "
		  "ptm cpu1 id 12 idr8 0 midr 0 ok, "
		  "etm4 cpu5 id 1a idr8 9 midr 0 ok" },
		{ INFO(3, 1, 2, 0, ETE, 0, 8, 0, 0x80000010, 0, 0, 0, 1, 0, 0x47724a13, ETM4, 1, 2,
		       0, 0x12),
		  "etm4 cpu0 id 10 idr8 1 midr 0 ok, etm4 cpu1 id 12 idr8 0 midr 0 ok" },
		{ INFO(3, 2, 2, 0, ETE, 0, 10, 0, 0x10, 0, 0, 0, 0, 0, 0x47705a13, 1, 99, ETM4, 1,
		       8, 0, 0x12, 0, 0, 0, 0, 0, 1),
		  "ete cpu0 id 10 idr8 0 midr 0 timed ok, etm4 cpu1 id 12 idr8 0 midr 0 timed ok" },
		{ INFO(3, 2, 2, 0, ETM4, 0, 8, 0, 0x10, 0, 0, 0, 0, 0, 1, ETM4, 1, 8, 0, 0x12, 0, 0,
		       0, 0, 0, 2),
		  "etm4 cpu0 id 10 idr8 0 midr 0 ok, etm4 cpu1 id 12 idr8 0 midr 0 ok" },
		{ INFO(4, 8, 1), "spe cpu0 id 0 idr8 0 midr 410fd0c0 timed ok" },
		{ INFO(4, 2, 5, 8, 3, 99, SPE, 0, 3, 0xd4f0, 8, 0, SPE, 1, 3, 0xd050, -1, 0, SPE, 2,
		       4, 0xd820, 8, 0, 0),
		  "spe cpu0 id 0 idr8 0 midr d4f0 timed ok, spe cpu2 id 0 idr8 0 midr d820 timed ok" },
		{ INFO(3, 3, 1, 0), "version 3" },
		{ INFO(4, 3, 4, 8, 0), "version 3" },
		{ INFO(3, 1, 1, 0, ETM4, 0, -1), "is damaged" },
		{ INFO(3, 1, 0xffffffff, 0), "is damaged" },
		{ INFO(4, 2, 4, 8, -1), "is damaged" },
		{ INFO(1, 0), "Intel trace" },
	};

	FOR_ROWS(row, rows) {
		struct perf_file file = perf_file_start("units.data", FULL_TRAILER);
		struct tw_capture *capture;
		struct tw_error error;

		perf_write_record(file.writer, PERF_RECORD_AUXTRACE_INFO, 0, row->words, row->size,
				  NULL);
		write_step(file.writer, &(struct step){ PAYLOAD, 0, 0, 16 }, 0);
		perf_file_finish(&file);
		if (tw_capture_open(file.path, NULL, &capture, &error)) {
			REQUIRE(strstr(error.message, row->want), "%s", error.message);
			continue;
		}
		assert_string_equal(words_for_units(capture).text, row->want);
		tw_capture_free(capture);
	}
}

TEST(keeps_switches_models_and_the_clock_for_spe)
{
	const struct clock clock = {
		.shift = 4, .mult = 48, .zero = 7, .cycles = 256, .mask = 255
	};
	const uint32_t other[] = { 20, 21 };
	struct perf_file file = perf_file_start("spe.data", FULL_TRAILER);
	const struct unit units[] = { { { TW_PROTOCOL_SPE, 0, .midr = 0xd4f0 } },
				      { { TW_PROTOCOL_SPE, 1, .midr = 0xd820 } } };
	struct words switches = { "" };
	struct tw_capture *capture;

	perf_write_clock(file.writer, &clock);
	perf_write_units(file.writer, units, ARRAY_SIZE(units));
	perf_write_record(file.writer, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT,
			  other, sizeof(other), STAMP(7, 1, 50));
	perf_write_record(file.writer, PERF_RECORD_SWITCH, 0, NULL, 0, STAMP(8, 0, 40));
	perf_write_record(file.writer, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NULL, 0,
			  STAMP(7, 0, 30));
	perf_write_itrace_start(file.writer, STAMP(7, 0, 10));
	write_step(file.writer, &(struct step){ THREAD_PAYLOAD, 0, 0, 16 }, 0);
	capture = perf_file_open(&file, NULL);
	ARRAY_FOR(entry, &capture->switches)
		words_add(&switches, "cpu%d at %d: %d", entry->cpu, (int)entry->time, entry->tid);
	assert_string_equal(switches.text,
			    "cpu0 at 10: 7, cpu0 at 30: -1, cpu0 at 40: 8, cpu1 at 50: 21");
	assert_int_equal(spaces_thread(capture->spaces, 21, 60)->pid, 20);
	assert_int_equal(clock_nanoseconds(&capture->clock, 10), 7 + 3 * 266);
	/* The CPUs differ, so trace from an unknown one has no model. */
	assert_int_equal(capture->units.items[1].info.midr, 0xd820);
	assert_int_equal(capture_route(capture, &capture->runs.items[0], 0)->info.midr, 0);
	tw_capture_free(capture);
}

TEST(the_writer_reports_a_full_disk)
{
	const struct perf_source event = { 0 };
	char room[256];
	FILE *full = fmemopen(room, sizeof(room), "w");
	struct perf_writer *writer = perf_writer_new(
		full,
		&(struct perf_file_opts){ .name = "out", .events = &event, .event_count = 1 });
	struct tw_error error;

	for (int i = 0; i < 10000; i++)
		perf_write_round(writer);
	assert_true(perf_writer_failed(writer));
	assert_int_equal(perf_writer_finish(writer, &error), TW_EIO);
	assert_non_null(strstr(error.message, "out: cannot write"));
	fclose(full);
}

RUN_TESTS(cmocka_unit_test(matches_spans_to_payloads),
	  cmocka_unit_test(a_run_lasts_from_the_one_before_it),
	  cmocka_unit_test(goes_on_at_the_payload_after_a_damaged_record),
	  cmocka_unit_test(matches_many_spans), cmocka_unit_test(reads_descriptions_of_units),
	  cmocka_unit_test(keeps_switches_models_and_the_clock_for_spe),
	  cmocka_unit_test(the_writer_reports_a_full_disk))
