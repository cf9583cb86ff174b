/* What a capture must say of the machine that made it, from sysfs and procfs. */
#ifndef RECORD_PERF_MACHINE_H
#define RECORD_PERF_MACHINE_H

#include "record/record.h"

struct machine {
	/* One for each online CPU that has the PMU. For a software event, only cpu means anything.
	 */
	ARRAY(struct unit) units;
};

/* Returns TW_OK, TW_EUNSUPPORTED if no CPU has the PMU, or TW_ENOMEM. Free units either way. */
MUST_CHECK enum tw_status machine_read(struct machine *machine, const char *sysfs,
				       const struct event *event, struct tw_error *error);

/* Writes where the kernel and its modules lie. False if procfs hides that. */
bool write_kernel_maps(struct perf_writer *writer, const char *procfs);

#endif
