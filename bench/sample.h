/* One timed pass over a capture. The benchmark's programs end at their first failure. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "bench/usage.h"
#include "decoder/core/capture.h"

/* What a pass found. Where two decoders do one job, run.sh requires them to find the same. */
struct found {
	uint64_t items; /* atoms, ranges, writes or SPE records */
	uint64_t instructions;
	uint64_t checksum; /* of the ranges' addresses, or of the bytes */
};

struct bench_sample {
	struct usage from;
	struct usage to;
	struct found found;
	uint64_t bytes; /* that were decoded; 0: those of the capture */
	char more[256]; /* further members of the JSON object, each after a comma */
};

static inline void found_range(struct found *found, uint64_t start, uint64_t end,
			       uint32_t instructions)
{
	found->items++;
	found->instructions += instructions;
	found->checksum += start + end;
}

static inline void found_write(struct found *found, uint8_t master, uint16_t channel,
			       uint64_t value)
{
	found->items++;
	found->checksum += value + master + channel;
}

void sample_start(struct bench_sample *sample);
void sample_stop(struct bench_sample *sample);
void sample_print(const struct bench_sample *sample, const struct tw_capture *capture);

/* Exits with a message unless the status is TW_OK or TW_END. True for TW_OK. */
bool must(enum tw_status status);

/* Exits if memory ran out. */
void must_have(bool memory);

/* code is a sysroot folder, an ELF file, or empty. */
struct tw_capture *must_open(const char *path, const char *code);

/* The size of all runs. */
uint64_t trace_bytes(const struct tw_capture *capture);

#endif
