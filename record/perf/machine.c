#include "record/perf/machine.h"

#include "decoder/etm/config.h"
#include "record/sysfs.h"

#include <inttypes.h>

enum {
	/* Kernels that hand out other trace IDs say so in AUX_OUTPUT_HW_ID records. */
	FIRST_TRACE_ID = 0x10,
	CPUS_WITH_TRACE_IDS = 48,
	MAX_LINE = 1024,
};

static bool read_coresight_unit(struct unit *unit, const char *sysfs, const struct event *event)
{
	struct tw_registers *registers = &unit->info.registers;
	const struct {
		const char *file;
		uint32_t *value;
		bool needed;
	} files[] = {
		{ "trcidr/trcidr0", &registers->trcidr0, true },
		{ "trcidr/trcidr1", &registers->trcidr1, true },
		{ "trcidr/trcidr2", &registers->trcidr2, true },
		{ "trcidr/trcidr8", &registers->trcidr8, false },
		{ "mgmt/trcdevarch", &registers->trcdevarch, false },
	};
	int32_t cpu = unit->info.cpu;
	uint64_t source = 0;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		uint64_t value = 0;

		if (!sysfs_number(&value, "%s/" PMU_FOLDER "/cs_etm/cpu%" PRId32 "/%s", sysfs, cpu,
				  files[i].file) &&
		    files[i].needed)
			return false;
		*files[i].value = (uint32_t)value;
	}
	sysfs_number(&source, "%s/" PMU_FOLDER "/cs_etm/cpu%" PRId32 "/ts_source", sysfs, cpu);
	unit->system_time = source == CORESIGHT_TIME_IS_KERNELS;
	unit->info.protocol = TW_PROTOCOL_ETM4;
	unit->info.protocol = etm_protocol_of(&unit->info);
	unit->info.trace_id = (uint8_t)(FIRST_TRACE_ID + 2 * (cpu % CPUS_WITH_TRACE_IDS));
	registers->trctraceidr = unit->info.trace_id;
	registers->trcconfigr = event_trcconfigr(event);
	/* The kernel leaves the return stack off in a trace unit that has none. */
	if (!(registers->trcidr0 & TRCIDR0_RETSTACK))
		registers->trcconfigr &= ~(uint32_t)TRCCONFIGR_RS;
	return true;
}

static bool list_holds(const char *list, uint32_t number)
{
	struct number_range range;

	while (next_number_range(&list, &range))
		if (number >= range.first && number <= range.last)
			return true;
	return false;
}

static bool read_unit(struct unit *unit, const char *sysfs, const struct event *event)
{
	struct sysfs_text cpus;

	sysfs_number(&unit->info.midr,
		     "%s/devices/system/cpu/cpu%" PRId32 "/regs/identification/midr_el1", sysfs,
		     unit->info.cpu);
	if (event->pmu->kind == PMU_CORESIGHT)
		return read_coresight_unit(unit, sysfs, event);
	unit->info.protocol = event->pmu->kind == PMU_SPE ? TW_PROTOCOL_SPE : TW_PROTOCOL_OTHER;
	return !sysfs_read(&cpus, "%s/" PMU_FOLDER "/%s/cpumask", sysfs, event->pmu->name) ||
	       list_holds(cpus.text, (uint32_t)unit->info.cpu);
}

enum tw_status machine_read(struct machine *machine, const char *sysfs, const struct event *event,
			    struct tw_error *error)
{
	struct sysfs_text online;
	struct number_range range;

	if (!sysfs_read(&online, "%s/devices/system/cpu/online", sysfs))
		return FAIL(error, TW_EUNSUPPORTED,
			    "%s/devices/system/cpu/online: cannot read it; is sysfs mounted there?",
			    sysfs);
	for (const char *list = online.text; next_number_range(&list, &range);) {
		for (uint32_t cpu = range.first; cpu <= range.last; cpu++) {
			struct unit unit = { .info.cpu = (int32_t)cpu };

			if (read_unit(&unit, sysfs, event) && !ARRAY_PUSH(&machine->units, unit))
				return no_memory(error);
		}
	}
	if (!machine->units.count)
		return FAIL(error, TW_EUNSUPPORTED, "%s/" PMU_FOLDER "/%s: no online CPU has it%s",
			    sysfs, event->pmu->name,
			    event->pmu->kind == PMU_CORESIGHT
				    ? " with an ETMv4 or ETE; try modprobe coresight_etm4x"
				    : "");
	return TW_OK;
}

static FILE *open_in(const char *folder, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return fopen(path, "re");
}

static void write_kernel_map(struct perf_writer *writer, const struct perf_map *map)
{
	perf_write_map(writer, &(struct perf_stamp){ .pid = PERF_KERNEL_PID }, map);
}

static void write_module_maps(struct perf_writer *writer, const char *procfs)
{
	FILE *modules = open_in(procfs, "modules");
	char line[MAX_LINE], name[MAX_LINE], path[MAX_LINE + 2];
	struct perf_map map = { .path = path };

	if (!modules)
		return;
	while (fgets(line, sizeof(line), modules)) {
		if (sscanf(line, "%1023s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &map.length,
			   &map.address) == 3 &&
		    map.address) {
			snprintf(path, sizeof(path), "[%s]", name);
			write_kernel_map(writer, &map);
		}
	}
	fclose(modules);
}

bool write_kernel_maps(struct perf_writer *writer, const char *procfs)
{
	FILE *symbols = open_in(procfs, "kallsyms");
	char line[MAX_LINE];
	uint64_t start = 0, end = 0;

	if (!symbols)
		return false;
	while (!end && fgets(line, sizeof(line), symbols)) {
		const char *name = strrchr(line, ' ');

		if (name && !strcmp(name, " _stext\n"))
			start = strtoull(line, NULL, 16);
		else if (name && !strcmp(name, " _etext\n"))
			end = strtoull(line, NULL, 16);
	}
	fclose(symbols);
	if (!start || end <= start)
		return false;
	write_kernel_map(writer, &(struct perf_map){ .path = "[kernel.kallsyms]_stext",
						     .address = start,
						     .length = end - start,
						     .offset = start });
	write_module_maps(writer, procfs);
	return true;
}
