/* Call-chain clustering (Ottoni and Maher, "Optimizing Function Placement", CGO 2017). */
#include "analysis/profile/function_order.h"

#include "analysis/profile/address_pairs.h"
#include "base/table.h"

enum {
	MAX_CLUSTER_SIZE = 1 << 20, /* beyond it, to be in one cluster is not to be near */
	MAX_DILUTION = 8,	    /* how much less dense a callee may make its caller's cluster */
};

struct node {
	const struct tw_symbol *symbol;
	uint64_t instructions;
	struct node *caller; /* the commonest, or NULL */
	uint64_t calls;	     /* from that */
	struct node *leader; /* leads, in some steps, to the first of its cluster */
	struct node *next;   /* in that */
	/* Of the first of a cluster: */
	struct node *last;
	double weight;
	double size;
};

struct graph {
	const struct tw_binary *binary;
	struct executed executed;
	ARRAY(struct node) nodes; /* by address */
	struct table numbers;	  /* a symbol to 1 + an index into nodes */
	struct table stubs;	  /* a PLT stub's address to the number of its function */
	struct table calls;	  /* a caller's and a callee's number to a count */
	ARRAY(struct node *) sorted;
};

static bool is_stub(const struct tw_symbol *symbol)
{
	return strstr(symbol->name, "@plt");
}

static enum tw_status add_nodes(struct graph *graph)
{
	ARRAY_FOR(instruction, &graph->executed.instructions) {
		const struct tw_symbol *symbol =
			tw_binary_symbol(graph->binary, instruction->address);

		if (!symbol)
			continue;

		size_t number = TABLE_NUMBER(&graph->numbers, (uintptr_t)symbol, 0, &graph->nodes,
					     (struct node){ .symbol = symbol });

		if (!number)
			return TW_ENOMEM;

		struct node *node = &graph->nodes.items[number - 1];

		node->instructions = add_saturating(node->instructions, instruction->count);
	}
	return TW_OK;
}

/* The number of the function that begins at an address, or 0. */
static uint64_t number_at(const struct graph *graph, uint64_t address)
{
	const struct tw_symbol *symbol = tw_binary_symbol(graph->binary, address);
	const uint64_t *number = table_find(&graph->numbers, (uintptr_t)symbol, 0);

	return number && symbol->address == address ? *number : 0;
}

/* A library calls its own functions through stubs, which the linker places by itself. */
static enum tw_status follow_stubs(struct graph *graph, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];
		const struct tw_symbol *from = tw_binary_symbol(graph->binary, edge->from);

		if (edge->to_binary != graph->binary || !from || !is_stub(from) ||
		    !number_at(graph, edge->to))
			continue;
		if (!table_set(&graph->stubs, from->address, 0, number_at(graph, edge->to)))
			return TW_ENOMEM;
	}
	return TW_OK;
}

static enum tw_status add_call(struct graph *graph, const struct tw_branch_count *edge)
{
	const struct tw_symbol *from = tw_binary_symbol(graph->binary, edge->from);
	const uint64_t *behind_stub = table_find(&graph->stubs, edge->to, 0);
	uint64_t to = behind_stub ? *behind_stub : number_at(graph, edge->to);
	uint64_t caller = to && from && !is_stub(from) ? number_at(graph, from->address) : 0;

	if (!caller || caller == to)
		return TW_OK;

	uint64_t *calls = table_put(&graph->calls, caller, to);
	struct node *callee = &graph->nodes.items[to - 1];

	if (!calls)
		return TW_ENOMEM;
	*calls = add_saturating(*calls, edge->count);
	if (*calls > callee->calls) {
		callee->calls = *calls;
		callee->caller = &graph->nodes.items[caller - 1];
	}
	return TW_OK;
}

static struct node *cluster_of(struct node *node)
{
	while (node->leader != node)
		node = node->leader = node->leader->leader;
	return node;
}

static void append_to_caller(struct node *node)
{
	struct node *own = cluster_of(node);
	struct node *into = node->caller ? cluster_of(node->caller) : own;
	double weight = into->weight + own->weight, size = into->size + own->size;

	if (into == own || size > (double)MAX_CLUSTER_SIZE ||
	    weight / size * (double)MAX_DILUTION < into->weight / into->size)
		return;
	own->leader = into;
	into->last->next = own;
	into->last = own->last;
	into->weight = weight;
	into->size = size;
}

/* By falling instructions for each byte, then by address. */
static int compare_densities(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	int order = COMPARE(b->weight / b->size, a->weight / a->size);

	return order ? order : COMPARE(a->symbol->address, b->symbol->address);
}

static enum tw_status make_clusters(struct graph *graph)
{
	ARRAY_FOR(node, &graph->nodes) {
		node->leader = node->last = node;
		node->weight = (double)node->instructions;
		node->size = (double)MAX(node->symbol->size, 1);
		if (!is_stub(node->symbol) && !ARRAY_PUSH(&graph->sorted, node))
			return TW_ENOMEM;
	}
	ARRAY_SORT(&graph->sorted, compare_densities);
	ARRAY_FOR(node, &graph->sorted)
		append_to_caller(*node);
	ARRAY_SORT(&graph->sorted, compare_densities);
	return TW_OK;
}

static enum tw_status make(struct graph *graph, struct function_order *order,
			   const struct tw_binary_counts *counts, bool sampled)
{
	TRY(executed_init_samples(&graph->executed, counts, sampled));
	TRY(add_nodes(graph));
	TRY(follow_stubs(graph, counts));
	for (size_t i = 0; i < counts->branch_count; i++)
		if (counts->branches[i].to_binary == graph->binary)
			TRY(add_call(graph, &counts->branches[i]));
	TRY(make_clusters(graph));
	ARRAY_FOR(first, &graph->sorted)
		for (struct node *node = *first; node && (*first)->leader == *first;
		     node = node->next)
			if (!ARRAY_PUSH(&order->functions, node->symbol))
				return TW_ENOMEM;
	return TW_OK;
}

enum tw_status function_order_make(struct function_order *order,
				   const struct tw_binary_counts *counts, bool sampled)
{
	struct graph graph = { .binary = counts->binary };

	*order = (struct function_order){ 0 };

	enum tw_status status = make(&graph, order, counts, sampled);

	executed_free(&graph.executed);
	ARRAY_FREE(&graph.nodes);
	ARRAY_FREE(&graph.sorted);
	table_free(&graph.numbers);
	table_free(&graph.stubs);
	table_free(&graph.calls);
	return status;
}
