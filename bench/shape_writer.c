#include "bench/shape_writer.h"

#include "bench/sample.h"
#include "formats/write/perf/writer.h"
#include "record/encoder/frames.h"
#include "record/encoder/path.h"

#include <err.h>

enum {
	FIRST_PID = 1000,
	THREADS = 16,
	FIRST_TRACE_ID = 1,
	MAX_CPUS = 100,
	SYNC_BYTES = 4096,
	RUN_BYTES = 1 << 20,
	TURN_BYTES = 30, /* of one CPU in a shared sink */
	JIT_SIZE = 4096,
};

#define JIT_START  UINT64_C(0x7000000000)
#define LOAD_SHIFT UINT64_C(0x10000)

struct shape_writer {
	struct shape shape;
	const struct tw_capture *capture;
	FILE *file;
	struct perf_writer *perf;
	struct etm_config config;
	struct perf_stamp stamp;
	uint64_t positions[MAX_CPUS]; /* in each ring */
	uint64_t runs;
	uint64_t ranges;
	uint64_t shift; /* of the current process's code */
	struct path_encoder path;
	bool is_tracing;
	struct tw_range last; /* whose branch waits for its target, if it has instructions */
	struct bytes sources[MAX_CPUS]; /* of this run */
	uint32_t source_count;
};

static void write_units(struct shape_writer *writer)
{
	const struct shape *shape = &writer->shape;
	struct unit units[MAX_CPUS];

	for (uint32_t cpu = 0; cpu < shape->cpus; cpu++) {
		struct tw_unit *unit = &units[cpu].info;

		units[cpu] = (struct unit){ .info = *tw_capture_unit(writer->capture, 0) };
		unit->cpu = (int32_t)cpu;
		unit->registers.trctraceidr = unit->trace_id = (uint8_t)(FIRST_TRACE_ID + cpu);
		unit->registers.trcidr8 = shape->max_speculation;
		unit->registers.trcconfigr =
			(uint32_t)(TRCCONFIGR_RES1 | TRCCONFIGR_CID |
				   (shape->timestamp_period ? TRCCONFIGR_TS : 0) |
				   (shape->cycle_threshold ? TRCCONFIGR_CCI : 0));
	}
	perf_write_units(writer->perf, units, shape->cpus);
	writer->config = etm_config_of(&units[0].info);
}

static void write_mappings(struct shape_writer *writer)
{
	const struct mapping *mapping;
	int32_t pid;

	perf_write_comm(writer->perf, &writer->stamp, "shape", true);
	for (size_t i = 0; (mapping = spaces_mapping_at(writer->capture->spaces, i, &pid)); i++)
		if (mapping->binary && mapping->anchor == ANCHOR_FILE_OFFSET)
			perf_write_map(
				writer->perf, &writer->stamp,
				&(struct perf_map){ .path = tw_binary_path(mapping->binary),
						    .address = mapping->start + writer->shift,
						    .length = mapping->last - mapping->start + 1,
						    .offset = mapping->origin });
}

static void fork_thread(struct shape_writer *writer, int32_t pid, int32_t tid)
{
	struct perf_stamp child = { pid, tid, writer->stamp.cpu, ++writer->stamp.time };

	perf_write_fork(writer->perf, &child, FIRST_PID, FIRST_PID);
}

static void begin_source(struct shape_writer *writer)
{
	const struct shape *shape = &writer->shape;

	path_init(&writer->path, &writer->config,
		  &(struct path_opts){ .sync_period = shape->sync_bytes,
				       .cycle_threshold = shape->cycle_threshold,
				       .timestamps = shape->timestamp_period });
	writer->is_tracing = false;
}

static void begin_run(struct shape_writer *writer)
{
	const struct shape *shape = &writer->shape;
	struct perf_stamp *stamp = &writer->stamp;

	stamp->cpu = shape->shares_sink ? 0 : (int32_t)(writer->runs % shape->cpus);
	if (shape->forks) {
		stamp->pid = stamp->tid = FIRST_PID + THREADS + (int32_t)writer->runs;
		fork_thread(writer, stamp->pid, stamp->pid);
	}
	stamp->time++;
	writer->shift = shape->randomises ? LOAD_SHIFT * (writer->runs + 1) : 0;
	if (shape->execs)
		write_mappings(writer);
	for (uint64_t i = 0; i < shape->jit_mappings; i++)
		perf_write_map(
			writer->perf, stamp,
			&(struct perf_map){
				.path = "//anon",
				.address = JIT_START +
					   JIT_SIZE * (writer->runs * shape->jit_mappings + i),
				.length = JIT_SIZE });
	stamp->time++;
	perf_write_itrace_start(writer->perf, stamp);
	begin_source(writer);
}

struct shape_writer *shape_writer_new(const char *path, const struct shape *shape,
				      const struct tw_capture *capture)
{
	const struct perf_source event = {
		.attr = { .type = 8,
			  .sample_period = 1,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_CPU,
			  .sample_id_all = 1 },
		.pmu = "cs_etm",
	};
	struct shape_writer *writer = malloc(sizeof(*writer));

	must_have(writer);
	*writer = (struct shape_writer){ *shape, capture, fopen(path, "wb"),
					 .stamp = { FIRST_PID, FIRST_PID, .time = 1 } };
	if (!writer->file)
		err(EXIT_FAILURE, "%s", path);
	writer->shape.cpus = MIN(MAX(shape->cpus, 1), MAX_CPUS);
	writer->shape.sync_bytes = shape->sync_bytes ? shape->sync_bytes : SYNC_BYTES;
	writer->shape.run_bytes = shape->run_bytes ? shape->run_bytes : RUN_BYTES;
	writer->perf = perf_writer_new(writer->file, &(struct perf_file_opts){ .name = path,
									       .events = &event,
									       .event_count = 1,
									       .emulated = true });
	must_have(writer->perf);
	write_units(writer);
	write_mappings(writer);
	for (int32_t thread = 1; shape->switch_period && thread < THREADS; thread++)
		fork_thread(writer, FIRST_PID, FIRST_PID + thread);
	begin_run(writer);
	return writer;
}

