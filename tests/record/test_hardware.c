/* The parts of the perf driver that need no Arm hardware: specs, sysfs, and rings in memory. */
#include "record/perf/events.h"
#include "record/perf/kernel.h"
#include "record/perf/machine.h"
#include "tests/support/test.h"

#include <errno.h>

#define ETM "sys/" PMU_FOLDER "/cs_etm/"
#define SPE "sys/" PMU_FOLDER "/arm_spe_0/"

/* CPU 0 has an ETMv4 with no return stack, CPU 1 no trace unit, and CPU 50 an ETE. */
static const char *const machine_files[][2] = {
	{ ETM "type", "9\n" },
	{ ETM "format/contextid", "config:15\n" },
	{ ETM "format/contextid1", "config:14\n" },
	{ ETM "format/timestamp", "config:28\n" },
	{ ETM "format/retstack", "config:29\r\n" },
	{ ETM "format/cc_threshold", "config3:0-11\n" },
	{ ETM "format/scattered", "config1:1,6-7,63\n" },
	{ ETM "format/future", "config9:0\n" },
	{ ETM "format/wide", "config:60-64\n" },
	{ ETM "sinks/tmc_etr0", "0xdeadbeef\n" },
	{ ETM "sinks/tmc_etf0", "0x12345678\n" },
	{ ETM "cpu0/trcidr/trcidr0", "0x28000ca1\n" },
	{ ETM "cpu0/trcidr/trcidr1", "0x4100f423\n" },
	{ ETM "cpu0/trcidr/trcidr2", "0x20001088\n" },
	{ ETM "cpu0/trcidr/trcidr8", "0x0\n" },
	{ ETM "cpu50/trcidr/trcidr0", "0x2881cea1\n" },
	{ ETM "cpu50/trcidr/trcidr1", "0x4100fff0\n" },
	{ ETM "cpu50/trcidr/trcidr2", "0xd0001088\n" },
	{ ETM "cpu50/trcidr/trcidr8", "0x20\n" },
	{ ETM "cpu50/mgmt/trcdevarch", "0x47715a13\n" },
	{ ETM "cpu50/ts_source", "1\n" },
	{ SPE "type", "11\n" },
	{ SPE "cpumask", "1-3\n" },
	{ SPE "caps/min_interval", "8192\n" },
	{ SPE "format/ts_enable", "config:0\n" },
	{ SPE "format/load_filter", "config:33\n" },
	{ SPE "format/min_latency", "config2:0-11\n" },
	{ "sys/" PMU_FOLDER "/armv8_pmuv3_0/type", "8\n" },
	{ "sys/devices/system/cpu/online", "0-1,50\n" },
	{ "sys/devices/system/cpu/cpu1/regs/identification/midr_el1", "0x00000000410fd0c0\n" },
	{ "proc/sys/kernel/perf_event_paranoid", "3\n" },
	{ "proc/kallsyms", "ffff800008010000 T _stext\nffff800008f00000 T _etext\n" },
	{ "proc/modules", "loop 28672 0 - Live 0xffff800001230000\n" },
	{ "hidden/kallsyms", "0000000000000000 T _stext\n0000000000000000 T _etext\n" },
};

struct fixture {
	struct record_opts opts;
	struct pmus pmus;
	struct event event;
};

static void set_up(struct fixture *fixture, const char *spec)
{
	FOR_ROWS(file, machine_files)
		scratch_file((*file)[0], (*file)[1], strlen((*file)[1]));
	*fixture = (struct fixture){ .opts = { .sysfs = scratch_path("sys"),
					       .procfs = scratch_path("proc") } };
	REQUIRE_OK(perf_driver.list(&fixture->opts, &fixture->pmus));
	REQUIRE_OK(
		spec_parse(spec, &fixture->pmus, &fixture->event, &(struct spec_token){ 0 }, NULL));
}

