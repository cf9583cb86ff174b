/* Time is the number of instructions so far, in the trace and in the kernel's own records. */
#include "tests/machine/replay.h"

#include "disasm/scanner.h"
#include "image/symbols/kallsyms.h"
#include "record/encoder/frames.h"
#include "record/encoder/path.h"
#include "tests/machine/block_log.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>

#define MSR_CONTEXTIDR 0xd518d020
#define REGISTER_FIELD GENMASK(4, 0)

enum {
	WORD = 4,
	RUN_SIZE = 1 << 20,
};

struct logged_exception {
	uint64_t return_address;
	uint64_t vector;
	uint16_t type;
	bool stops_block; /* at its return address; the others come after a block */
};

struct cpu {
	int32_t number;
	struct unit unit;
	struct path_encoder path;
	uint64_t ring_position;
	struct bytes records;
	size_t records_done;
	ARRAY(struct logged_exception) exceptions;
	size_t exceptions_done;
	struct logged_block held; /* how it ended shows only in the next */
	int32_t next_tid;	  /* by the latest switch record; TID_UNKNOWN before the first */
	uint32_t written_tid;	  /* to CONTEXTIDR */
	uint64_t uncounted;	  /* where the blocks since the last waypoint began */
	bool is_traced;		  /* from its first switch on, when its thread is known */
	struct tw_context context;
};

struct replay {
	struct machine *machine;
	struct perf_writer *writer;
	struct scanner *scanner;
	uint64_t time;
	uint64_t record_writer; /* the function that ends each of the kernel's records */
	struct cpu cpus[MACHINE_CPUS];
};

/* QEMU's -d int gives each over several lines. One that it handles itself has no vector. */
static void read_exceptions(struct replay *replay)
{
	static const struct logged_exception kinds[] = {
		[1] = { .type = EXCEPTION_TRAP, .stops_block = true },
		[2] = { .type = EXCEPTION_CALL },
		[3] = { .type = EXCEPTION_INSTRUCTION_FAULT },
		[4] = { .type = EXCEPTION_DATA_FAULT, .stops_block = true },
		[5] = { .type = EXCEPTION_IRQ },
	};
	FILE *log = fopen("exceptions", "r");
	struct logged_exception exception;
	size_t kind = 0, cpu = 0;
	uint64_t return_address = 0;
	char line[256];

	REQUIRE(log, "no log of exceptions");
	while (fgets(line, sizeof(line), log) && strcmp(line, MARKER_LINE) != 0)
		;
	while (fgets(line, sizeof(line), log)) {
		const char *last_word = strrchr(line, ' '), *pc = strstr(line, "...to EL1 PC ");

		if (strstr(line, "Taking exception ")) {
			kind = strtoul(line + strlen("Taking exception "), NULL, 10);
			cpu = strtoul(last_word, NULL, 10) % MACHINE_CPUS;
		} else if (strstr(line, "...with ELR ")) {
			return_address = strtoull(last_word, NULL, 16);
		} else if (pc) {
			REQUIRE(kind < ARRAY_SIZE(kinds), "an exception of QEMU's kind %zu", kind);
			exception = kinds[kind];
			exception.return_address = return_address;
			exception.vector = strtoull(pc + strlen("...to EL1 PC "), NULL, 16);
			REQUIRE(ARRAY_PUSH(&replay->cpus[cpu].exceptions, exception),
				"out of memory");
		}
	}
	fclose(log);
}

/* Gives it the path that it was loaded from. */
static void find_module(const char *name, int length, struct machine_module *module)
{
	FILE *paths = fopen("initrd/modules", "r");
	char file[64];

	snprintf(file, sizeof(file), "/%.*s.ko", length, name);
	do
		REQUIRE(paths && fgets(module->path, sizeof(module->path), paths), "no %s", file);
	while (!strstr(module->path, file));
	module->path[strcspn(module->path, "\n")] = '\0';
	fclose(paths);
}

static void map_kernel(struct replay *replay)
{
	const struct perf_stamp *stamp = STAMP(PERF_KERNEL_PID, 0, 0);
	struct machine *machine = replay->machine;
	struct kallsyms kallsyms = { .file.path = "saved/kallsyms" };
	FILE *modules = fopen("saved/modules", "r");
	uint64_t start, end;
	char line[256];

	REQUIRE_OK(symbol_file_load(&kallsyms.file, false, NULL));
	REQUIRE_OK(kallsyms_parse(&kallsyms, NULL));
	REQUIRE(modules && kallsyms_value(&kallsyms, "_stext", &start) &&
			kallsyms_value(&kallsyms, "_etext", &end) &&
			kallsyms_value(&kallsyms, "perf_output_end", &replay->record_writer),
		"the guest saved too little");
	machine->text = start;
	perf_write_map(replay->writer, stamp,
		       &(struct perf_map){ "[kernel.kallsyms]_stext", start, end - start, start });
	for (machine->module_count = 0;
	     machine->module_count < MAX_MODULES && fgets(line, sizeof(line), modules);) {
		struct machine_module *module = &machine->modules[machine->module_count++];
		const int length = (int)strcspn(line, " ");

		find_module(line, length, module);
		module->start = strtoull(strstr(line, "0x"), NULL, 16);
		perf_write_map(replay->writer, stamp,
			       &(struct perf_map){ module->path, module->start,
						   strtoull(line + length, NULL, 10) });
	}
	fclose(modules);
	kallsyms_free(&kallsyms);
}

