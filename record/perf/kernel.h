/* What a capture must say of the running kernel's code, from procfs and sysfs. */
#ifndef RECORD_PERF_KERNEL_H
#define RECORD_PERF_KERNEL_H

#include "record/record.h"

/* Writes where the kernel and its modules lie, and their build IDs. False if procfs hides where. */
bool write_kernel_maps(struct perf_writer *writer, const struct record_opts *opts);

/* Writes this process's vDSO, which every 64-bit process has. False if memory ran out. */
bool write_vdso(struct perf_writer *writer, const char *procfs);

#endif
