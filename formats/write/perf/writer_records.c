/* The records that a recorder makes up. */
#include "formats/write/perf/writer_state.h"

#include <errno.h>
#include <sys/mman.h>

enum {
	AUTHSTATUS_NON_SECURE = 0xcc,
};

static size_t build_id_size(const char *hex)
{
	return MIN(strlen(hex) / 2, PERF_BUILD_ID_SIZE);
}

static void put_build_id(struct bytes *bytes, const char *hex)
{
	size_t size = build_id_size(hex);

	for (size_t i = 0; i < size; i++)
		bytes_put_le(bytes, strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16),
			     1);
	bytes_put_zeros(bytes, PERF_BUILD_ID_SIZE - size);
}

struct bytes *perf_begin_record(struct perf_writer *writer, uint32_t type, uint64_t misc)
{
	put32(&writer->record, type);
	put16(&writer->record, misc);
	put16(&writer->record, 0);
	return &writer->record;
}

static void put_thread(struct bytes *bytes, const struct perf_stamp *stamp)
{
	put32(bytes, stamp->pid);
	put32(bytes, stamp->tid);
}

static void put_trailer(struct perf_writer *writer, const struct perf_stamp *stamp)
{
	uint64_t items = writer->attr.sample_id_all ? writer->attr.sample_type : 0;
	struct bytes *record = &writer->record;

	bytes_put_zeros(record, padding(record->count));
	if (items & PERF_SAMPLE_TID)
		put_thread(record, stamp);
	if (items & PERF_SAMPLE_TIME)
		put64(record, stamp->time);
	if (items & PERF_SAMPLE_ID)
		put64(record, writer->id);
	if (items & PERF_SAMPLE_STREAM_ID)
		put64(record, writer->id);
	if (items & PERF_SAMPLE_CPU)
		put64(record, (uint32_t)stamp->cpu);
	if (items & PERF_SAMPLE_IDENTIFIER)
		put64(record, writer->id);
}

static void close_record(struct perf_writer *writer, const struct perf_stamp *stamp)
{
	struct bytes *record = &writer->record;

	if (stamp)
		put_trailer(writer, stamp);
	if (record->count > UINT16_MAX)
		perf_writer_fail(writer, EMSGSIZE);
	if (!record->failed)
		store_le(record->items + offsetof(struct perf_event_header, size), record->count,
			 sizeof(uint16_t));
}

void perf_end_record(struct perf_writer *writer, const struct perf_stamp *stamp)
{
	close_record(writer, stamp);
	perf_writer_flush(writer, &writer->record);
}

static void put_coresight_block(struct bytes *record, const struct unit *unit)
{
	const struct tw_registers *registers = &unit->info.registers;
	bool ete = unit->info.protocol == TW_PROTOCOL_ETE;
	size_t count = ete ? CORESIGHT_ETE_PARAMETERS : CORESIGHT_ETM4_PARAMETERS;
	uint64_t parameters[CORESIGHT_ETE_PARAMETERS + 1] = {
		[CORESIGHT_CONFIGR] = registers->trcconfigr,
		[CORESIGHT_TRACEIDR] = unit->info.trace_id,
		[CORESIGHT_IDR0] = registers->trcidr0,
		[CORESIGHT_IDR1] = registers->trcidr1,
		[CORESIGHT_IDR2] = registers->trcidr2,
		[CORESIGHT_IDR8] = registers->trcidr8,
		[CORESIGHT_AUTHSTATUS] = AUTHSTATUS_NON_SECURE,
		[CORESIGHT_DEVARCH] = registers->trcdevarch,
	};

	if (unit->system_time)
		parameters[count++] = CORESIGHT_TIME_IS_KERNELS;
	put64(record, ete ? CORESIGHT_MAGIC_ETE : CORESIGHT_MAGIC_ETM4);
	put64(record, (uint64_t)unit->info.cpu);
	put64(record, count);
	for (size_t i = 0; i < count; i++)
		put64(record, parameters[i]);
}

