/*
 * jit-PID.dump, in which a JIT compiler logs each function with its code and the time. The layouts
 * are those of perf's jitdump-specification.txt.
 */
#ifndef IMAGE_JITDUMP_H
#define IMAGE_JITDUMP_H

#include "image/symbols/symbols.h"

#include <fnmatch.h>

/* From a time on, a function lay at an address. */
struct jit_load {
	uint64_t time;
	uint64_t address;
	uint64_t size;	 /* not 0 */
	uint64_t offset; /* in the code */
	int32_t pid;	 /* as the compiler knows it */
};

/* All zeros is empty. */
struct jitdump {
	int32_t pid;
	uint64_t created;
	bool has_counter_times; /* otherwise they are CLOCK_MONOTONIC's */
	ARRAY(struct jit_load) loads;
	/* The functions end to end, so that those which shared an address are told apart. */
	struct bytes code;
	struct symbol_list symbols; /* at offsets in the code */
};

/*
 * Returns TW_OK, TW_EIO, TW_ENOMEM, TW_ELIMIT or TW_EFORMAT. After a failure it holds what came
 * before the fault. Free it either way.
 */
MUST_CHECK enum tw_status jitdump_read(struct jitdump *dump, const char *path,
				       struct tw_error *error);
void jitdump_free(struct jitdump *dump);

static inline bool is_jitdump_path(const char *path)
{
	return !fnmatch("jit-[0-9]*.dump", basename(path), 0);
}

#endif
