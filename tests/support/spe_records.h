/* SPE for tests: random records, and captures to hold them. */
#ifndef TESTS_SUPPORT_SPE_RECORDS_H
#define TESTS_SUPPORT_SPE_RECORDS_H

#include "record/encoder/spe.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"

#define NEOVERSE_N1 0x410fd0c0

/* It has a PC, an operation and events, and any of the other fields. */
struct tw_spe_record random_spe_record(struct random *random);

/* A capture in memory, with one run of CPU 0. */
struct tw_capture *spe_capture(const void *bytes, size_t size);

/* Starts a recording of SPE on CPUs 0 and 1, whose timestamps are nanoseconds. */
struct perf_file spe_file_start(const char *name, uint64_t midr0, uint64_t midr1);

/* Writes a run of the stamp's CPU, moves the ring's position on, and empties the bytes. */
void spe_file_add_run(struct perf_file *file, const struct perf_stamp *stamp, uint64_t *position,
		      struct bytes *run, uint64_t flags);

#endif
