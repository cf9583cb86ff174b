#include "record/perf/machine.h"

#include "decoder/etm4/config.h"
#include "record/sysfs.h"

#include <inttypes.h>

enum {
	/* Kernels that hand out other trace IDs say so in AUX_OUTPUT_HW_ID records. */
	FIRST_TRACE_ID = 0x10,
	CPUS_WITH_TRACE_IDS = 48,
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

static const struct pmu *pmu_of_cpu(const char *sysfs, const struct event *event, uint32_t cpu)
{
	struct sysfs_text cpus;

	for (const struct pmu *pmu = event->pmu; pmu < event->pmu + event->pmu_count; pmu++)
		if (!sysfs_read(&cpus, "%s/" PMU_FOLDER "/%s/cpumask", sysfs, pmu->name) ||
		    list_holds(cpus.text, cpu))
			return pmu;
	return NULL;
}

static bool add_cpu(struct machine *machine, const char *sysfs, const struct event *event,
		    uint32_t number)
{
	struct online_cpu cpu = { (int32_t)number, pmu_of_cpu(sysfs, event, number) };
	struct unit unit = { .info.cpu = cpu.number };

	sysfs_number(&unit.info.midr,
		     "%s/devices/system/cpu/cpu%" PRIu32 "/regs/identification/midr_el1", sysfs,
		     number);
	unit.info.protocol = event->pmu->kind == PMU_SPE ? TW_PROTOCOL_SPE : TW_PROTOCOL_OTHER;
	if (event->pmu->kind == PMU_CORESIGHT && !read_coresight_unit(&unit, sysfs, event))
		cpu.pmu = NULL;
	return ARRAY_PUSH(&machine->cpus, cpu) && (!cpu.pmu || ARRAY_PUSH(&machine->units, unit));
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
	for (const char *list = online.text; next_number_range(&list, &range);)
		for (uint32_t cpu = range.first; cpu <= range.last; cpu++)
			if (!add_cpu(machine, sysfs, event, cpu))
				return no_memory(error);
	if (!machine->units.count)
		return FAIL(error, TW_EUNSUPPORTED, "%s/" PMU_FOLDER "/%s: no online CPU has it%s",
			    sysfs, event->pmu->name,
			    event->pmu->kind == PMU_CORESIGHT
				    ? " with an ETMv4 or ETE; try modprobe coresight_etm4x"
				    : "");
	return TW_OK;
}

void machine_free(struct machine *machine)
{
	ARRAY_FREE(&machine->cpus);
	ARRAY_FREE(&machine->units);
}

bool machine_is_uniform(const struct machine *machine)
{
	ARRAY_FOR(cpu, &machine->cpus)
		if (cpu->pmu != machine->cpus.items->pmu)
			return false;
	return true;
}

/* One more than the highest number in a list. */
static uint32_t end_of_list(const char *list)
{
	struct number_range range;
	uint32_t end = 0;

	while (next_number_range(&list, &range))
		end = MAX(end, range.last + 1);
	return end;
}

bool machine_write_topology(const struct machine *machine, const char *sysfs,
			    struct perf_writer *writer)
{
	uint32_t available = (uint32_t)ARRAY_LAST(&machine->cpus)->number + 1;
	struct sysfs_folder nodes;
	struct sysfs_text cpus;
	bool has_node = false;
	bool listed = sysfs_list(&nodes, "%s/devices/system/node", sysfs);

	for (size_t i = 0; i < nodes.count; i++) {
		const char *name = nodes.entries[i]->d_name;
		uint32_t node;

		if (sscanf(name, "node%" SCNu32, &node) != 1 ||
		    !sysfs_read(&cpus, "%s/devices/system/node/%s/cpulist", sysfs, name))
			continue;
		available = MAX(available, end_of_list(cpus.text));
		perf_write_node(writer, node, cpus.text);
		has_node = true;
	}
	sysfs_folder_free(&nodes);
	/* A kernel without NUMA lists none. */
	if (!has_node && sysfs_read(&cpus, "%s/devices/system/cpu/online", sysfs))
		perf_write_node(writer, 0, cpus.text);
	perf_write_cpu_count(writer, available, (uint32_t)machine->cpus.count);
	return listed;
}
