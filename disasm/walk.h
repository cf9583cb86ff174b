/* Walks straight on through code, from block to block and from one mapping into the next. */
#ifndef DISASM_WALK_H
#define DISASM_WALK_H

#include "disasm/blocks.h"

/* The longest walk, in blocks. Real code has a taken branch long before; a blank image has none. */
enum {
	MAX_WALK_BLOCKS = 2048
};

enum walk_stop {
	STOP_AT_WAYPOINT,
	STOP_AT_BRANCH,
	STOP_AT_JUMP,	/* a branch that cannot fall through */
	STOP_AT_LIMITS, /* passes every waypoint */
};

/* A walk ends after the first instruction that meets any of these. */
struct walk_goal {
	enum walk_stop stop;
	uint64_t size;	       /* in bytes; not 0 */
	uint64_t instructions; /* not 0 */
};

#define TO_WAYPOINT ((struct walk_goal){ STOP_AT_WAYPOINT, UINT64_MAX, UINT64_MAX })

static inline struct walk_goal so_many_bytes(uint64_t size)
{
	return (struct walk_goal){ STOP_AT_LIMITS, size, UINT64_MAX };
}

enum walk_end {
	WALK_ARRIVED,
	WALK_UNREADABLE, /* there is no code at end */
	WALK_TOO_LONG,
};

struct walk {
	enum walk_end outcome;
	uint32_t instructions;
	uint64_t start;
	uint64_t end;
	const struct tw_binary *binary; /* that holds start, if there are any instructions */
	uint64_t binary_start;
	const struct tw_binary *last_binary; /* likewise for the last instruction */
	uint64_t last_address;
	uint32_t waypoints; /* how many it took in */
	struct block last;  /* of which only what concerns the last instruction counts */
};

/* Does it run from one file into another, or to another place in its file? */
static inline bool walk_is_split(const struct walk *walk)
{
	return walk->binary != walk->last_binary ||
	       walk->binary_start + (walk->end - walk->start) !=
		       walk->last_address + walk->last.last_size;
}

void walk_from(struct blocks *blocks, uint32_t context, uint64_t position, struct walk_goal goal,
	       struct walk *walk);

#endif
