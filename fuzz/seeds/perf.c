/* perf.data from the project's writer, and the same records in the containers it does not write. */
#include "base/reader.h"
#include "fuzz/seeds/seeds.h"
#include "tests/support/perf_file.h"
#include "tests/support/toolchain.h"

#define KERNEL_ADDRESS UINT64_C(0xffff800008000000)

enum {
	PID = 100,
	ATTRS_AT = 24, /* in the header */
	FEATURES_AT = 72,
};

static void write_side_band(struct perf_writer *writer, const struct scenario *scenario)
{
	const struct random_code *code = &scenario->images[IMAGE_FIRST_PROCESS];
	uint16_t size = MIN(code->bytes.count, 256);

	perf_write_clock(writer, &(struct clock){ .shift = 1, .mult = 3, .mask = 0xffff });
	perf_write_map(writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ "[kernel.kallsyms]_text", KERNEL_ADDRESS, 0x1000,
					   KERNEL_ADDRESS, 0, NULL });
	perf_write_map(writer, STAMP(PERF_KERNEL_PID, 0, 0),
		       &(struct perf_map){ "[module]", KERNEL_ADDRESS + 0x1000, 64, 0, 0, NULL });
	perf_write_comm(writer, STAMP(PID, 0, 1), "app", true);
	perf_write_map(writer, STAMP(PID, 0, 2),
		       &(struct perf_map){ "/app.apk!/library.so", 0x1000, 0x1000, 0, 0, "0102" });
	perf_write_map(writer, STAMP(PID, 0, 2),
		       &(struct perf_map){ "//anon", code->address, size, 0, 0, NULL });
	perf_write_code(writer, STAMP(PID, 0, 2), code->address, code->bytes.items, size);
	perf_write_fork(writer, STAMP(2 * PID, 0, 3), PID, PID);
	perf_write_itrace_start(writer, STAMP(PID, 0, 4));
	perf_write_record(writer, PERF_RECORD_SWITCH_CPU_WIDE, 0, (uint32_t[]){ 7, 7 }, 8,
			  STAMP(PID, 0, 5));
	perf_write_record(writer, PERF_RECORD_LOST, 0, (uint64_t[]){ 41, 2 }, 16, STAMP(PID, 0, 6));
	perf_write_hw_id(writer, STAMP(PID, 0, 6), FIRST_TRACE_ID);
	perf_write_build_id(writer, "/library.so", "00112233", false);
}

/* Two runs in one payload, and a second payload that has no AUX record. */
static void write_trace(struct perf_writer *writer, struct bytes trace, int32_t cpu, uint64_t flags)
{
	struct perf_payload payload = { .cpu = cpu, .tid = cpu < 0 ? PID : -1 };
	size_t first = trace.count / 32 * 16;

	payload.bytes = trace.items;
	payload.size = trace.count;
	perf_write_aux(writer, STAMP(PID, 0, 20), 0, first, flags);
	perf_write_aux(writer, STAMP(PID, 0, 30), first, trace.count - first, flags);
	perf_write_payload(writer, &payload);
	perf_write_round(writer);
	payload.position = trace.count + 64;
	payload.size = MIN(trace.count, 32);
	perf_write_payload(writer, &payload);
	ARRAY_FREE(&trace);
}

static struct bytes record(uint64_t number)
{
	static const uint64_t trailers[] = { FULL_TRAILER, PERF_SAMPLE_TID,
					     PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU };
	struct perf_file file = perf_file_start("perf.data", trailers[number % 4 % 3]);
	struct scenario_plan plan = small_plan(number);
	struct random random = { number };
	struct unit units[2] = { 0 };
	struct scenario scenario;
	struct bytes trace = { 0 };
	uint64_t flags = number % 5 == 4 ? PERF_AUX_FLAG_OVERWRITE : 0;

	plan.cpus = ARRAY_SIZE(units);
	plan.steps = 20;
	plan.isa = TW_ISA_A64;
	plan.m_profile = false;
	plan.framing = TW_FRAMING_MEMORY;
	scenario_make(&scenario, &plan);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		units[i] = (struct unit){ scenario.cpus[i].unit, .system_time = true };
	if (number % 3 == 0) {
		trace = scenario_frames(&scenario);
	} else if (number % 3 == 1) {
		bytes_put(&trace, scenario.cpus[0].trace.items, scenario.cpus[0].trace.count);
		flags |= PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	} else {
		trace = spe_trace(&scenario, &random);
		units[0].info.protocol = units[1].info.protocol = TW_PROTOCOL_SPE;
	}
	perf_write_units(file.writer, units, ARRAY_SIZE(units));
	write_side_band(file.writer, &scenario);
	write_trace(file.writer, trace, number % 4 == 1 ? -1 : 0, flags);
	perf_file_finish(&file);
	scenario_free(&scenario);
	return bytes_of_file(file.path);
}

/* The section whose offset and size are stated at this place. */
static struct reader section_at(const struct bytes *file, size_t at)
{
	return reader_of(file->items + load_le64(file->items + at),
			 load_le64(file->items + at + 8));
}

static void put_record(struct bytes *out, uint32_t type, const void *body, size_t size)
{
	bytes_put_le(out, type, 6);
	bytes_put_le(out, PERF_RECORD_HEADER_SIZE + size, 2);
	bytes_put(out, body, size);
}