TEST(binds_terms_to_bits)
{
	static const struct {
		const char *spec;
		uint64_t type;
		uint64_t words[EVENT_WORDS];
		bool user, kernel;
	} rows[] = {
		{ "cs_etm//", 9 },
		{ "cs-etm", 9 },
		{ "cs_etm//uk", 9, { 0 }, true, true },
		{ "cs_etm/timestamp,retstack,@tmc_etr0/u", 9, { 0x30000000, 0, 0xdeadbeef }, true },
		{ " CS_ETM/ Timestamp = 1 , retstack=0 /K\r\n", 9, { 0x10000000 }, false, true },
		{ "cs_etm/config=0x30000001,retstack=0/", 9, { 0x10000001 } },
		{ "cs_etm/cc_threshold=4095/", 9, { 0, 0, 0, 4095 } },
		{ "cs_etm/cc_threshold=010/", 9, { 0, 0, 0, 10 } },
		{ "cs_etm/scattered=0xd/", 9, { 0, 0x8000000000000082 } },
		{ "arm_spe_0/load_filter=1,min_latency=30/", 11, { BIT(33), 0, 30 } },
		{ "arm_spe/period=5000/u", 11, { [EVENT_PERIOD] = 5000 }, true },
		{ "arm_spe/config4=3/", 11, { [EVENT_CONFIG4] = 3 } },
	};
	struct fixture fixture;
	struct event *event = &fixture.event;

	set_up(&fixture, "cs_etm/scattered=11/");
	assert_int_equal(event_term(event, "scattered"), 11);
	FOR_ROWS(row, rows) {
		struct spec_token wrong;

		REQUIRE(spec_parse(row->spec, &fixture.pmus, event, &wrong, NULL) == TW_OK &&
				event->pmu->type == row->type && event->user == row->user &&
				event->kernel == row->kernel &&
				!memcmp(event->words, row->words, sizeof(row->words)),
			"%s was misread", row->spec);
	}
	pmus_free(&fixture.pmus);
}

TEST(points_at_mistakes)
{
	static const struct {
		const char *spec;
		size_t at, length;
		const char *message;
	} rows[] = {
		{ "", 0, 0, "no such PMU" },
		{ "intel_pt//", 0, 8, "has: arm_spe_0, cs_etm" },
		{ "cs_etm:u", 0, 8, "no such PMU" },
		{ "cs_etm,x", 6, 1, "expected a /" },
		{ "cs_etm/", 7, 0, "a closing /" },
		{ "cs_etm/retstack", 15, 0, "a closing /" },
		{ "cs_etm/retstack timestamp/", 16, 1, "a comma" },
		{ "cs_etm/retstack,/", 16, 1, "a term" },
		{ "cs_etm/timestamp,retstak/u", 17, 7,
		  "contextid1, retstack, scattered, timestamp" },
		{ "cs_etm/future/", 7, 6, "no such term" },
		{ "cs_etm/wide/", 7, 4, "no such term" },
		{ "cs_etm/retstack=2/", 16, 1, "0 to 1" },
		{ "cs_etm/retstack=/", 16, 0, "a number" },
		{ "cs_etm/retstack=-1/", 16, 2, "a number" },
		{ "cs_etm/cc_threshold=1k/", 20, 2, "a number" },
		{ "cs_etm/config=0x10000000000000000/", 14, 19, "too large" },
		{ "cs_etm/@etb/", 8, 3, "has: tmc_etf0, tmc_etr0" },
		{ "cs_etm/@tmc_etr0,@tmc_etf0/", 18, 8, "a second sink" },
		{ "arm_spe_0/@tmc_etr0/", 11, 8, "has no sinks" },
		{ "cs_etm//up", 9, 1, "no such modifier" },
		{ "cs_etm///", 8, 1, "the end" },
		{ "cs_etm//u,arm_spe_0//", 10, 11, "only one event" },
	};
	struct fixture fixture;

	set_up(&fixture, "cs_etm");
	FOR_ROWS(row, rows) {
		struct tw_error error = { "" };
		struct spec_token wrong;

		REQUIRE(spec_parse(row->spec, &fixture.pmus, &fixture.event, &wrong, &error) < 0 &&
				wrong.at == row->at && wrong.length == row->length &&
				strstr(error.message, row->message),
			"%s: %zu+%zu: %s", row->spec, wrong.at, wrong.length, error.message);
	}
	pmus_free(&fixture.pmus);
}

TEST(completes_events)
{
	static const struct {
		const char *spec;
		bool per_thread;
		uint64_t config, period;
	} rows[] = {
		{ "cs_etm//u", false, BIT(15) | BIT(28), 1 },
		{ "cs_etm/timestamp=0/u", false, BIT(15), 1 },
		{ "cs_etm//u", true, 0, 1 },
		{ "arm_spe_0//u", false, 1, 8192 },
		{ "arm_spe_0/period=20000/u", true, 0, 20000 },
	};

	FOR_ROWS(row, rows) {
		struct event_plan plan = { !row->per_thread, !row->per_thread };
		struct fixture fixture;

		set_up(&fixture, row->spec);
		event_complete(&fixture.event, fixture.opts.sysfs, &plan);

		struct perf_event_attr attr = role_attr(&fixture.event, &plan, ROLE_TRACE);

		REQUIRE(attr.config == row->config && attr.sample_period == row->period &&
				attr.inherit != row->per_thread && attr.exclude_kernel &&
				!attr.exclude_user && attr.enable_on_exec,
			"%s has the wrong attr", row->spec);
		pmus_free(&fixture.pmus);
	}
}