/* Version 1, which every perf reads. AUX_OUTPUT_HW_ID records count whatever the version. */
static void put_coresight_info(struct bytes *record, uint32_t pmu_type, const struct unit *units,
			       size_t count)
{
	put64(record, 1);
	put64(record, FIELD_PREP(CORESIGHT_INFO_PMU_TYPE, pmu_type) |
			      FIELD_PREP(CORESIGHT_INFO_CPUS, count));
	put64(record, false); /* snapshot mode */
	for (size_t i = 0; i < count; i++)
		put_coresight_block(record, &units[i]);
}

/* Version 2, which has each CPU's model. */
static void put_spe_models(struct bytes *words, uint32_t pmu_type, const struct unit *units,
			   size_t count)
{
	const uint64_t header[SPE_INFO_V2_WORDS] = { SPE_INFO_LAST_VERSION, SPE_INFO_V2_WORDS,
						     pmu_type, count };

	for (size_t i = 0; i < ARRAY_SIZE(header); i++)
		put64(words, header[i]);
	for (size_t i = 0; i < count; i++) {
		const uint64_t parameters[] = { units[i].info.midr, pmu_type, 0 /* interval */ };

		put64(words, SPE_INFO_MAGIC);
		put64(words, (uint64_t)units[i].info.cpu);
		put64(words, ARRAY_SIZE(parameters));
		for (size_t n = 0; n < ARRAY_SIZE(parameters); n++)
			put64(words, parameters[n]);
	}
}

/* perf before 6.13 finds no samples after version 2, so that goes into a feature of our own. */
static void put_spe_info(struct perf_writer *writer, const struct unit *units, size_t count)
{
	bool alike = true;

	put64(&writer->record, writer->attr.type);
	put64(&writer->record, true); /* a ring a CPU */
	for (size_t i = 1; i < count; i++)
		alike &= units[i].info.midr == units[0].info.midr;
	if (!alike)
		put_spe_models(&writer->features[TRACEWALK_FEATURE_SPE_INFO], writer->attr.type,
			       units, count);
}

void perf_write_units(struct perf_writer *writer, const struct unit *units, size_t count)
{
	struct bytes *record = perf_begin_record(writer, PERF_RECORD_AUXTRACE_INFO, 0);
	bool spe = count && units[0].info.protocol == TW_PROTOCOL_SPE;

	put32(record, spe ? PERF_TRACE_SPE : PERF_TRACE_CORESIGHT);
	put32(record, writer->emulated ? PERF_INFO_EMULATED : 0);
	if (spe)
		put_spe_info(writer, units, count);
	else
		put_coresight_info(record, writer->attr.type, units, count);
	perf_end_record(writer, NULL);
}

void perf_write_clock(struct perf_writer *writer, const struct clock *clock)
{
	struct bytes *record = perf_begin_record(writer, PERF_RECORD_TIME_CONV, 0);

	put64(record, clock->shift);
	put64(record, clock->mult);
	put64(record, clock->zero);
	put64(record, clock->cycles);
	put64(record, clock->mask);
	bytes_put_le(record, true, 1); /* zero is valid */
	bytes_put_le(record, clock->mask != 0, 1);
	bytes_put_zeros(record, padding(record->count));
	perf_end_record(writer, NULL);
}

