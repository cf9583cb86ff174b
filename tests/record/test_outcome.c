/*
 * The perf driver from start to end, against a stand-in for the kernel: this program's own
 * syscall() and ioctl(), with rings in memory. The flags of its runs are those that Linux's drivers
 * set.
 */
#include "record/encoder/spe.h"
#include "record/perf/events.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMUS	  "sys/" PMU_FOLDER "/"
#define TRUNCATED PERF_AUX_FLAG_TRUNCATED
#define PARTIAL	  PERF_AUX_FLAG_PARTIAL
#define COLLISION PERF_AUX_FLAG_COLLISION
#define VDSO_AT	  0xffff90000000
#define ETM(cpu)                                                            \
	{ PMUS "cs_etm/cpu" #cpu "/trcidr/trcidr0", "0x28000ca1" },         \
		{ PMUS "cs_etm/cpu" #cpu "/trcidr/trcidr1", "0x4100f423" }, \
	{                                                                   \
		PMUS "cs_etm/cpu" #cpu "/trcidr/trcidr2", "0x20001088"      \
	}

enum {
	CPUS = 4,
	PID = 5000006, /* past any real one */
	RUN_SIZE = 64,
	MAX_EVENTS = 2 * CPUS,
};

/* CPU 3 has no trace hardware. The SPE of CPU 2 is of another kind than that of 0 and 1. */
static const char *const machine_files[][2] = {
	{ PMUS "cs_etm/type", "9" },
	ETM(0),
	ETM(1),
	ETM(2),
	{ PMUS "arm_spe_0/type", "10" },
	{ PMUS "arm_spe_0/cpumask", "0-1" },
	{ PMUS "arm_spe_0/format/ts_enable", "config:0" },
	{ PMUS "arm_spe_0/format/inv_event_filter", "config3:0-63" },
	{ PMUS "arm_spe_0/format/inv_data_src_filter", "config4:0-63" },
	{ PMUS "arm_spe_1/type", "11" },
	{ PMUS "arm_spe_1/cpumask", "2" },
	{ PMUS "arm_spe_1/caps/min_interval", "8192" },
	{ "sys/devices/system/cpu/online", "0-3" },
	{ "sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x410fd810" },
	{ "sys/devices/system/cpu/cpu1/regs/identification/midr_el1", "0x410fd810" },
	{ "sys/devices/system/cpu/cpu2/regs/identification/midr_el1", "0x410fd820" },
	{ "sys/devices/system/node/node0/cpulist", "0-1" },
	{ "sys/devices/system/node/node1/cpulist", "2-5" },
	{ "sys/devices/system/node/online", "0-1" },
	{ "proc/self/maps",
	  "1000-2000 r-xp 0 0:0 0 /a\n100000000-100001000 r-xp 0 0:0 0 [vdso]\n" },
};

/* What happens on a CPU. */
struct visit {
	bool ran;
	uint64_t size; /* of its one run */
	uint64_t flags;
};

#define WHOLE                  \
	{                      \
		true, RUN_SIZE \
	}

struct scene {
	const char *spec;
	struct visit cpus[CPUS];
	const char *said; /* the start of the one note or error; NULL: nothing is said */
	const char *also; /* more of it */
	bool fails;
	bool is_in_file; /* as a loss of the recorder's own */
	bool per_thread;
	bool old_kernel; /* before build IDs in mappings */
	uint64_t max_size;
};

struct opened_event {
	int fd;
	int cpu;
	struct perf_event_attr attr;
	uint64_t config3, config4;
};

static const struct scene *scene;
static struct opened_event events[MAX_EVENTS];
static size_t event_count;
static struct words notes;

static uint64_t page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

static void put_record(struct bytes *ring, uint32_t type, const void *body, size_t size,
		       const struct opened_event *event)
{
	const uint64_t trailer[] = { PID * (BIT(32) + 1), 100 + ring->count, event->cpu,
				     1 + event - events };
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER,
					    sizeof(header) + size + sizeof(trailer) };

	bytes_put(ring, &header, sizeof(header));
	bytes_put(ring, body, size);
	bytes_put(ring, trailer, sizeof(trailer));
}

static void put_at(int fd, uint64_t offset, const void *data, size_t size)
{
	REQUIRE(!size || pwrite(fd, data, size, (off_t)offset) == (ssize_t)size, "cannot write");
}

/* All that will happen on the CPU is there from the start. */
static void fill_rings(const struct opened_event *event)
{
	const struct visit *visit = &scene->cpus[event->cpu];
	const struct {
		uint64_t thread, address, length, offset, identity[3];
		uint32_t protection, flags;
		char path[8];
	} map = { PID * (BIT(32) + 1), VDSO_AT, 0x1000, .protection = PROT_EXEC, .path = "[vdso]" };
	struct perf_event_mmap_page control = { .data_offset = page_size(),
						.data_size = MAX(128 << 10, page_size()),
						.aux_head = visit->size,
						.cap_user_time_zero = true,
						.time_mult = 1 };
	struct bytes records = { 0 }, trace = { 0 };

	if (visit->ran)
		put_record(&records, PERF_RECORD_MMAP2, &map, sizeof(map), event);
	if (visit->size || visit->flags)
		put_record(&records, PERF_RECORD_AUX, (uint64_t[]){ 0, visit->size, visit->flags },
			   3 * sizeof(uint64_t), event);
	spe_encode_record(&trace,
			  &(struct tw_spe_record){ .fields = TW_SPE_HAS_PC | TW_SPE_HAS_OP |
							     TW_SPE_HAS_VA | TW_SPE_HAS_TIMESTAMP,
						   .pc = VDSO_AT,
						   .op = TW_SPE_OP_LOAD,
						   .op_class = SPE_CLASS_MEMORY,
						   .va = 0x5000,
						   .timestamp = 1000 },
			  RUN_SIZE);
	control.data_head = records.count;
	put_at(event->fd, 0, &control, sizeof(control));
	put_at(event->fd, control.data_offset, records.items, records.count);
	put_at(event->fd, control.data_offset + control.data_size, trace.items, trace.count);
	ARRAY_FREE(&records);
	ARRAY_FREE(&trace);
}

static long open_event(const struct perf_event_attr *attr, int cpu)
{
	/* The CPUs of each PMU, by its type. */
	static const uint8_t cpus[] = { [PERF_TYPE_SOFTWARE] = 0xf, [9] = 7, [10] = 3, [11] = 4 };
	struct opened_event *event = &events[event_count];

	if (cpu < 0 || !(cpus[attr->type] & BIT(cpu)) || (scene->old_kernel && attr->build_id)) {
		errno = EINVAL;
		return -1;
	}
	REQUIRE(event_count++ < MAX_EVENTS && attr->size == 144, "not the events expected");
	*event = (struct opened_event){ memfd_create("event", MFD_CLOEXEC), cpu, *attr,
					load_le64((const uint8_t *)attr + 128),
					load_le64((const uint8_t *)attr + 136) };
	REQUIRE_OK(ftruncate(event->fd, 16 << 20));
	fill_rings(event);
	return event->fd;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
long syscall(long number, ...)
{
	va_list arguments;

	REQUIRE(number == SYS_perf_event_open, "system call %ld has no stand-in", number);
	va_start(arguments, number);

	const struct perf_event_attr *attr = va_arg(arguments, const struct perf_event_attr *);

	va_arg(arguments, pid_t);

	int cpu = va_arg(arguments, int);

	va_end(arguments);
	return open_event(attr, cpu);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	for (size_t i = 0; request == PERF_EVENT_IOC_ID && i < event_count; i++)
		if (events[i].fd == fd)
			*va_arg(arguments, uint64_t *) = 1 + i;
	va_end(arguments);
	return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void note(const char *message)
{
	words_add(&notes, "%s", message);
	scratch_file("noted", NULL, 0);
}

static void make_machine(void)
{
	FOR_ROWS(file, machine_files)
		scratch_file((*file)[0], (*file)[1], strlen((*file)[1]));

	FILE *memory = fopen(scratch_file("proc/self/mem", NULL, 0), "w");

	REQUIRE(memory, "cannot write");
	put_at(fileno(memory), 0x100000000, "vdso", 4);
	put_at(fileno(memory), 0x100000fff, "", 1);
	fclose(memory);
}

/* Gives the capture, or NULL if the recording failed. What was said is then in notes. */
static struct tw_capture *record(const struct scene *wanted)
{
	/* With a limit, the program must still run when that is reached. */
	const char *command[] = {
		"sh", "-c",
		wanted->max_size ? "timeout 20 sh -c 'until [ -e $0 ]; do sleep 0.01; done' $0"
				 : "",
		scratch_path("noted"), NULL
	};
	const char *path = scratch_path("perf.data");
	struct record_opts opts = { .command = command,
				    .file = fopen(path, "w"),
				    .file_name = path,
				    .max_size = wanted->max_size,
				    .note = note,
				    .sysfs = scratch_path("sys"),
				    .procfs = scratch_path("proc"),
				    .per_thread = wanted->per_thread };
	struct tw_capture *capture = NULL;
	struct pmus pmus = { 0 };
	struct tw_error error;
	struct event event;

	scene = wanted;
	event_count = 0;
	notes.text[0] = 0;
	unlink(scratch_path("noted"));
	make_machine();
	REQUIRE(opts.file, "cannot write %s", path);
	REQUIRE_OK(perf_driver.list(&opts, &pmus));
	REQUIRE_OK(spec_parse(scene->spec, &pmus, &event, &(struct spec_token){ 0 }, NULL));
	if (record_run(&perf_driver, &event, &opts, &(struct record_result){ 0 }, &error) == TW_OK)
		REQUIRE_OK(tw_capture_open(path, NULL, &capture, NULL));
	else
		note(error.message);
	fclose(opts.file);
	pmus_free(&pmus);
	return capture;
}

static bool has_loss_in_words(const struct tw_capture *capture, const char *words)
{
	ARRAY_FOR(loss, &capture->losses.entries)
		if (loss->reason == TW_LOSS_MISSING_TRACE && loss->detail &&
		    !strcmp(loss->detail, words))
			return true;
	return false;
}

static const struct scene scenes[] = {
	{ "cs_etm//u", { WHOLE, WHOLE } },
	{ "cs_etm//u", { WHOLE }, .old_kernel = true },
	{ "arm_spe//u", { WHOLE, { 0 }, WHOLE } },
	{ "arm_spe//u", { WHOLE, { 0 }, WHOLE }, .per_thread = true },
	{ "arm_spe//u",
	  { { true, RUN_SIZE, COLLISION } },
	  "samples were dropped in 1 run,",
	  "longer period than 8192" },
	{ "arm_spe//u",
	  { { true, RUN_SIZE, TRUNCATED | PARTIAL } },
	  "trace was lost 1 time,",
	  "--buffer-size" },
	{ "cs_etm//u",
	  { { true, RUN_SIZE, COLLISION } },
	  "trace was lost 1 time,",
	  "--buffer-size" },
	{ "cs_etm//u",
	  { WHOLE, [3] = { true } },
	  "the program ran on CPU 3, which cs_etm",
	  "taskset -c 0-2",
	  .is_in_file = true },
	{ "cs_etm//u",
	  { WHOLE, [3] = { true } },
	  "the program ran on CPU 3,",
	  "taskset",
	  .is_in_file = true,
	  .per_thread = true },
	{ "arm_spe_1//u",
	  { { true }, { 0 }, WHOLE, { true } },
	  "the program ran on CPUs 0,3, which arm_spe_1",
	  "name the PMU arm_spe,",
	  .is_in_file = true },
	{ "cs_etm//u",
	  { WHOLE, { true, 0, TRUNCATED } },
	  "the sink or the trace unit could not start on CPU 1;",
	  "dmesg",
	  .is_in_file = true },
	{ "cs_etm//u",
	  { WHOLE },
	  "the trace reached its limit of 10 bytes",
	  "--max-size",
	  .is_in_file = true,
	  .max_size = 10 },
	{ "cs_etm//u",
	  { { true, 0, TRUNCATED }, { true, 0, TRUNCATED } },
	  "no trace was recorded: the sink or the trace unit could not start on CPUs 0-1;",
	  "another sink",
	  .fails = true },
	{ "cs_etm//u",
	  { [3] = { true } },
	  "no trace was recorded: the program ran on CPU 3,",
	  "taskset",
	  .fails = true },
	{ "cs_etm//u",
	  { { true } },
	  "no trace was recorded: the sink got none",
	  "firmware",
	  .fails = true },
	{ "arm_spe//u",
	  { { true } },
	  "no trace was recorded: no operation",
	  "period",
	  .fails = true },
};

TEST(names_each_loss_once_with_its_cure)
{
	FOR_ROWS(row, scenes) {
		struct tw_capture *capture = record(row);
		const char *cure = strstr(notes.text, "; ");

		REQUIRE(!capture == row->fails &&
				(row->said ? !strncmp(notes.text, row->said, strlen(row->said)) &&
						     cure && strstr(cure, row->also)
					   : !*notes.text && capture &&
						     !capture->losses.entries.count),
			"row %td said: %s", row - scenes, notes.text);
		/* The notes as a whole: so there was only one. */
		REQUIRE(!capture || has_loss_in_words(capture, notes.text) == row->is_in_file,
			"row %td has %s", row - scenes, words_for_losses(&capture->losses).text);
		REQUIRE(!strstr(notes.text, "--buffer-size") || strstr(row->also, "--buffer-size"),
			"row %td has a wrong cure: %s", row - scenes, notes.text);
		tw_capture_free(capture);
	}
}

static const struct scene unlike_cores = { "arm_spe/inv_event_filter=2,inv_data_src_filter=0x500/u",
					   { WHOLE, WHOLE, WHOLE } };

TEST(opens_every_spe_pmu_on_its_cpus)
{
	struct tw_capture *capture = record(&unlike_cores);
	struct words opened = { "" };

	REQUIRE(capture, "%s", notes.text);
	for (size_t i = 0; i < event_count; i++)
		words_add(&opened, "%d:%u %llu %#lx %#lx", events[i].cpu, events[i].attr.type,
			  events[i].attr.sample_period, events[i].config3, events[i].config4);
	assert_string_equal(opened.text, "0:10 8192 0x2 0x500, 0:1 8192 0 0, "
					 "1:10 8192 0x2 0x500, 1:1 8192 0 0, "
					 "2:11 8192 0x2 0x500, 2:1 8192 0 0, 3:1 8192 0 0");
	assert_int_equal(capture->runs.count, 3);
	ARRAY_FOR(run, &capture->runs)
		assert_int_equal(capture->units.items[run->unit].info.midr,
				 run->info.cpu == 2 ? 0x410fd820 : 0x410fd810);
	tw_capture_free(capture);
}

TEST(perf_mem_and_c2c_read_the_samples)
{
	tw_capture_free(record(&unlike_cores));
	run_in_scratch("export HOME=$PWD; perf mem report --stdio >out 2>err; "
		       "grep -q \"^# Samples: 3 .*memory\" out; "
		       "perf c2c report --stdio >out 2>err; grep -Eq 'Load Operations +: +3$' out; "
		       "perf report --header-only -I >out 2>err; grep -q 'nrcpus avail : 6' out; "
		       "grep -q 'node1 cpu list : 2-5' out; "
		       "grep -q 'name = arm_spe_1/inv_event_filter=2,' out");
}

TEST(the_capture_holds_the_vdso)
{
	struct tw_capture *capture = record(&unlike_cores);
	const struct mapping *mapping;
	int32_t pid;

	REQUIRE(capture, "%s", notes.text);
	mapping = spaces_mapping_at(capture->spaces, 0, &pid);
	REQUIRE(mapping && mapping->start == VDSO_AT, "it is not mapped");

	const struct segment *code = binary_segment(mapping->binary, 0);

	REQUIRE(code && code->size == 0x1000, "it has no code");
	assert_memory_equal(code->bytes, "vdso", 4);
	tw_capture_free(capture);
}

/* A copy of the same vDSO has symbols too, but one of another is not used. */
TEST(a_file_stands_in_for_the_vdso_if_it_has_its_code)
{
	const char *own =
		build_elf("own/vdso.so", "aarch64-linux-gnu", "-shared --no-rosegment", "now: ret");
	const char *other = build_elf("other/vdso.so", "aarch64-linux-gnu",
				      "-shared --no-rosegment", "now: nop");
	struct bytes image = bytes_of_file(own);

	for (int is_own = 0; is_own <= 1; is_own++) {
		struct perf_file file = perf_file_start("perf.data", FULL_TRAILER);
		struct tw_code_file given = { .path = is_own ? own : other };
		int32_t pid;

		perf_write_units(file.writer, &(struct unit){ .info.protocol = TW_PROTOCOL_SPE },
				 1);
		perf_write_map(file.writer, STAMP(7, 0, 1),
			       &(struct perf_map){ "[vdso]", VDSO_AT, 0x1000 });
		perf_write_vdso(file.writer, image.items, image.count);

		struct tw_capture *capture = perf_file_open(
			&file, &(struct tw_open_opts){ .size = sizeof(struct tw_open_opts),
						       .code_files = &given,
						       .code_file_count = 1 });
		const struct mapping *mapping = spaces_mapping_at(capture->spaces, 0, &pid);

		assert_int_equal(binary_load(mapping->binary)->is_elf, is_own);
		tw_capture_free(capture);
	}
	ARRAY_FREE(&image);
}

RUN_TESTS(cmocka_unit_test(names_each_loss_once_with_its_cure),
	  cmocka_unit_test(opens_every_spe_pmu_on_its_cpus),
	  cmocka_unit_test(perf_mem_and_c2c_read_the_samples),
	  cmocka_unit_test(the_capture_holds_the_vdso),
	  cmocka_unit_test(a_file_stands_in_for_the_vdso_if_it_has_its_code))
