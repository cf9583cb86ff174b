/* What is known of a process's memory: its ELF files, and the bytes that cannot have changed. */
#ifndef ANALYSIS_REPLAY_MEMORY_H
#define ANALYSIS_REPLAY_MEMORY_H

#include "base/reader.h"
#include "decoder/core/capture.h"
#include "disasm/blocks.h"

struct loaded_elf {
	const struct tw_binary *binary;
	uint64_t bias;	/* run-time addresses less ELF virtual addresses */
	bool is_shared; /* by all processes, as the kernel is */
};

/* Set the capture; the rest starts as zeros. */
struct process_memory {
	const struct tw_capture *capture;
	ARRAY(struct loaded_elf) files; /* those at hand, in the order of mapping */
};

/* Lists the files of a view, in place of the last. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status process_memory_list(struct process_memory *memory,
					      const struct view *view);

/* The first file that is no library, by its name; or NULL. */
const struct loaded_elf *process_memory_program(const struct process_memory *memory);

/*
 * Up to size bytes of code or read-only data at an address, for a thread that runs in a binary.
 * None if the first is not known.
 */
struct reader process_memory_read(const struct process_memory *memory,
				  const struct code_context *context,
				  const struct tw_binary *running, uint64_t address, uint64_t size);

#endif
