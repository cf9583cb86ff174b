/* Calls merged by their stacks, as a flame graph shows them. */
#ifndef ANALYSIS_CALLS_CALL_TREE_H
#define ANALYSIS_CALLS_CALL_TREE_H

#include "analysis/calls/activity.h"

/* All that lies deeper is one more frame, "[deeper calls]". */
enum {
	MAX_CALL_TREE_DEPTH = 512
};

struct call_node {
	const struct function *function; /* NULL: it is a root, and its own parent */
	size_t parent;			 /* an index into the nodes, lower than its own */
	uint64_t instructions;		 /* without those of its callees */
	uint64_t calls; /* that the trace shows being made; none if it is inlined */
};

/* All zeros is an empty one. */
struct call_tree {
	ARRAY(struct call_node) nodes; /* those of each thread follow its root */
	struct functions functions;
};

/*
 * Adds a thread's calls under a new root, and fills in its activity unless that is NULL. Returns
 * TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status call_tree_add(struct call_tree *tree, struct tw_history *history,
					struct history_interval interval,
					struct activity *activity);
void call_tree_free(struct call_tree *tree);

#endif