TEST(explains_a_refusal)
{
	struct fixture fixture;
	struct tw_error error;

	set_up(&fixture, "cs_etm//");
	explain_refusal(EACCES, &fixture.event, &fixture.opts, &error);
	assert_non_null(strstr(error.message, "perf_event_paranoid is 3; end the event with /u"));
	explain_refusal(EBUSY, &fixture.event, &fixture.opts, &error);
	assert_non_null(strstr(error.message, "another program is tracing"));
	pmus_free(&fixture.pmus);
}

TEST(finds_the_cpus_of_spe)
{
	struct machine machine = { 0 };
	struct fixture fixture;

	set_up(&fixture, "arm_spe_0//");
	REQUIRE_OK(machine_read(&machine, fixture.opts.sysfs, &fixture.event, NULL));
	REQUIRE(machine.units.count == 1, "only CPU 1 is online and has SPE");
	assert_int_equal(machine.units.items->info.cpu, 1);
	assert_int_equal(machine.units.items->info.protocol, TW_PROTOCOL_SPE);
	assert_int_equal(machine.units.items->info.midr, 0x410fd0c0);
	machine_free(&machine);
	pmus_free(&fixture.pmus);
}

/* The kernel's side of two rings whose sizes make nearly everything wrap. */
struct kernel {
	struct perf_event_mmap_page control;
	uint8_t records[128];
	uint8_t aux[64];
};

static void put_record(struct kernel *kernel, uint32_t type, uint64_t a, uint64_t b, uint64_t c)
{
	const struct {
		struct perf_event_header header;
		uint64_t body[3];
		uint64_t trailer[4]; /* thread, time, CPU and ID */
	} record = { { type, 0, sizeof(record) },
		     { a, b, c },
		     { 0, 1 + kernel->control.data_head, 50, 1 } };
	uint8_t bytes[sizeof(record)];

	memcpy(bytes, &record, sizeof(record));
	for (size_t i = 0; i < sizeof(record); i++)
		kernel->records[kernel->control.data_head++ % sizeof(kernel->records)] = bytes[i];
}

static uint8_t trace_byte(uint64_t position)
{
	return position % 251;
}

