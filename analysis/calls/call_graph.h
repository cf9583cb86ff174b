/* A call tree summed up by function, and by caller and callee. */
#ifndef ANALYSIS_CALLS_CALL_GRAPH_H
#define ANALYSIS_CALLS_CALL_GRAPH_H

#include "analysis/calls/call_tree.h"

struct call_sum {
	uint64_t total; /* instructions with those of callees; once, however deep the recursion */
	uint64_t calls;
	size_t open; /* private: how often it is on the stack */
};

struct call_graph_function {
	const struct function *function;
	uint64_t self;
	struct call_sum sum;
};

struct call_graph_edge {
	size_t caller; /* indexes into the functions */
	size_t callee;
	struct call_sum sum;
};

struct call_graph {
	uint64_t *node_totals; /* for each node of the tree, its instructions with its callees' */
	ARRAY(struct call_graph_function) functions;
	ARRAY(struct call_graph_edge) edges;
	struct table function_numbers; /* of a function: 1 + its index */
	struct table edge_numbers;
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status call_graph_make(struct call_graph *graph, const struct call_tree *tree);

/* The index of a function that the tree has. */
static inline size_t call_graph_index(const struct call_graph *graph,
				      const struct function *function)
{
	return (size_t)*table_find(&graph->function_numbers, (uintptr_t)function, 0) - 1;
}

void call_graph_free(struct call_graph *graph);

#endif
