/*
 * A capture that its caller puts together from memory.
 *
 * Its clock ticks once for each run that begins. A run so sees what was mapped before it began,
 * and later mappings only where they replace nothing.
 */
#include "decoder/stream/protocols.h"

#include <stdio.h>

#define TRCTRACEIDR_ID GENMASK(6, 0)

enum tw_status tw_capture_new(struct tw_capture **capture)
{
	struct tw_capture *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return TW_ENOMEM;
	fresh->format = "memory";
	fresh->protocol_of = protocol_of;
	fresh->spaces = spaces_new();
	if (!fresh->spaces) {
		free(fresh);
		return TW_ENOMEM;
	}
	*capture = fresh;
	return TW_OK;
}

static struct feed *feed_of(const struct tw_capture *capture, int32_t cpu)
{
	const uint64_t *index = table_find(&capture->fed_cpus, (uint32_t)cpu, 0);

	return index && *index ? &capture->feeds.items[*index - 1] : NULL;
}

/* Each CPU has a store of its own, in which its runs follow one another. */
static enum tw_status add_feed(struct tw_capture *capture, const struct tw_cpu_opts *cpu)
{
	char name[sizeof("cpu-2147483648")];
	struct run run = {
		.info = { .framing = TW_FRAMING_NONE,
			  .cpu = cpu->cpu,
			  .tid = cpu->tid ? cpu->tid : TID_UNKNOWN },
		.store = (uint32_t)capture->stores.count,
		.unit = (uint32_t)capture->units.count,
	};
	struct unit unit = {
		.info = { .protocol = cpu->protocol,
			  .cpu = cpu->cpu,
			  .trace_id =
				  (uint8_t)FIELD_GET(TRCTRACEIDR_ID, cpu->registers.trctraceidr),
			  .m_profile = cpu->m_profile,
			  .registers = cpu->registers,
			  .midr = cpu->midr },
	};

	snprintf(name, sizeof(name), "cpu%d", cpu->cpu);
	run.info.buffer = capture_string(capture, name);
	if (!run.info.buffer || !ARRAY_RESERVE(&capture->feeds, 1))
		return TW_ENOMEM;
	TRY(capture_add_store(capture, &STORE_IN_MEMORY));
	TRY(capture_add_unit(capture, &unit));
	capture->feeds.items[capture->feeds.count++] = (struct feed){ .next_run = run };
	return TW_OK;
}

enum tw_status tw_capture_add_cpu(struct tw_capture *capture, const struct tw_cpu_opts *opts)
{
	struct tw_cpu_opts cpu;
	uint64_t *index;

	TRY(opts_copy(&cpu, sizeof(cpu), opts));
	if (!protocol_of(cpu.protocol) || cpu.cpu < -1 || cpu.tid < TID_UNKNOWN ||
	    cpu.registers.reserved || feed_of(capture, cpu.cpu))
		return TW_EINVAL;
	index = table_put(&capture->fed_cpus, (uint32_t)cpu.cpu, 0);
	if (!index)
		return TW_ENOMEM;
	TRY(add_feed(capture, &cpu));
	*index = capture->feeds.count;
	return TW_OK;
}

/* A reference to the one binary of an ELF file, however often it is mapped; or NULL. */
static const struct tw_binary *binary_of_file(struct tw_capture *capture, const char *path)
{
	const char *unique = capture_string(capture, path);
	uint64_t *index = unique ? table_put(&capture->fed_paths, (uintptr_t)unique, 0) : NULL;

	if (!index || !ARRAY_RESERVE(&capture->fed_files, 1))
		return NULL;
	if (!*index) {
		const struct tw_binary *binary = binary_from_elf(path);

		if (!binary)
			return NULL;
		capture->fed_files.items[capture->fed_files.count++] = binary;
		*index = capture->fed_files.count;
	}
	return binary_retain(capture->fed_files.items[*index - 1]);
}

enum tw_status tw_capture_add_mapping(struct tw_capture *capture,
				      const struct tw_mapping_opts *opts)
{
	struct tw_mapping_opts given;
	struct mapping mapping;
	enum tw_status status;

	TRY(opts_copy(&given, sizeof(given), opts));
	if (!given.path || !given.length || given.pid < 0 || given.reserved ||
	    given.length - 1 > UINT64_MAX - MAX(given.address, given.offset) ||
	    (given.code && given.length > PTRDIFF_MAX))
		return TW_EINVAL;
	mapping = (struct mapping){
		.start = given.address,
		.last = given.address + (given.length - 1),
		.origin = given.offset,
		.binary = given.code ? binary_from_memory(given.path, given.code, given.length,
							  given.offset)
				     : binary_of_file(capture, given.path),
		.anchor = given.code ? ANCHOR_ADDRESS : ANCHOR_FILE_OFFSET,
		.memory_spaces = MEMORY_ANY,
	};
	if (!mapping.binary)
		return TW_ENOMEM;
	status = spaces_map(capture->spaces, given.pid ? given.pid : PID_SHARED, capture->feed_time,
			    &mapping);
	binary_release(mapping.binary);
	return status;
}

enum tw_status tw_capture_add_thread(struct tw_capture *capture, int32_t pid, int32_t tid)
{
	if (pid < 0 || tid < 0)
		return TW_EINVAL;
	return spaces_add_thread(capture->spaces, pid, tid, capture->feed_time, NULL);
}

static enum tw_status begin_run(struct tw_capture *capture, struct feed *feed)
{
	struct run run = feed->next_run;

	run.info.offset = capture->stores.items[run.store].size;
	run.time_from = run.time_to = capture->feed_time++;
	TRY(capture_add_run(capture, &run));
	feed->open_run = (uint32_t)capture->runs.count;
	return TW_OK;
}

enum tw_status tw_capture_feed(struct tw_capture *capture, int32_t cpu, const uint8_t *bytes,
			       size_t size)
{
	struct feed *feed = feed_of(capture, cpu);
	struct store *store;

	if (!feed || (size && !bytes))
		return TW_EINVAL;
	if (!size)
		return TW_OK;
	store = &capture->stores.items[feed->next_run.store];
	/* Room comes first, so that a call that fails changes nothing and can be made again. */
	if (!ARRAY_RESERVE(&store->memory, size))
		return TW_ENOMEM;
	if (!feed->open_run)
		TRY(begin_run(capture, feed));
	TRY(store_append(store, bytes, size, NULL));
	capture->runs.items[feed->open_run - 1].info.size += size;
	return TW_OK;
}

enum tw_status tw_capture_end_run(struct tw_capture *capture, int32_t cpu)
{
	struct feed *feed = feed_of(capture, cpu);

	if (!feed)
		return TW_EINVAL;
	feed->open_run = 0;
	return TW_OK;
}

void tw_capture_drop_trace(struct tw_capture *capture)
{
	capture_drop_runs(capture);
	ARRAY_FOR(feed, &capture->feeds) {
		struct store *store = &capture->stores.items[feed->next_run.store];

		/* The memory stays, for the next batch. */
		store->size = store->memory.count = 0;
		feed->open_run = 0;
	}
}
