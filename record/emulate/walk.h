/*
 * Turns one thread's QEMU blocks into ranges. How a block ended shows only in where the next one
 * starts, so a block is held until then.
 */
#ifndef RECORD_EMULATE_WALK_H
#define RECORD_EMULATE_WALK_H

#include "disasm/scanner.h"
#include "record/emulate/tracer.h"

enum {
	OPCODE_CACHE_BITS = 14,
	/* Of signal handlers within one another. The oldest is dropped: it was left by longjmp. */
	MAX_NESTED_SIGNALS = 32,
};

/* What opcodes are, remembered. All zeros, with a scanner, is a valid start. */
struct opcode_cache {
	struct scanner *scanner;
	struct known_opcode {
		uint32_t opcode;
		int32_t displacement;
		uint8_t waypoint;
		uint8_t branch_flags;
	} known[1 << OPCODE_CACHE_BITS];
};

/* The last instruction of a block. */
struct block_end {
	uint64_t address; /* 0: none */
	uint32_t opcode;
};

/* All zeros is a thread that has yet to start. */
struct guest_walk {
	uint64_t range_start;
	uint64_t block_start;
	struct block_end held; /* none while the thread is in the kernel */
	uint32_t not_begun;    /* how many of the held block's instructions */
	/* For each signal being handled, the instruction whose outcome it hid. */
	struct block_end interrupted[MAX_NESTED_SIGNALS];
	unsigned signal_top;
	unsigned signal_depth;
};

enum walk_result {
	WALK_GOES_ON,
	WALK_RANGE, /* one has ended, and has been filled in */
	WALK_NO_MEMORY,
};

enum walk_result walk_block(struct guest_walk *walk, struct opcode_cache *opcodes,
			    const struct plugin_report *block, struct executed_block *range);
enum walk_result walk_syscall(struct guest_walk *walk, uint32_t number,
			      struct executed_block *range);

/* The thread is gone. fatal_signal is what killed its process, or 0. */
enum walk_result walk_end(struct guest_walk *walk, int fatal_signal, struct executed_block *range);

#endif
