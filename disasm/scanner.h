/* Finds the next waypoint in code: the instruction that the next atom belongs to. */
#ifndef DISASM_SCANNER_H
#define DISASM_SCANNER_H

#include "base/status.h"

#include <tracewalk/capture.h>

/* Straight-line code, and what its last instruction is. */
struct stretch {
	uint32_t size;	       /* in bytes; 0 if no whole instruction was there */
	uint32_t instructions; /* the last included */
	int32_t displacement;  /* of a direct branch: its target - its own address */
	uint8_t last_size;
	uint8_t waypoint; /* enum tw_waypoint; NONE if the code or the limit ended the stretch */
	uint8_t branch_flags; /* enum tw_branch_flag */
};

static inline bool is_branch(enum tw_waypoint waypoint)
{
	return waypoint == TW_WAYPOINT_DIRECT || waypoint == TW_WAYPOINT_INDIRECT;
}

/* The waypoints that only some trace units have, as a set. */
enum optional_waypoint {
	WAITS_ARE_WAYPOINTS = 1 << 0,
	BARRIERS_ARE_WAYPOINTS = 1 << 1,
};

#define OPTIONAL_WAYPOINT_BITS 2

struct scan_request {
	const uint8_t *code; /* all that can be read: T32 looks behind start for an IT */
	size_t size;
	size_t start; /* an index into code */
	/* No instruction is taken that begins this many bytes after start, or more. */
	uint32_t limit;
	uint64_t address; /* of code[start] at run time; only its low two bits matter */
	enum tw_isa isa;
	uint8_t optional_waypoints; /* enum optional_waypoint */
};

/* Holds Capstone's handles, each opened on first use. One a thread. */
struct scanner;

/* NULL if memory ran out. */
struct scanner *scanner_new(enum tw_walker walker);
void scanner_free(struct scanner *scanner);

/*
 * Walks from start through the first waypoint. A limit of 1 gives one instruction. Only the bytes
 * of the instructions taken need be there. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status scanner_scan(struct scanner *scanner, const struct scan_request *request,
				       struct stretch *stretch);

struct instruction_text {
	char text[200]; /* "ldr x0, [x1, #8]", or ".inst 0x1234abcd" */
	uint8_t size;	/* 0 if no whole instruction is there */
};

/* One instruction as people read it, under an it_state_at(). Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status scanner_text(struct scanner *scanner, enum tw_isa isa, uint8_t it_state,
				       const uint8_t *code, size_t size, uint64_t address,
				       struct instruction_text *text);

#endif
