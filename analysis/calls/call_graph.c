#include "analysis/calls/call_graph.h"

/* Each is an index into the tree's nodes, or 0 for none: the first node is nobody's child. */
struct node_links {
	size_t first_child;
	size_t next_sibling;
};

static void enter_sum(struct call_sum *sum, uint64_t total, uint64_t calls)
{
	sum->total += sum->open++ ? 0 : total;
	sum->calls += calls;
}

/* Adds a node and all under it. The tree's depth is limited, and so is the recursion. */
static enum tw_status add_node(struct call_graph *graph, const struct call_tree *tree,
			       const struct node_links *links, size_t index)
{
	const struct call_node *node = &tree->nodes.items[index];
	const struct function *caller = tree->nodes.items[node->parent].function;
	size_t number = TABLE_NUMBER(&graph->function_numbers, (uintptr_t)node->function, 0,
				     &graph->functions,
				     (struct call_graph_function){ .function = node->function });
	size_t edge = 0;

	if (number && caller)
		edge = TABLE_NUMBER(
			&graph->edge_numbers, (uintptr_t)caller, number, &graph->edges,
			(struct call_graph_edge){ .caller = call_graph_index(graph, caller),
						  .callee = number - 1 });
	if (!number || (caller && !edge))
		return TW_ENOMEM;
	graph->functions.items[number - 1].self += node->instructions;
	enter_sum(&graph->functions.items[number - 1].sum, graph->node_totals[index], node->calls);
	if (edge)
		enter_sum(&graph->edges.items[edge - 1].sum, graph->node_totals[index],
			  node->calls);
	for (size_t child = links[index].first_child; child; child = links[child].next_sibling)
		TRY(add_node(graph, tree, links, child));
	graph->functions.items[number - 1].sum.open--;
	if (edge)
		graph->edges.items[edge - 1].sum.open--;
	return TW_OK;
}

static enum tw_status add_nodes(struct call_graph *graph, const struct call_tree *tree,
				struct node_links *links)
{
	const struct call_node *nodes = tree->nodes.items;

	for (size_t i = tree->nodes.count; i--;) {
		graph->node_totals[i] += nodes[i].instructions;
		if (!nodes[i].function)
			continue;
		graph->node_totals[nodes[i].parent] += graph->node_totals[i];
		links[i].next_sibling = links[nodes[i].parent].first_child;
		links[nodes[i].parent].first_child = i;
	}
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (nodes[i].function && !nodes[nodes[i].parent].function)
			TRY(add_node(graph, tree, links, i));
	return TW_OK;
}

enum tw_status call_graph_make(struct call_graph *graph, const struct call_tree *tree)
{
	struct node_links *links = calloc(tree->nodes.count + 1, sizeof(*links));

	*graph = (struct call_graph){ .node_totals =
					      calloc(tree->nodes.count + 1, sizeof(uint64_t)) };

	enum tw_status status =
		links && graph->node_totals ? add_nodes(graph, tree, links) : TW_ENOMEM;

	free(links);
	return status;
}

void call_graph_free(struct call_graph *graph)
{
	free(graph->node_totals);
	ARRAY_FREE(&graph->functions);
	ARRAY_FREE(&graph->edges);
	table_free(&graph->function_numbers);
	table_free(&graph->edge_numbers);
}
