/* The CPUs of the machine that records, from sysfs. */
#ifndef RECORD_PERF_MACHINE_H
#define RECORD_PERF_MACHINE_H

#include "record/record.h"

struct online_cpu {
	int32_t number;
	const struct pmu *pmu; /* the one of the event's that traces it; or NULL */
};

struct machine {
	ARRAY(struct online_cpu) cpus;
	/* One for each CPU that is traced. For a software event, only cpu means anything. */
	ARRAY(struct unit) units;
};

/* Returns TW_OK, TW_EUNSUPPORTED if no CPU can be traced, or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status machine_read(struct machine *machine, const char *sysfs,
				       const struct event *event, struct tw_error *error);
void machine_free(struct machine *machine);

/* Whether one PMU traces every CPU. */
bool machine_is_uniform(const struct machine *machine);

/* Writes the number of CPUs and their NUMA nodes. False if memory ran out. */
bool machine_write_topology(const struct machine *machine, const char *sysfs,
			    struct perf_writer *writer);

#endif
