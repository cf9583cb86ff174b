/* The call tree, a line a call in the order of entry. */
#include "analysis/calls/call_list.h"
#include "analysis/names.h"
#include "formats/write/history/print.h"

#include <inttypes.h>

enum {
	/* Deeper calls show their depth as a number, so that recursion gives no endless lines. */
	MAX_INDENT = 48,
	MAX_STACK_LINES = 100, /* of the stack at the end: half of them from either end */
	COUNT_WIDTH = 12,
};

struct tree_writer {
	const struct history_printer *printer;
	enum tw_time_unit time_unit;
	struct call_list calls;
};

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

static enum tw_status print_text(void *context, const struct call *call,
				 const struct history_position *end)
{
	const struct tree_writer *tree = context;
	struct out *out = tree->printer->out;
	char room[TIME_TEXT_SIZE];

	out_count(out, call->start.id);
	out_count(out, end->instructions - call->start.instructions);
	if (tree->time_unit != TW_TIME_NONE) {
		out_column(out, time_text(call->start.time, tree->time_unit, room));
		out_column(out, time_text(end->time - call->start.time, tree->time_unit, room));
	}
	out_padding(out, 0, 2 * MIN(call->depth, MAX_INDENT));
	if (call->depth > MAX_INDENT)
		out_format(out, "[%" PRIu64 "] ", call->depth);
	out_safe(out, call->function->name);
	out_text(out, function_mark(call->function));
	if (call->is_tail_call)
		out_text(out, " (tail call)");
	if (call->entered_earlier)
		out_text(out, " (entered earlier)");
	if (call->unfinished)
		out_text(out, " (unfinished)");
	out_char(out, '\n');
	return status_of_out(out);
}

static enum tw_status print_json(void *context, const struct call *call,
				 const struct history_position *end)
{
	const struct tree_writer *tree = context;
	struct out *out = tree->printer->out;

	json_begin(out, "call");
	json_number(out, "id", call->start.id);
	json_number(out, "depth", call->depth);
	json_string(out, "function", call->function->name);
	if (call->function->binary)
		json_string(out, "binary", tw_binary_path(call->function->binary));
	json_number(out, "instructions", end->instructions - call->start.instructions);
	if (tree->time_unit != TW_TIME_NONE) {
		json_number(out, "time", call->start.time);
		json_number(out, "duration", end->time - call->start.time);
	}
	json_flag(out, "inlined", call->function->inlined);
	json_flag(out, "tail_call", call->is_tail_call);
	json_flag(out, "entered_earlier", call->entered_earlier);
	json_flag(out, "unfinished", call->unfinished);
	json_end(out);
	return status_of_out(out);
}

static void print_heading(const struct tree_writer *tree)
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

static void print_last_stack(const struct tree_writer *tree)
{
	struct out *out = tree->printer->out;
	size_t count = tree->calls.last_stack.count;

	if (count)
		out_text(out, count < tree->printer->interval.depth
				      ? "\nThe stack at the end, innermost first:\n"
				      : "\nThe stack at the end, as deep as --depth allows:\n");
	for (size_t i = 0; i < count; i++) {
		const struct function *function;

		if (i == MAX_STACK_LINES / 2 && count > MAX_STACK_LINES) {
			out_format(out, "  ... %zu more\n", count - MAX_STACK_LINES);
			i = count - MAX_STACK_LINES / 2;
		}
		function = tree->calls.last_stack.items[i];
		out_format(out, "  #%-3zu ", i);
		out_safe(out, function->name);
		out_text(out, function_mark(function));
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
	struct tree_writer tree = { printer,
				    .time_unit = tw_history_stats(printer->history)->time_unit };
	bool is_text = printer->format == HISTORY_TEXT;

	if (is_text)
		print_heading(&tree);

	enum tw_status status = list_calls(&tree.calls, printer->history, &printer->interval,
					   is_text ? print_text : print_json, &tree);

	if (status == TW_OK && is_text)
		print_last_stack(&tree);
	call_list_free(&tree.calls);
	return end_is_ok(status);
}
