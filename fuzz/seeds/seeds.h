/* The inputs that fuzzing starts from. The trace in them is emulated. */
#ifndef FUZZ_SEEDS_SEEDS_H
#define FUZZ_SEEDS_SEEDS_H

#include "tests/support/scenario.h"

/* Saves a seed for each of the harnesses, whose names are separated by spaces. Frees it. */
void save_seed(const char *harnesses, struct bytes *seed);

static inline void put_string(struct bytes *bytes, const char *text)
{
	bytes_put(bytes, text, strlen(text));
}

/* With zstd. Free it with ARRAY_FREE. */
struct bytes compress_bytes(const uint8_t *bytes, size_t size);

/* A short random program and its trace. */
struct scenario_plan small_plan(uint64_t seed);

/* Records of every sort, about the scenario's first process. */
struct bytes spe_trace(const struct scenario *scenario, struct random *random);

/* Appends a part that fuzz/support/folder.h makes a file of. */
void put_file(struct bytes *seed, const char *name, const void *data, size_t size);

/* The same for a file that lies in the scratch folder under that name. */
void put_scratch_file(struct bytes *seed, const char *name);

/* Leaves its ELF files in the scratch folder, for the seeds that are made later. */
void make_elf_seeds(void);
void make_perf_seeds(void);
void make_record_seeds(void);
void make_saved_seeds(void);
void make_snapshot_seeds(void);
void make_spec_seeds(void);
void make_trace_seeds(void);

#endif
