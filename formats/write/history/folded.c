/* Folded stacks, as flamegraph.pl and speedscope read them: each stack with its instructions. */
#include "formats/write/history/print.h"
#include "formats/write/text/labels.h"

/* Every line repeats its callers, so deeper frames are shown as one. */
enum {
	MAX_FOLDED_DEPTH = 512
};

struct node {
	const struct function *function;
	size_t parent;
	uint64_t instructions; /* its own */
};

struct folding {
	ARRAY(struct node) nodes; /* the first is above every stack */
	struct table children;	  /* a parent and a function to an index into nodes */
	size_t node;
	uint64_t counted;
};

static void count_up_to(struct folding *folding, const struct instant *instant)
{
	folding->nodes.items[folding->node].instructions +=
		instant->instructions - folding->counted;
	folding->counted = instant->instructions;
}

static enum tw_status enter(void *context, const struct call *call)
{
	static const struct function deeper = { .name = "[deeper calls]" };
	const struct function *function = call->depth < MAX_FOLDED_DEPTH ? call->function : &deeper;
	struct folding *folding = context;
	uint64_t *child = table_put(&folding->children, folding->node, (uintptr_t)function);

	if (!child)
		return TW_ENOMEM;
	if (!*child) {
		if (!ARRAY_PUSH(&folding->nodes, (struct node){ function, folding->node, 0 }))
			return TW_ENOMEM;
		*child = folding->nodes.count - 1;
	}
	count_up_to(folding, &call->start);
	folding->node = *child;
	return TW_OK;
}

static enum tw_status leave(void *context, const struct call *call, const struct instant *end)
{
	struct folding *folding = context;

	(void)call;
	count_up_to(folding, end);
	folding->node = folding->nodes.items[folding->node].parent;
	return TW_OK;
}

/* A semicolon would split the frame in two. */
static void render_name(struct out *out, const void *subject)
{
	char *name = strdup(subject);

	for (char *at = name; at && (at = strchr(at, ';'));)
		*at = ':';
	out_safe(out, name ? name : "?");
	free(name);
}

static void print_stacks(struct out *out, const struct folding *folding)
{
	const struct function *path[MAX_FOLDED_DEPTH + 1];
	struct labels names = { 0 };

	for (size_t i = 1; i < folding->nodes.count && !out->error; i++) {
		size_t depth = 0;

		if (!folding->nodes.items[i].instructions)
			continue;
		for (size_t node = i; node; node = folding->nodes.items[node].parent)
			path[depth++] = folding->nodes.items[node].function;
		while (depth--) {
			out_label(&names, out, (uintptr_t)path[depth], 0, render_name,
				  path[depth]->name);
			out_char(out, depth ? ';' : ' ');
		}
		out_decimal(out, folding->nodes.items[i].instructions);
		out_char(out, '\n');
	}
	labels_free(&names);
}

enum tw_status print_folded_stacks(const struct history_printer *printer)
{
	static const struct call_visitor visitor = { .enter = enter, .leave = leave };
	struct passage passage = printer->passage;
	struct functions functions = { 0 };
	struct folding folding = { 0 };
	enum tw_status status = TW_ENOMEM;

	passage.depth = MIN(passage.depth, MAX_FOLDED_DEPTH + 1);
	if (ARRAY_PUSH(&folding.nodes, (struct node){ 0 }))
		status = walk_calls(printer->history, &passage, &functions, &visitor, &folding);
	if (status == TW_OK)
		print_stacks(printer->out, &folding);
	ARRAY_FREE(&folding.nodes);
	table_free(&folding.children);
	functions_free(&functions);
	return status;
}
