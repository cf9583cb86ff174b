/* Makes perf.data files with the project's writer, and puts what is read from them into words. */
#ifndef TESTS_SUPPORT_PERF_FILE_H
#define TESTS_SUPPORT_PERF_FILE_H

#include "formats/write/perf/writer.h"

#define STAMP(thread, on_cpu, at) \
	(&(struct perf_stamp){ .pid = (thread), .tid = (thread), .cpu = (on_cpu), .time = (at) })

#define FULL_TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct perf_file {
	const char *path;
	FILE *stream;
	struct perf_writer *writer;
};

/* Starts a recording in the scratch folder. trailer is its event's sample_type. */
struct perf_file perf_file_start(const char *name, uint64_t trailer);
void perf_file_finish(struct perf_file *file);
/* Finishes it and opens it. */
struct tw_capture *perf_file_open(struct perf_file *file, const struct tw_open_opts *opts);

/* Any record. With a stamp it is padded and given a trailer. */
void perf_write_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const void *body,
		       size_t size, const struct perf_stamp *stamp);

/* hw_id is made of the HW_ID_ fields. */
void perf_write_hw_id(struct perf_writer *writer, const struct perf_stamp *stamp, uint64_t hw_id);

/* An ETMv4 or ETE unit with usual registers and the usual trace ID. */
struct unit usual_unit(enum tw_protocol protocol, int32_t cpu, uint32_t trcconfigr);

struct words {
	char text[2048];
};

/* Appends to the text, after ", " if there is some. */
PRINTF_LIKE(2) void words_add(struct words *words, const char *format, ...);

/* As "cpu0 raw 8+16, tid7 frames <32+16>": first byte and size; < and > mark cut ends. */
struct words words_for_runs(const struct tw_capture *capture);
/* As "buffer_full 2, missing_trace 1": reason and count. */
struct words words_for_losses(const struct tw_losses *losses);

#endif