void perf_write_comm(struct perf_writer *writer, const struct perf_stamp *stamp, const char *name,
		     bool exec)
{
	struct bytes *record =
		perf_begin_record(writer, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	put_thread(record, stamp);
	put_text(record, name);
	perf_end_record(writer, stamp);
}

void perf_write_map(struct perf_writer *writer, const struct perf_stamp *stamp,
		    const struct perf_map *map)
{
	const char *build_id = map->build_id ? map->build_id : "";
	bool kernel = stamp->pid == PERF_KERNEL_PID;
	struct bytes *record =
		perf_begin_record(writer, PERF_RECORD_MMAP2,
				  (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
					  (*build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));

	put_thread(record, stamp);
	put64(record, map->address);
	put64(record, map->length);
	put64(record, map->offset);
	put32(record, (int64_t)build_id_size(build_id));
	put_build_id(record, build_id);
	put32(record, map->protection ? map->protection : PROT_READ | PROT_EXEC);
	put32(record, MAP_PRIVATE);
	put_text(record, map->path);
	perf_end_record(writer, stamp);
}

void perf_write_code(struct perf_writer *writer, const struct perf_stamp *stamp, uint64_t address,
		     const uint8_t *code, uint16_t size)
{
	struct bytes *record =
		perf_begin_record(writer, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_USER);

	put64(record, address);
	put16(record, 0); /* nothing was there before */
	put16(record, size);
	bytes_put(record, code, size);
	perf_end_record(writer, stamp);
}

static void write_task(struct perf_writer *writer, uint32_t type, const struct perf_stamp *stamp,
		       int32_t parent_pid, int32_t parent_tid)
{
	struct bytes *record = perf_begin_record(writer, type, 0);

	put32(record, stamp->pid);
	put32(record, parent_pid);
	put32(record, stamp->tid);
	put32(record, parent_tid);
	put64(record, stamp->time);
	perf_end_record(writer, stamp);
}

void perf_write_fork(struct perf_writer *writer, const struct perf_stamp *stamp, int32_t parent_pid,
		     int32_t parent_tid)
{
	write_task(writer, PERF_RECORD_FORK, stamp, parent_pid, parent_tid);
}

void perf_write_exit(struct perf_writer *writer, const struct perf_stamp *stamp, int32_t parent_pid,
		     int32_t parent_tid)
{
	write_task(writer, PERF_RECORD_EXIT, stamp, parent_pid, parent_tid);
}

void perf_write_itrace_start(struct perf_writer *writer, const struct perf_stamp *stamp)
{
	put_thread(perf_begin_record(writer, PERF_RECORD_ITRACE_START, 0), stamp);
	perf_end_record(writer, stamp);
}

void perf_write_aux(struct perf_writer *writer, const struct perf_stamp *stamp, uint64_t position,
		    uint64_t size, uint64_t flags)
{
	struct bytes *record = perf_begin_record(writer, PERF_RECORD_AUX, 0);

	put64(record, position);
	put64(record, size);
	put64(record, flags);
	perf_end_record(writer, stamp);
}

void perf_write_payload(struct perf_writer *writer, const struct perf_payload *payload)
{
	static const uint8_t zeros[PERF_ALIGNMENT];
	struct bytes *record = perf_begin_record(writer, PERF_RECORD_AUXTRACE, 0);
	uint64_t size = (uint64_t)payload->size + payload->wrapped_size;

	put64(&writer->features[PERF_FEATURE_AUXTRACE], writer->size);
	put64(&writer->features[PERF_FEATURE_AUXTRACE], PERF_AUXTRACE_SIZE);
	put64(record, size + padding(size));
	put64(record, payload->position);
	put64(record, ++writer->payload_count); /* the reference: any number */
	put32(record, payload->ring);
	put32(record, payload->tid);
	put32(record, payload->cpu);
	put32(record, 0);
	perf_end_record(writer, NULL);
	perf_write_records(writer, payload->bytes, payload->size);
	perf_write_records(writer, payload->wrapped, payload->wrapped_size);
	perf_write_records(writer, zeros, padding(size));
}

void perf_write_round(struct perf_writer *writer)
{
	perf_begin_record(writer, PERF_RECORD_FINISHED_ROUND, 0);
	perf_end_record(writer, NULL);
}

void perf_write_build_id(struct perf_writer *writer, const char *path, const char *build_id,
			 bool kernel)
{
	struct bytes *entry = &writer->record;

	if (!*build_id)
		return;
	perf_begin_record(writer, 0,
			  PERF_MISC_BUILD_ID_SIZE |
				  (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER));
	put32(entry, PERF_HOST_MACHINE);
	put_build_id(entry, build_id);
	put32(entry, (int64_t)build_id_size(build_id));
	put_text(entry, path);
	bytes_put_zeros(entry, padding(entry->count));
	close_record(writer, NULL);
	bytes_put(&writer->features[PERF_FEATURE_BUILD_ID], entry->items, entry->count);
	entry->count = 0;
}
