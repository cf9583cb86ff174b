/*
 * Writes file-mode perf.data as it comes, for Linux perf and for tracewalk to read. The first
 * failure is kept, and later writes do nothing, so only perf_writer_finish() needs a check. A file
 * that was never finished can still be read.
 */
#ifndef FORMATS_WRITE_PERF_WRITER_H
#define FORMATS_WRITE_PERF_WRITER_H

#include "decoder/core/capture.h"
#include "formats/perf_layout.h"

#include <stdio.h>

struct perf_writer;

/* An event. Made-up records belong to the first, and have the trailer that its attr asks for. */
struct perf_source {
	struct perf_event_attr attr; /* its size is filled in */
	const uint64_t *ids;
	size_t id_count;
	const char *pmu;   /* the name of attr.type, such as "cs_etm"; NULL for the dummy event */
	const char *terms; /* the rest of its spec, such as "/timestamp/u"; or NULL */
};

struct perf_file_opts {
	const char *name; /* for messages; it must outlive the writer */
	const struct perf_source *events;
	size_t event_count; /* at least 1 */
	bool emulated;
	const char *arch;	    /* NULL: "aarch64" */
	uint64_t midr;		    /* 0: unknown */
	const char *const *command; /* the recorder's arguments, ended by NULL; or NULL */
};

/* Whom and when a record is about. */
struct perf_stamp {
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint64_t time; /* 0: before the recording */
};

struct perf_map {
	const char *path;
	uint64_t address;
	uint64_t length;
	uint64_t offset;
	uint32_t protection;  /* 0: readable and executable */
	const char *build_id; /* hex, to be carried in the record; or NULL */
};

/* A stretch of an AUX ring's bytes. */
struct perf_payload {
	uint32_t ring;
	int32_t cpu;	   /* -1: a per-thread ring */
	int32_t tid;	   /* of a per-thread ring; otherwise -1 */
	uint64_t position; /* of the first byte, in the ring's running count */
	const uint8_t *bytes;
	size_t size;
	const uint8_t *wrapped; /* bytes that follow, from the start of the ring; or NULL */
	size_t wrapped_size;
};

/* The file must be empty and seekable, and stays the caller's. NULL if memory ran out. */
struct perf_writer *perf_writer_new(FILE *file, const struct perf_file_opts *opts);

/* Whether a write has failed, so that a recording can stop early. */
bool perf_writer_failed(const struct perf_writer *writer);

/*
 * Says that what has been written makes sense without what follows, and flushes it if it is trace.
 */
void perf_writer_checkpoint(struct perf_writer *writer);

/*
 * Writes the features and the header, flushes, and frees the writer, also when it fails. If the
 * disk has filled, it ends the file at a checkpoint if it can, with a loss. It then sets the error
 * and returns TW_END.
 */
MUST_CHECK enum tw_status perf_writer_finish(struct perf_writer *writer, struct tw_error *error);

/* Records from the kernel's ring, as they are. One may be split between consecutive calls. */
void perf_write_records(struct perf_writer *writer, const void *records, size_t size);

/*
 * AUXTRACE_INFO for the first event, which comes before any payload. The units are all SPE or all
 * ETMv4 and ETE. It takes their protocol, cpu, trace_id, registers, midr and system_time.
 */
void perf_write_units(struct perf_writer *writer, const struct unit *units, size_t count);
void perf_write_clock(struct perf_writer *writer, const struct clock *clock);

void perf_write_comm(struct perf_writer *writer, const struct perf_stamp *stamp, const char *name,
		     bool exec);
/* MMAP2. A pid of PERF_KERNEL_PID makes it the kernel's. */
void perf_write_map(struct perf_writer *writer, const struct perf_stamp *stamp,
		    const struct perf_map *map);
/* The code of the user mapping that was just written, for one that has no file: a TEXT_POKE. */
void perf_write_code(struct perf_writer *writer, const struct perf_stamp *stamp, uint64_t address,
		     const uint8_t *code, uint16_t size);
/* The stamp names the child. */
void perf_write_fork(struct perf_writer *writer, const struct perf_stamp *stamp, int32_t parent_pid,
		     int32_t parent_tid);
void perf_write_exit(struct perf_writer *writer, const struct perf_stamp *stamp, int32_t parent_pid,
		     int32_t parent_tid);
void perf_write_itrace_start(struct perf_writer *writer, const struct perf_stamp *stamp);
/* A run, which must lie inside one payload. flags are PERF_AUX_FLAG_ values. */
void perf_write_aux(struct perf_writer *writer, const struct perf_stamp *stamp, uint64_t position,
		    uint64_t size, uint64_t flags);
void perf_write_payload(struct perf_writer *writer, const struct perf_payload *payload);
/* Says that every ring has been drained once more. */
void perf_write_round(struct perf_writer *writer);

/* Lists a binary's build ID, in hex, among the features. An empty one is ignored. */
void perf_write_build_id(struct perf_writer *writer, const char *path, const char *build_id,
			 bool kernel);
/* Once. available is one more than the highest number that a CPU can have. */
void perf_write_cpu_count(struct perf_writer *writer, uint32_t available, uint32_t online);
/* A NUMA node, with a list of CPUs such as "0-3,8". perf c2c needs one at least, and the count. */
void perf_write_node(struct perf_writer *writer, uint32_t node, const char *cpus);
/* Says why a part of the run has no trace, as "CAUSE; CURE". A reader reports it as a loss. */
void perf_write_loss(struct perf_writer *writer, const char *cause);
/* Once: the code behind the [vdso] of 64-bit processes. */
void perf_write_vdso(struct perf_writer *writer, const uint8_t *image, size_t size);

#endif
