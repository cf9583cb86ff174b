/* Folded stacks, as flamegraph.pl and speedscope read them: each stack with its instructions. */
#include "analysis/calls/call_tree.h"
#include "formats/write/history/print.h"
#include "formats/write/text/labels.h"

/* A semicolon would split the frame in two. */
static void render_name(struct out *out, const void *subject)
{
	const struct function *function = subject;
	char *name = strdup(function->name);

	for (char *at = name; at && (at = strchr(at, ';'));)
		*at = ':';
	out_safe(out, name ? name : "?");
	out_text(out, function_mark(function));
	free(name);
}

static void print_stacks(struct out *out, const struct call_tree *tree)
{
	const struct function *path[MAX_CALL_TREE_DEPTH + 1];
	struct labels names = { 0 };

	for (size_t i = 1; i < tree->nodes.count && !out->error; i++) {
		size_t depth = 0;

		if (!tree->nodes.items[i].instructions)
			continue;
		for (size_t node = i; node; node = tree->nodes.items[node].parent)
			path[depth++] = tree->nodes.items[node].function;
		while (depth--) {
			out_label(&names, out, (uintptr_t)path[depth], 0, render_name, path[depth]);
			out_char(out, depth ? ';' : ' ');
		}
		out_decimal(out, tree->nodes.items[i].instructions);
		out_char(out, '\n');
	}
	labels_free(&names);
}

enum tw_status print_folded_stacks(const struct history_printer *printer)
{
	struct call_tree tree = { 0 };
	enum tw_status status = call_tree_add(&tree, printer->history, printer->interval, NULL);

	if (status == TW_OK)
		print_stacks(printer->out, &tree);
	call_tree_free(&tree);
	return status;
}
