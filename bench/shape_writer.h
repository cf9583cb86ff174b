/* Writes a path as the perf.data of a busier machine. The trace is emulated. */
#ifndef BENCH_SHAPE_WRITER_H
#define BENCH_SHAPE_WRITER_H

#include "decoder/core/capture.h"

#include <tracewalk/elements.h>

/* Periods are in ranges, and 0 is never. Other counts that are 0 are taken as 1. */
struct shape {
	const char *name;
	uint32_t timestamp_period;
	uint32_t cycle_threshold;
	uint32_t interrupt_period;
	uint32_t sync_bytes; /* 0: the usual */
	uint32_t max_speculation;
	uint32_t switch_period; /* between the threads of a process, which context IDs name */
	uint32_t run_bytes;	/* 0: the usual */
	uint32_t cpus;
	/* The CPUs' trace is interleaved in each run; otherwise they take turns. */
	bool shares_sink;
	uint32_t jit_mappings; /* before each run */
	bool forks;	       /* each run is a new process's */
	bool execs;	       /* which maps the binaries anew */
	bool randomises;       /* at other addresses */
};

struct shape_writer;

/* The capture gives the trace unit and the mappings. These exit if they fail. */
struct shape_writer *shape_writer_new(const char *path, const struct shape *shape,
				      const struct tw_capture *capture);
void shape_writer_add(struct shape_writer *writer, const struct tw_element *element);
void shape_writer_finish(struct shape_writer *writer);

#endif