static void write_run(struct replay *replay, struct cpu *cpu)
{
	struct formatter frames = { 0 };
	const struct etm_config config = cpu->path.packets.config;
	const struct path_opts opts = cpu->path.opts;

	path_flush(&cpu->path);
	formatter_put(&frames, cpu->unit.info.trace_id, cpu->path.packets.out.items,
		      cpu->path.packets.out.count);
	formatter_flush(&frames);
	perf_write_aux(replay->writer, &(struct perf_stamp){ -1, -1, cpu->number, replay->time },
		       cpu->ring_position, frames.out.count, 0);
	perf_write_payload(replay->writer, &(struct perf_payload){ .ring = cpu->number,
								   .cpu = cpu->number,
								   .tid = -1,
								   .position = cpu->ring_position,
								   .bytes = frames.out.items,
								   .size = frames.out.count });
	cpu->ring_position += frames.out.count;
	ARRAY_FREE(&frames.out);
	ARRAY_FREE(&cpu->path.packets.out);
	path_init(&cpu->path, &config, &opts);
}

/* Each ends with the thread, the time and the CPU. */
static void pass_record_on(struct replay *replay, struct cpu *cpu)
{
	uint8_t *record = cpu->records.items + cpu->records_done;
	struct perf_event_header header;

	REQUIRE(cpu->records_done < cpu->records.count, "the guest saved too few records");
	memcpy(&header, record, sizeof(header));
	store_le(record + header.size - 2 * sizeof(uint64_t), replay->time, sizeof(uint64_t));
	perf_write_records(replay->writer, record, header.size);
	if (header.type == PERF_RECORD_SWITCH_CPU_WIDE && header.misc & PERF_RECORD_MISC_SWITCH_OUT)
		cpu->next_tid = (int32_t)load_le32(record + sizeof(header) + sizeof(uint32_t));
	cpu->records_done += header.size;
}

static void add(struct table *table, uint64_t key, uint64_t count)
{
	uint64_t *sum = table_put(table, key, 0);

	REQUIRE(sum, "out of memory");
	*sum += count;
}

/* What ran after a CPU's last waypoint is in no trace, so blocks are counted when one follows. */
static void count(struct replay *replay, struct cpu *cpu, uint64_t end, uint64_t next)
{
	for (uint64_t address = cpu->uncounted; address < end; address += WORD)
		add(&replay->machine->instructions, address, 1);
	if (end >> 63)
		add(&replay->machine->threads, cpu->context.context_id,
		    (end - cpu->uncounted) / WORD);
	cpu->uncounted = next;
}

/* True if the held block, which is followed by an address, ends in a waypoint. */
static bool trace_branch(struct replay *replay, struct cpu *cpu, uint64_t end, uint64_t next)
{
	struct stretch last;

	REQUIRE_OK(scanner_scan(
		replay->scanner,
		&(struct scan_request){ .code = (const uint8_t *)&cpu->held.last_opcode,
					.size = WORD,
					.limit = 1,
					.isa = TW_ISA_A64 },
		&last));
	REQUIRE(last.waypoint || next == end, "a jump from %" PRIx64 " to %" PRIx64, end - WORD,
		next);
	if (last.waypoint)
		path_branch(&cpu->path, &(struct path_branch){
						.next.value = end,
						.target.value = next,
						.taken = next != end || !(last.branch_flags &
									  TW_BRANCH_CONDITIONAL),
						.indirect = last.waypoint == TW_WAYPOINT_INDIRECT,
						.link = last.branch_flags & TW_BRANCH_CALL,
						.exception_return = last.branch_flags &
								    TW_BRANCH_EXCEPTION_RETURN });
	return last.waypoint;
}