static void put_run(struct kernel *kernel, uint64_t size, uint64_t flags)
{
	put_record(kernel, PERF_RECORD_AUX, kernel->control.aux_head, size,
		   flags | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	for (; size; size--, kernel->control.aux_head++)
		kernel->aux[kernel->control.aux_head % sizeof(kernel->aux)] =
			trace_byte(kernel->control.aux_head);
}

static const uint64_t run_sizes[] = { 40, 40, 48, 64, 1, 63, 64, 13 };
#define FIRST_POSITION (BIT(32) - 50)

static void drain_runs(struct perf_writer *writer)
{
	struct kernel kernel = { .control = { .data_offset = offsetof(struct kernel, records),
					      .data_size = sizeof(kernel.records),
					      .data_head = 104,
					      .data_tail = 104,
					      .aux_size = sizeof(kernel.aux),
					      .aux_head = FIRST_POSITION,
					      .aux_tail = FIRST_POSITION } };
	struct ring ring = { &kernel.control, kernel.aux, 1, 50, -1 };
	struct ring_totals totals = { 0 };

	FOR_ROWS(size, run_sizes) {
		put_run(&kernel, *size, *size == 64 ? PERF_AUX_FLAG_TRUNCATED : 0);
		if (*size == 1)
			put_record(&kernel, PERF_RECORD_LOST, 1, 5, 0);
		REQUIRE_OK(ring_drain(&ring, writer, &totals));
		REQUIRE_OK(ring_drain(&ring, writer, &totals));
		assert_int_equal(kernel.control.aux_tail, kernel.control.aux_head);
		assert_int_equal(kernel.control.data_tail, kernel.control.data_head);
	}
	assert_int_equal(totals.trace_size, 333);
	assert_int_equal(ring.truncated_runs, 2);
	assert_int_equal(totals.lost_records, 5);
	assert_int_equal(ring.lossy_runs, 2);
	/* A sink that overwrote itself: only a ring's worth is there to take. */
	put_run(&kernel, 100, 0);
	REQUIRE_OK(ring_drain(&ring, writer, &totals));
	assert_int_equal(totals.trace_size, 333 + 64);
	assert_int_equal(ring.lossy_runs, 3);
	ring_totals_free(&totals);
}

static void check_units(const struct tw_capture *capture)
{
	const struct tw_unit *etm = tw_capture_unit(capture, 0);
	const struct tw_unit *ete = tw_capture_unit(capture, 1);

	REQUIRE(etm && ete && !tw_capture_unit(capture, 2), "two CPUs have trace units");
	assert_int_equal(etm->protocol, TW_PROTOCOL_ETM4);
	assert_int_equal(etm->trace_id, 0x10);
	assert_int_equal(etm->registers.trcconfigr, 0x8881);
	assert_int_equal(etm->registers.trcidr1, 0x4100f423);
	assert_int_equal(ete->protocol, TW_PROTOCOL_ETE);
	assert_int_equal(ete->cpu, 50);
	assert_int_equal(ete->registers.trcconfigr, 0x9881);
	assert_int_equal(ete->registers.trcidr8, 0x20);
}

static void check_runs(const struct tw_capture *capture)
{
	uint64_t position = FIRST_POSITION;

	for (size_t i = 0; i < ARRAY_SIZE(run_sizes); i++) {
		const struct tw_run *run = tw_capture_run(capture, i);
		uint8_t bytes[64];

		REQUIRE(run && run->size == run_sizes[i] && run->cpu == 50, "run %zu is wrong", i);
		REQUIRE_OK(tw_capture_read(capture, run, run->offset, bytes, run->size));
		for (size_t at = 0; at < run->size; at++)
			assert_int_equal(bytes[at], trace_byte(position++));
	}
}

/* And with its build ID. */
static bool maps_at(const struct tw_capture *capture, uint64_t start, uint64_t size)
{
	const struct mapping *mapping;
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (pid == PID_SHARED && mapping->start == start &&
		    mapping->last == start + size - 1)
			return !strcmp(tw_binary_build_id(mapping->binary), "01020304");
	return false;
}

TEST(writes_what_sysfs_and_the_rings_hold)
{
	const char *path = scratch_path("perf.data");
	FILE *file = fopen(path, "w");
	/* One of "Xen", of the same type, and then the build ID. */
	const uint32_t kernel_notes[] = {
		4, 2, 3, 0x6e6558, 0xffff, 4, 4, 3, 0x554e47, 0x04030201
	};
	const struct event_plan plan = { true, true };
	struct machine machine = { 0 };
	struct tw_capture *capture;
	struct fixture fixture;

	REQUIRE(file, "cannot write %s", path);
	set_up(&fixture, "cs_etm/retstack/");
	scratch_file("sys/kernel/notes", kernel_notes, sizeof(kernel_notes));
	scratch_file("sys/module/loop/notes/.note.gnu.build-id", &kernel_notes[5], 20);
	event_complete(&fixture.event, fixture.opts.sysfs, &plan);
	REQUIRE_OK(machine_read(&machine, fixture.opts.sysfs, &fixture.event, NULL));

	struct perf_source source = { role_attr(&fixture.event, &plan, ROLE_TRACE),
				      &(uint64_t){ 1 }, 1, "cs_etm" };
	struct perf_writer *writer =
		perf_writer_new(file, &(struct perf_file_opts){ path, &source, 1 });

	REQUIRE(writer, "out of memory");
	perf_write_units(writer, machine.units.items, machine.units.count);
	assert_false(write_kernel_maps(writer,
				       &(struct record_opts){ .procfs = scratch_path("hidden") }));
	assert_true(write_kernel_maps(writer, &fixture.opts));
	drain_runs(writer);
	REQUIRE_OK(perf_writer_finish(writer, NULL));
	fclose(file);

	REQUIRE_OK(tw_capture_open(path, NULL, &capture, NULL));
	check_units(capture);
	check_runs(capture);
	assert_true(maps_at(capture, 0xffff800008010000, 0xef0000));
	assert_true(maps_at(capture, 0xffff800001230000, 28672));
	tw_capture_free(capture);
	machine_free(&machine);
	pmus_free(&fixture.pmus);
}

RUN_TESTS(cmocka_unit_test(binds_terms_to_bits), cmocka_unit_test(points_at_mistakes),
	  cmocka_unit_test(completes_events), cmocka_unit_test(explains_a_refusal),
	  cmocka_unit_test(finds_the_cpus_of_spe),
	  cmocka_unit_test(writes_what_sysfs_and_the_rings_hold))