/* Compresses each of the kernel's records and, as simpleperf does, maybe the trace. */
static void put_compressed(struct bytes *out, struct reader records, bool trace_too)
{
	while (reader_left(&records)) {
		const uint8_t *start = records.data + records.at;
		uint32_t type = load_le32(start);
		size_t size = load_le16(start + 6);
		size_t trace_size = type == PERF_RECORD_AUXTRACE ? load_le64(start + 8) : 0;
		struct bytes packed = { 0 };

		reader_bytes(&records, size + trace_size);
		if (type < PERF_RECORD_HEADER_ATTR) {
			packed = compress_bytes(start, size);
			put_record(out, PERF_RECORD_COMPRESSED, packed.items, packed.count);
		} else if (trace_size && trace_too) {
			packed = compress_bytes(start + size, trace_size);
			bytes_put(out, start, size);
			store_le(out->items + out->count - size + 8, packed.count, 8);
			bytes_put(out, packed.items, packed.count);
		} else {
			bytes_put(out, start, size + trace_size);
		}
		ARRAY_FREE(&packed);
	}
}

static void save_as_pipe(const struct bytes *file, bool compressed)
{
	struct reader attrs = section_at(file, ATTRS_AT);
	struct reader records = section_at(file, ATTRS_AT + PERF_SECTION_SIZE);
	struct bytes seed = { 0 };

	bytes_put_le(&seed, PERF_MAGIC, 8);
	bytes_put_le(&seed, PERF_PIPE_HEADER_SIZE, 8);
	put_record(&seed, PERF_RECORD_HEADER_ATTR, attrs.data, attrs.size);
	put_record(&seed, PERF_RECORD_FEATURE, "\x09\0\0\0\0\0\0\0\x0c\0\0\0000x410fd0c0\0", 24);
	if (compressed)
		put_compressed(&seed, records, false);
	else
		bytes_put(&seed, records.data, records.size);
	save_seed("perf_data", &seed);
}

struct feature {
	unsigned number;
	const char *contents;
	size_t size;
};

#define FEATURE(number, contents)                      \
	{                                              \
		number, contents, sizeof(contents) - 1 \
	}

/* Both lists of files name one module, and the initial maps are one COMM record. */
static const struct feature simpleperf[] = {
	FEATURE(SIMPLEPERF_FEATURE_FILE, "\x2f\0\0\0[module]\0\1\0\0\0\4\0\0\0\0\0\0\0\1\0\0\0"
					 "\4\0\0\0\0\0\0\0\4\0\0\0f\0\x10\0\0\0\0\0\0\0"),
	FEATURE(SIMPLEPERF_FEATURE_META_INFO, "a\0b\0"),
	FEATURE(SIMPLEPERF_FEATURE_FILE2, "\x10\0\0\0\x0a\x08[module]\x18\x04\x3a\x02\x08\x10"),
	FEATURE(SIMPLEPERF_FEATURE_INIT_MAP, "\3\0\0\0\0\0\x38\0\1\0\0\0\1\0\0\0init\0\0\0\0"
					     "a trailer, of thirty-two bytes.."),
	{ 0 },
};

static const struct feature hiperf[] = {
	/* The kernel with a symbol, and a module with a build ID. */
	FEATURE(HIPERF_FEATURE_FILES, "\2\0\0\0"
				      "\22\0\0\0[kernel.kallsyms]\0\0\0\0\0"
				      "ADDRESS_OFFSET__\1\0\0\0\0\1\0\0\0"
				      "ADDRESS_\4\0\0\0\7\0\0\0_stext\0"
				      "\7\0\0\0module\0\1\0\0\0"
				      "ADDRESS_OFFSET__\3\0\0\0ab\0\0\0\0\0"),
	{ 0 }
};

static void save_as_dialect(const struct bytes *file, const struct feature *features)
{
	struct reader records = section_at(file, ATTRS_AT + PERF_SECTION_SIZE);
	size_t data_at = records.data - file->items, table_at;
	struct bytes seed = { 0 };

	bytes_put(&seed, file->items, data_at);
	if (features == simpleperf)
		put_compressed(&seed, records, true);
	else
		bytes_put(&seed, records.data, records.size);
	table_at = seed.count;
	store_le(seed.items + ATTRS_AT + PERF_SECTION_SIZE + 8, table_at - data_at, 8);
	memset(seed.items + FEATURES_AT, 0, PERF_FEATURE_COUNT / 8);
	for (const struct feature *feature = features; feature->number; feature++)
		bytes_put_zeros(&seed, PERF_SECTION_SIZE);
	for (; features->number; features++, table_at += PERF_SECTION_SIZE) {
		seed.items[FEATURES_AT + features->number / 8] |= BIT(features->number % 8);
		store_le(seed.items + table_at, seed.count, 8);
		store_le(seed.items + table_at + 8, features->size, 8);
		bytes_put(&seed, features->contents, features->size);
	}
	save_seed("perf_data", &seed);
}

/* The latest recording, with gzip, and with the files of its kernel. */
static void save_with_files(void)
{
	struct bytes seed;

	run_in_scratch("gzip -nk perf.data; mkdir kcore_dir; "
		       "ld.lld-19 -N -s -e 0 -Ttext=%#llx module.ko -o kcore_dir/kcore",
		       (unsigned long long)KERNEL_ADDRESS);
	seed = bytes_of_file(scratch_path("perf.data.gz"));
	save_seed("perf_data", &seed);
	for (int with_kcore = 0; with_kcore <= 1; with_kcore++) {
		seed = bytes_of_file(scratch_path("perf.data"));
		put_scratch_file(&seed, "vmlinux");
		put_scratch_file(&seed, with_kcore ? "kcore_dir/kcore" : "module.ko");
		save_seed("perf_data", &seed);
	}
}

void make_perf_seeds(void)
{
	for (uint64_t number = 0; number < 10; number++) {
		struct bytes file = record(number);

		if (number < 3) {
			save_as_pipe(&file, number == 1);
			save_as_dialect(&file, simpleperf);
			save_as_dialect(&file, hiperf);
		}
		save_seed("perf_data", &file);
	}
	save_with_files();
}