/* A new context ID takes effect at the next waypoint, which is an ISB. */
static void trace_held_block(struct replay *replay, struct cpu *cpu, uint64_t next,
			     const struct logged_exception *exception)
{
	const uint64_t end = cpu->held.address + (uint64_t)cpu->held.instructions * WORD;
	const uint64_t goes_to = exception ? exception->return_address : next;
	const bool is_stopped = exception && exception->stops_block;

	if (!cpu->path.started)
		path_trace_on(&cpu->path, (struct code_address){ cpu->held.address },
			      &cpu->context);

	const bool has_waypoint = !is_stopped && trace_branch(replay, cpu, end, goes_to);

	if (has_waypoint || exception)
		count(replay, cpu, is_stopped ? goes_to : end, next);
	if (has_waypoint && (cpu->context.exception_level != goes_to >> 63 ||
			     cpu->context.context_id != cpu->written_tid)) {
		cpu->context.exception_level = goes_to >> 63;
		cpu->context.context_id = cpu->written_tid;
		path_set_context(&cpu->path, &cpu->context);
	}
	if (exception) {
		path_exception(&cpu->path, exception->type, (struct code_address){ goes_to });
		cpu->context.exception_level = 1;
		path_enter_handler(&cpu->path, (struct code_address){ next }, &cpu->context);
		replay->machine->system_calls += exception->type == EXCEPTION_CALL;
		replay->machine->interrupts += exception->type == EXCEPTION_IRQ;
	} else if (has_waypoint && cpu->path.packets.out.count >= RUN_SIZE)
		write_run(replay, cpu);
}

static void take_block(struct replay *replay, const struct logged_block *block)
{
	struct cpu *cpu = &replay->cpus[block->cpu];
	const struct logged_exception *exception = cpu->exceptions.items + cpu->exceptions_done;

	if (cpu->exceptions_done < cpu->exceptions.count && exception->vector == block->address)
		cpu->exceptions_done++;
	else
		exception = NULL;
	cpu->path.time = replay->time;
	if (cpu->is_traced)
		trace_held_block(replay, cpu, block->address, exception);
	if ((cpu->held.last_opcode & ~REGISTER_FIELD) == MSR_CONTEXTIDR &&
	    cpu->next_tid != TID_UNKNOWN) {
		cpu->written_tid = cpu->next_tid;
		if (!cpu->is_traced) {
			cpu->context.context_id = cpu->next_tid;
			cpu->uncounted = block->address;
		}
		cpu->is_traced = true;
	}
	replay->time += block->instructions;
	if (block->address == replay->record_writer)
		pass_record_on(replay, cpu);
	cpu->held = *block;
}

static void start_cpus(struct replay *replay, uint32_t trcconfigr)
{
	struct unit units[MACHINE_CPUS];
	char path[32];

	for (int32_t i = 0; i < MACHINE_CPUS; i++) {
		struct cpu *cpu = &replay->cpus[i];

		units[i] = usual_unit(TW_PROTOCOL_ETM4, i,
				      trcconfigr | TRCCONFIGR_CID | TRCCONFIGR_TS);
		units[i].system_time = true;
		snprintf(path, sizeof(path), "saved/cpu%d", i);
		*cpu = (struct cpu){ .number = i,
				     .unit = units[i],
				     .records = bytes_of_file(path),
				     .next_tid = TID_UNKNOWN,
				     .context = { .security = TW_NON_SECURE,
						  .exception_level = 1,
						  .aarch64 = true,
						  .has_context_id = true } };

		const struct etm_config config = etm_config_of(&units[i].info);

		path_init(&cpu->path, &config,
			  &(struct path_opts){ .sync_period = 4096, .timestamps = true });
	}
	perf_write_units(replay->writer, units, MACHINE_CPUS);
	perf_write_clock(replay->writer, &(struct clock){ .mult = 1 });
}

void replay_machine(const char *path, uint32_t trcconfigr, struct machine *machine)
{
	const struct perf_source event = {
		.attr = { .type = 8,
			  .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
			  .sample_id_all = 1 },
		.pmu = "cs_etm"
	};
	FILE *file = fopen(path, "wb"), *blocks = fopen("blocks", "rb");
	struct replay replay = { .machine = machine,
				 .scanner = scanner_new(TW_WALKER_CAPSTONE),
				 .time = 1 };
	struct logged_block block;

	REQUIRE(file && blocks, "cannot open %s, or the log of blocks", path);
	/* It is not marked as emulated: that promises runs in which no mapping changes. */
	replay.writer = perf_writer_new(
		file, &(struct perf_file_opts){ .name = path, .events = &event, .event_count = 1 });
	start_cpus(&replay, trcconfigr);
	read_exceptions(&replay);
	map_kernel(&replay);
	while (fread(&block, sizeof(block), 1, blocks))
		take_block(&replay, &block);
	FOR_ROWS(cpu, replay.cpus) {
		write_run(&replay, cpu);
		ARRAY_FREE(&cpu->records);
		ARRAY_FREE(&cpu->exceptions);
	}
	REQUIRE_OK(perf_writer_finish(replay.writer, NULL) || fclose(file) || fclose(blocks));
	scanner_free(replay.scanner);
}
