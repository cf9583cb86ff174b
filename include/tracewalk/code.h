/* Code: the binaries that ran, and the kinds of instruction that matter to trace. */
#ifndef TRACEWALK_CODE_H
#define TRACEWALK_CODE_H

#include <tracewalk/status.h>

enum tw_isa {
	TW_ISA_A64,
	TW_ISA_A32,
	TW_ISA_T32,
};

/* The instructions that trace reports on: Arm's P0 instructions. */
enum tw_waypoint {
	TW_WAYPOINT_NONE,
	TW_WAYPOINT_DIRECT,   /* a branch whose target is in the opcode */
	TW_WAYPOINT_INDIRECT, /* a branch whose target comes from the trace */
	TW_WAYPOINT_ISB,
	TW_WAYPOINT_WAIT, /* WFI and WFE, on trace units that report them */
	TW_WAYPOINT_TSTART,
	TW_WAYPOINT_BARRIER, /* DMB and DSB, on PTMs that report them */
};

enum tw_branch_flag {
	TW_BRANCH_CONDITIONAL = 1 << 0, /* it can fall through */
	TW_BRANCH_CALL = 1 << 1,
	TW_BRANCH_RETURN = 1 << 2,
	TW_BRANCH_EXCEPTION_RETURN = 1 << 3,
	TW_BRANCH_EXCHANGE = 1 << 4, /* BLX immediate: A32 to T32, or back */
};

/*
 * An executable, a library, a kernel or a piece of memory. It lives as long as the counts that it
 * came from, or the capture, unless that maps other code over it. Threads may share it.
 */
struct tw_binary;

/* The path or name under which it was recorded. */
TW_API const char *tw_binary_path(const struct tw_binary *binary);

/* Its build ID in lower-case hex, as recorded or else as in its file; empty if it has none. */
TW_API const char *tw_binary_build_id(const struct tw_binary *binary);

struct tw_symbol {
	const char *name; /* as in the file, not demangled */
	uint64_t address;
	uint64_t size;
};

/* The function that holds an ELF virtual address, or NULL. It lives as long as the binary. */
TW_API const struct tw_symbol *tw_binary_symbol(const struct tw_binary *binary, uint64_t address);

#endif