/* The run's sources take turns in its frames. */
static struct bytes format_sources(struct shape_writer *writer)
{
	const size_t turn = writer->shape.shares_sink ? TURN_BYTES : SIZE_MAX;
	struct formatter formatter = { 0 };

	for (size_t at = 0, left = 1; left; at += turn) {
		left = 0;
		for (uint32_t i = 0; i < writer->source_count; i++) {
			const struct bytes *source = &writer->sources[i];
			const size_t rest = source->count - MIN(at, source->count);

			if (rest)
				formatter_put(
					&formatter,
					(uint8_t)(FIRST_TRACE_ID + writer->stamp.cpu + (int32_t)i),
					source->items + at, MIN(rest, turn));
			left += rest - MIN(rest, turn);
		}
	}
	formatter_flush(&formatter);
	while (writer->source_count)
		free(writer->sources[--writer->source_count].items);
	return formatter.out;
}

static void write_run(struct shape_writer *writer)
{
	struct bytes frames = format_sources(writer);
	const int32_t cpu = writer->stamp.cpu;

	must_have(!frames.failed);
	writer->stamp.time++;
	perf_write_aux(writer->perf, &writer->stamp, writer->positions[cpu], frames.count, 0);
	perf_write_payload(writer->perf, &(struct perf_payload){ .ring = (uint32_t)cpu,
								 .cpu = cpu,
								 .tid = -1,
								 .position = writer->positions[cpu],
								 .bytes = frames.items,
								 .size = frames.count });
	perf_write_round(writer->perf);
	writer->positions[cpu] += frames.count;
	writer->runs++;
	ARRAY_FREE(&frames);
}

static void end_source(struct shape_writer *writer)
{
	path_flush(&writer->path);
	must_have(!writer->path.packets.out.failed);
	writer->sources[writer->source_count++] = writer->path.packets.out;
}

static struct code_address shifted(const struct shape_writer *writer, uint64_t address)
{
	return (struct code_address){ .value = address + writer->shift };
}

/* Execution has gone on at an address. */
static void end_range(struct shape_writer *writer, uint64_t next)
{
	const struct tw_range *range = &writer->last;

	if (range->waypoint != TW_WAYPOINT_NONE)
		path_branch(&writer->path,
			    &(struct path_branch){
				    .next = shifted(writer, range->end),
				    .target = shifted(writer, next),
				    .taken = range->taken || range->waypoint > TW_WAYPOINT_INDIRECT,
				    .indirect = range->waypoint == TW_WAYPOINT_INDIRECT });
	writer->last = (struct tw_range){ 0 };
}

static void take_exception(struct shape_writer *writer, uint16_t type, uint64_t address)
{
	end_range(writer, address);
	if (writer->is_tracing)
		path_exception(&writer->path, type, shifted(writer, address));
	writer->is_tracing = false;
}

static bool is_due(const struct shape_writer *writer, uint32_t period)
{
	return period && writer->ranges % period == 0;
}

static void cut_if_full(struct shape_writer *writer)
{
	const uint32_t sources = writer->shape.shares_sink ? writer->shape.cpus : 1;

	if (writer->path.packets.out.count < writer->shape.run_bytes / sources)
		return;
	end_source(writer);
	if (writer->source_count < sources) {
		begin_source(writer);
		return;
	}
	write_run(writer);
	begin_run(writer);
}

static void take_range(struct shape_writer *writer, const struct tw_range *range)
{
	const struct shape *shape = &writer->shape;

	end_range(writer, range->start);
	writer->path.time = ++writer->ranges;
	writer->path.cycles += range->instructions;
	if (is_due(writer, shape->interrupt_period) || is_due(writer, shape->switch_period))
		take_exception(writer, EXCEPTION_IRQ, range->start);
	if (is_due(writer, shape->timestamp_period) && writer->is_tracing)
		path_timestamp(&writer->path);
	cut_if_full(writer);
	writer->last = *range;
	if (writer->is_tracing)
		return;

	const uint64_t thread =
		shape->switch_period ? writer->ranges / shape->switch_period % THREADS : 0;

	path_trace_on(
		&writer->path, shifted(writer, range->start),
		&(struct tw_context){ .context_id = (uint32_t)writer->stamp.pid + (uint32_t)thread,
				      .security = TW_NON_SECURE,
				      .aarch64 = true,
				      .has_context_id = true });
	writer->is_tracing = true;
}

void shape_writer_add(struct shape_writer *writer, const struct tw_element *element)
{
	if (element->kind == TW_ELEMENT_RANGE)
		take_range(writer, &element->range);
	else if (element->kind == TW_ELEMENT_TARGET)
		end_range(writer, element->target.address);
	else if (element->kind == TW_ELEMENT_EXCEPTION)
		take_exception(writer, element->exception.type, element->exception.return_address);
}

void shape_writer_finish(struct shape_writer *writer)
{
	struct tw_error error;

	end_range(writer, writer->last.end);
	end_source(writer);
	write_run(writer);
	if (perf_writer_finish(writer->perf, &error) != TW_OK)
		errx(EXIT_FAILURE, "%s", error.message);
	must_have(!fclose(writer->file));
	free(writer);
}
