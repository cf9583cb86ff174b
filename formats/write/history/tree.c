/*
 * The call tree, a line a call in the order of entry. A line needs its call's totals, so lines wait
 * until their block of IDs ends; the survey has the totals of the few calls that outlast a block.
 */
#include "analysis/names.h"
#include "formats/write/history/print.h"

#include <inttypes.h>

enum {
	BLOCK_BITS = 16,
	/* Deeper calls show their depth as a number, so that recursion gives no endless lines. */
	MAX_INDENT = 48,
	MAX_STACK_LINES = 100, /* of the stack at the end: half of them from either end */
	COUNT_WIDTH = 12,
};

struct row {
	struct call call;
	struct instant end;
};

struct tree {
	const struct history_printer *printer;
	enum tw_time_unit time_unit;
	ARRAY(struct row) long_calls;
	struct table long_index; /* a serial to an index into long_calls */
	ARRAY(struct row) waiting;
	ARRAY(size_t) open; /* by depth: an index into waiting, if the call is still there */
	uint64_t block;
	ARRAY(const struct function *) last_stack; /* the innermost first */
};

static enum tw_status survey(void *context, const struct call *call, const struct instant *end)
{
	struct tree *tree = context;
	uint64_t *index;

	if (call->start.id >> BLOCK_BITS == end->id >> BLOCK_BITS)
		return TW_OK;
	index = table_put(&tree->long_index, call->serial, 0);
	if (!index || !ARRAY_PUSH(&tree->long_calls, (struct row){ *call, *end }))
		return TW_ENOMEM;
	*index = tree->long_calls.count - 1;
	return TW_OK;
}

static void restart_survey(void *context)
{
	struct tree *tree = context;

	tree->long_calls.count = 0;
	table_free(&tree->long_index);
}

static void out_column(struct out *out, const char *text)
{
	out_padding(out, strlen(text), COUNT_WIDTH);
	out_text(out, text);
	out_text(out, "  ");
}

static void out_count(struct out *out, uint64_t count)
{
	char digits[PUT_NUMBER_SIZE];

	*put_decimal(digits, count) = '\0';
	out_column(out, digits);
}

static void print_text(const struct tree *tree, const struct row *row)
{
	const struct call *call = &row->call;
	struct out *out = tree->printer->out;
	char room[TIME_TEXT_SIZE];

	out_count(out, call->start.id);
	out_count(out, row->end.instructions - call->start.instructions);
	if (tree->time_unit != TW_TIME_NONE) {
		out_column(out, time_text(call->start.time, tree->time_unit, room));
		out_column(out, time_text(row->end.time - call->start.time, tree->time_unit, room));
	}
	out_padding(out, 0, 2 * MIN(call->depth, MAX_INDENT));
	if (call->depth > MAX_INDENT)
		out_format(out, "[%" PRIu64 "] ", call->depth);
	out_safe(out, call->function->name);
	if (call->is_tail_call)
		out_text(out, " (tail call)");
	if (call->entered_earlier)
		out_text(out, " (entered earlier)");
	if (call->unfinished)
		out_text(out, " (unfinished)");
	out_char(out, '\n');
}

static void print_json(const struct tree *tree, const struct row *row)
{
	const struct call *call = &row->call;
	struct out *out = tree->printer->out;

	json_begin(out, "call");
	json_number(out, "id", call->start.id);
	json_number(out, "depth", call->depth);
	json_string(out, "function", call->function->name);
	if (call->function->binary)
		json_string(out, "binary", tw_binary_path(call->function->binary));
	json_number(out, "instructions", row->end.instructions - call->start.instructions);
	if (tree->time_unit != TW_TIME_NONE) {
		json_number(out, "time", call->start.time);
		json_number(out, "duration", row->end.time - call->start.time);
	}
	json_flag(out, "tail_call", call->is_tail_call);
	json_flag(out, "entered_earlier", call->entered_earlier);
	json_flag(out, "unfinished", call->unfinished);
	json_end(out);
}

