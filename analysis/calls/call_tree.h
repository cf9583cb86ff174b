/* Calls merged by their stacks, as a flame graph shows them. */
#ifndef ANALYSIS_CALLS_CALL_TREE_H
#define ANALYSIS_CALLS_CALL_TREE_H

#include "analysis/calls/calls.h"

/* All that lies deeper is one more frame, "[deeper calls]". */
enum {
	MAX_CALL_TREE_DEPTH = 512
};

struct call_node {
	const struct function *function;
	size_t parent;	       /* an index into the nodes, lower than its own */
	uint64_t instructions; /* without those of its callees */
};

struct call_tree {
	ARRAY(struct call_node) nodes; /* the first is the root, which has no function */
	struct functions functions;
};

/* Returns TW_OK, TW_EIO or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status call_tree_make(struct call_tree *tree, struct tw_history *history,
					 struct history_interval interval);
void call_tree_free(struct call_tree *tree);

#endif
