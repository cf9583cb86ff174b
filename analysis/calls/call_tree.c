#include "analysis/calls/call_tree.h"

#include "analysis/history/history.h"

struct tree_builder {
	struct call_tree *tree;
	struct activity *activity;
	const struct tw_history *history;
	struct table children; /* a parent and a function to 1 + an index into the nodes */
	size_t node;
	uint64_t counted;
};

static void count_up_to(struct tree_builder *builder, const struct history_position *position)
{
	builder->tree->nodes.items[builder->node].instructions +=
		position->instructions - builder->counted;
	builder->counted = position->instructions;
}

static enum tw_status enter(void *context, const struct call *call)
{
	static const struct function deeper = { .name = "[deeper calls]" };
	const struct function *function =
		call->depth < MAX_CALL_TREE_DEPTH ? call->function : &deeper;
	struct tree_builder *builder = context;
	size_t number = TABLE_NUMBER(&builder->children, builder->node, (uintptr_t)function,
				     &builder->tree->nodes,
				     (struct call_node){ function, builder->node, 0, 0 });

	if (!number)
		return TW_ENOMEM;
	count_up_to(builder, &call->start);
	builder->node = number - 1;
	builder->tree->nodes.items[builder->node].calls +=
		!call->entered_earlier && !function->inlined;
	return TW_OK;
}

static enum tw_status leave(void *context, const struct call *call,
			    const struct history_position *end)
{
	struct tree_builder *builder = context;

	count_up_to(builder, end);
	builder->node = builder->tree->nodes.items[builder->node].parent;
	if (!builder->activity || call->depth >= MAX_CALL_TREE_DEPTH)
		return TW_OK;
	return activity_add_call(builder->activity,
				 (struct long_call){ call->function, call->start.time,
						     end->time - call->start.time, call->depth });
}

static enum tw_status advance(void *context, const struct passed_items *items)
{
	const struct tree_builder *builder = context;

	if (!items->subject && !span_is_range(&builder->history->span))
		return TW_OK;
	return activity_count(builder->activity, history_time(builder->history, items->id),
			      items->subject, items->count);
}

enum tw_status call_tree_add(struct call_tree *tree, struct tw_history *history,
			     struct history_interval interval, struct activity *activity)
{
	const struct call_visitor visitor = { .enter = enter,
					      .leave = leave,
					      .advance = activity ? advance : NULL };
	struct tree_builder builder = { tree, activity, history, .node = tree->nodes.count };
	enum tw_status status = TW_ENOMEM;

	interval.depth = MIN(interval.depth, MAX_CALL_TREE_DEPTH + 1);
	if (ARRAY_PUSH(&tree->nodes, (struct call_node){ .parent = builder.node }))
		status = walk_calls(history, &interval, &tree->functions, &visitor, &builder);
	table_free(&builder.children);
	return status;
}

void call_tree_free(struct call_tree *tree)
{
	ARRAY_FREE(&tree->nodes);
	functions_free(&tree->functions);
}