static enum tw_status flush(struct tree *tree)
{
	ARRAY_FOR(row, &tree->waiting)
		(tree->printer->format == HISTORY_JSONL ? print_json : print_text)(tree, row);
	tree->waiting.count = 0;
	return status_of_out(tree->printer->out);
}

static enum tw_status enter(void *context, const struct call *call)
{
	struct tree *tree = context;
	const uint64_t *index = table_find(&tree->long_index, call->serial, 0);
	struct row row = { *call, call->start };

	if (call->start.id >> BLOCK_BITS != tree->block)
		TRY(flush(tree));
	tree->block = call->start.id >> BLOCK_BITS;
	if (index) {
		row.end = tree->long_calls.items[*index].end;
		row.call.unfinished = tree->long_calls.items[*index].call.unfinished;
	}
	return ARRAY_PUSH(&tree->open, tree->waiting.count) && ARRAY_PUSH(&tree->waiting, row)
		       ? TW_OK
		       : TW_ENOMEM;
}

static enum tw_status leave(void *context, const struct call *call, const struct instant *end)
{
	struct tree *tree = context;
	size_t index = tree->open.items[--tree->open.count];

	if (call->start.id >> BLOCK_BITS == tree->block)
		tree->waiting.items[index] = (struct row){ *call, *end };
	return !call->unfinished || ARRAY_PUSH(&tree->last_stack, call->function) ? TW_OK
										  : TW_ENOMEM;
}

static void print_heading(const struct tree *tree)
{
	struct out *out = tree->printer->out;
	bool in_ticks = tree->time_unit == TW_TIME_TICKS;

	out_column(out, "id");
	out_column(out, "instructions");
	if (tree->time_unit != TW_TIME_NONE) {
		out_column(out, in_ticks ? "start, ticks" : "start, s");
		out_column(out, in_ticks ? "ticks" : "duration, s");
	}
	out_text(out, "function\n");
}

static void print_last_stack(const struct tree *tree)
{
	struct out *out = tree->printer->out;
	size_t count = tree->last_stack.count;

	if (count)
		out_text(out, count < tree->printer->passage.depth
				      ? "\nThe stack at the end, innermost first:\n"
				      : "\nThe stack at the end, as deep as --depth allows:\n");
	for (size_t i = 0; i < count; i++) {
		const struct function *function;

		if (i == MAX_STACK_LINES / 2 && count > MAX_STACK_LINES) {
			out_format(out, "  ... %zu more\n", count - MAX_STACK_LINES);
			i = count - MAX_STACK_LINES / 2;
		}
		function = tree->last_stack.items[i];
		out_format(out, "  #%-3zu ", i);
		out_safe(out, function->name);
		if (function->kind == FUNCTION_NAMED) {
			out_text(out, " (");
			out_safe(out, binary_short_name(function->binary));
			out_char(out, ')');
		}
		out_char(out, '\n');
	}
}

enum tw_status print_call_tree(const struct history_printer *printer)
{
	static const struct call_visitor visitor = { survey, enter, leave, restart_survey };
	struct tree tree = { printer, .time_unit = tw_history_stats(printer->history)->time_unit };
	struct functions functions = { 0 };

	if (printer->format == HISTORY_TEXT)
		print_heading(&tree);

	enum tw_status status =
		walk_calls(printer->history, &printer->passage, &functions, &visitor, &tree);

	if (status == TW_OK)
		status = flush(&tree);
	if (status == TW_OK && printer->format == HISTORY_TEXT)
		print_last_stack(&tree);
	ARRAY_FREE(&tree.long_calls);
	table_free(&tree.long_index);
	ARRAY_FREE(&tree.waiting);
	ARRAY_FREE(&tree.open);
	ARRAY_FREE(&tree.last_stack);
	functions_free(&functions);
	return end_is_ok(status);
}
