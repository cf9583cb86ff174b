/* A page's frames, callers and callees, and each thread's call tree and timeline. */
#include "analysis/calls/call_graph.h"
#include "analysis/history/history.h"
#include "analysis/source/demangle.h"
#include "formats/write/history/print.h"
#include "formats/write/html/parts.h"

#include <inttypes.h>

/* For all inputs together. */
enum {
	MAX_THREADS = 256,
	MAX_FRAMES_SIZE = 4 << 20,
	MAX_EDGES = 60000,
	MAX_NODES = 100000,
	MAX_ACTIVITY = 32768,
};

enum {
	FRAME_KEYS_SIZE = 150
};

struct thread_calls {
	const struct tw_thread *thread;
	size_t index; /* for tw_history_thread() */
	size_t root;  /* its nodes, up to the end */
	size_t end;
	struct activity activity;
};

struct calls_writer {
	struct html_page *page;
	struct out *out;
	enum tw_time_unit time_unit;
	ARRAY(struct thread_calls) threads; /* the busiest first */
	struct call_tree tree;
	struct call_graph graph;
	/* What has fewer instructions in all is left out: */
	uint64_t least_frame; /* or edge */
	uint64_t least_node;
};

static const char *const function_types[] = {
	[FUNCTION_NAMED] = "named",
	[FUNCTION_UNNAMED] = "unnamed",
	[FUNCTION_UNREADABLE] = "unreadable",
	[FUNCTION_EXCEPTION] = "exception",
	[FUNCTION_GAP] = "gap",
	[FUNCTION_INLINED] = "inlined",
};

static size_t share_of(const struct calls_writer *writer, size_t limit)
{
	return MAX(limit / writer->page->input_count, 1);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_calls *a = left, *b = right;
	int order = COMPARE(b->thread->instructions, a->thread->instructions);

	return order ? order : COMPARE(a->index, b->index);
}

static enum tw_status choose_threads(struct calls_writer *writer, const struct tw_history *history,
				     const struct tw_decode_opts *opts)
{
	size_t most = share_of(writer, MAX_THREADS);
	const struct tw_thread *thread;

	for (size_t i = 0; (thread = tw_history_thread(history, i)); i++)
		if (thread->instructions && thread_is_selected(thread, opts) &&
		    !ARRAY_PUSH(&writer->threads, (struct thread_calls){ thread, .index = i }))
			return TW_ENOMEM;
	ARRAY_SORT(&writer->threads, compare_threads);
	json_begin(writer->out, "threads");
	json_number(writer->out, "count", writer->threads.count);
	json_end(writer->out);
	if (writer->threads.count > most)
		HTML_OMIT(writer->page,
			  "Calls and times are of the %zu busiest of %zu threads; --tid chooses "
			  "another.",
			  most, writer->threads.count);
	writer->threads.count = MIN(writer->threads.count, most);
	return TW_OK;
}

static enum tw_status follow_threads(struct calls_writer *writer, struct tw_history *history,
				     const struct tw_decode_opts *opts)
{
	TRY(choose_threads(writer, history, opts));
	writer->time_unit = tw_history_stats(history)->time_unit;
	ARRAY_FOR(calls, &writer->threads) {
		struct history_interval interval;

		history_choose_thread(history, calls->index);
		TRY(history_interval_selected(history, opts, &interval));
		interval.has_inlined = true;
		calls->activity.limit = share_of(writer, MAX_ACTIVITY / writer->threads.count);
		calls->root = writer->tree.nodes.count;
		TRY(call_tree_add(&writer->tree, history, interval,
				  writer->time_unit == TW_TIME_NONE ? NULL : &calls->activity));
		calls->end = writer->tree.nodes.count;
	}
	return call_graph_make(&writer->graph, &writer->tree);
}

/* The room that is taken by what has a total of each number of bits. */
struct total_sizes {
	size_t room[64 + 1];
};

static void note_total(struct total_sizes *sizes, uint64_t total, size_t room)
{
	sizes->room[total ? 64 - __builtin_clzll(total) : 0] += room;
}

/* The least power of two from which all fits within a limit. */
static uint64_t least_kept(const struct total_sizes *sizes, size_t limit)
{
	unsigned bits = 63;

	for (size_t kept = sizes->room[64]; bits && kept + sizes->room[bits] <= limit; bits--)
		kept += sizes->room[bits];
	return BIT(bits);
}

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

/* About how much print_frame() prints. */
static size_t frame_size(const struct function *function)
{
	const struct function_instance *inlined = function->inlined;
	struct demangled room;

	return FRAME_KEYS_SIZE + strlen(abridge(function->name, &room)) +
	       (function->binary ? strlen(tw_binary_path(function->binary)) : 0) +
	       (inlined ? length_of(instance_name(inlined)) + length_of(inlined->declared.file)
			: 0);
}

/* A function's total is no less than any of its nodes' or edges', so those keep their frames. */
static void choose_what_fits(struct calls_writer *writer)
{
	struct total_sizes frames = { 0 }, edges = { 0 }, nodes = { 0 };

	ARRAY_FOR(function, &writer->graph.functions)
		note_total(&frames, function->sum.total, frame_size(function->function));
	ARRAY_FOR(edge, &writer->graph.edges)
		note_total(&edges, edge->sum.total, 1);
	for (size_t i = 0; i < writer->tree.nodes.count; i++)
		note_total(&nodes, writer->graph.node_totals[i], 1);
	writer->least_frame = MAX(least_kept(&frames, share_of(writer, MAX_FRAMES_SIZE)),
				  least_kept(&edges, share_of(writer, MAX_EDGES)));
	writer->least_node =
		MAX(least_kept(&nodes, share_of(writer, MAX_NODES)), writer->least_frame);
	if (writer->least_frame > 1)
		HTML_OMIT(writer->page,
			  "Callers and callees with under %" PRIu64 " instructions are not listed.",
			  writer->least_frame);
	if (writer->least_node > 1)
		HTML_OMIT(writer->page,
			  "In the flame graph, stacks with under %" PRIu64
			  " instructions count for their callers.",
			  writer->least_node);
}

static size_t frame_id(const struct calls_writer *writer, const struct function *function)
{
	return writer->page->frames_added + call_graph_index(&writer->graph, function);
}

static void print_frame(const struct calls_writer *writer, const struct call_graph_function *row)
{
	const struct function *function = row->function;
	struct out *out = writer->out;
	struct demangled room;

	json_begin(out, "frame");
	json_number(out, "id", frame_id(writer, function));
	json_name(out, "type", function_types[function->kind]);
	json_string(out, "name", abridge(function->name, &room));
	if (function->binary)
		json_string(out, "binary", tw_binary_path(function->binary));
	if (function->binary && function->kind != FUNCTION_UNREADABLE)
		json_hex(out, "address", function->address);
	if (function->inlined) {
		json_flag(out, "inlined", true);
		json_string(out, "symbol", instance_name(function->inlined));
		json_string(out, "file", function->inlined->declared.file);
		json_number(out, "line", function->inlined->declared.line);
	}
	json_number(out, "self", row->self);
	json_number(out, "total", row->sum.total);
	json_number(out, "calls", row->sum.calls);
	json_end(out);
}

static void print_graph(const struct calls_writer *writer)
{
	size_t first = writer->page->frames_added;

	ARRAY_FOR(function, &writer->graph.functions)
		if (function->sum.total >= writer->least_frame)
			print_frame(writer, function);
	json_begin(writer->out, "edges");

	struct json_array rows = json_array_begin(writer->out, "rows");

	ARRAY_FOR(edge, &writer->graph.edges)
		if (edge->sum.total >= writer->least_frame)
			JSON_ARRAY_ADD(&rows, first + edge->caller, first + edge->callee,
				       edge->sum.total, edge->sum.calls);
	json_array_end(&rows);
	json_end(writer->out);
}

/* row_of has room for a number for each node, and starts as zeros. */
static void print_tree(const struct calls_writer *writer, const struct thread_calls *calls,
		       size_t *row_of)
{
	struct json_array rows = json_array_begin(writer->out, "tree");

	for (size_t i = calls->root + 1, count = 0; i < calls->end; i++) {
		const struct call_node *node = &writer->tree.nodes.items[i];

		if (writer->graph.node_totals[i] < writer->least_node)
			continue;
		row_of[i] = ++count;
		JSON_ARRAY_ADD(&rows, row_of[node->parent], frame_id(writer, node->function),
			       writer->graph.node_totals[i], node->calls);
	}
	json_array_end(&rows);
}

/* The buckets of one subject. */
static void print_series(struct json_array *all, const struct activity *activity,
			 const struct function *subject)
{
	bool is_empty = true;

	TABLE_FOR(bucket, &activity->buckets)
		is_empty &= bucket->key[1] != (uintptr_t)subject;
	if (is_empty)
		return;
	json_array_item(all, "{\"name\":");
	out_json_string(all->out, subject ? subject->name : "instructions");
	json_name(all->out, "type", subject ? function_types[subject->kind] : "instruction");

	struct json_array buckets = json_array_begin(all->out, "buckets");

	TABLE_FOR(bucket, &activity->buckets)
		if (bucket->key[1] == (uintptr_t)subject)
			JSON_ARRAY_ADD(&buckets,
				       bucket->key[0] - (activity->first_time >> activity->shift),
				       bucket->value);
	json_array_end(&buckets);
	out_char(all->out, '}');
}

static void print_activity(const struct calls_writer *writer, const struct activity *activity)
{
	uint64_t origin = activity->first_time >> activity->shift << activity->shift;
	struct out *out = writer->out;

	json_name(out, "time_unit", writer->time_unit == TW_TIME_TICKS ? "ticks" : "nanoseconds");
	json_hex(out, "origin", origin);
	json_number(out, "duration", activity->last_time - origin);
	json_number(out, "period", BIT(activity->shift));
	json_number(out, "too_short", activity->too_short);

	struct json_array array = json_array_begin(out, "series");

	print_series(&array, activity, NULL);
	ARRAY_FOR(function, &writer->tree.functions.all)
		if ((*function)->kind == FUNCTION_EXCEPTION || (*function)->kind == FUNCTION_GAP)
			print_series(&array, activity, *function);
	json_array_end(&array);
	array = json_array_begin(out, "calls");
	ARRAY_FOR(call, &activity->calls)
		JSON_ARRAY_ADD(&array, call->time - origin, call->duration, call->depth,
			       frame_id(writer, call->function));
	json_array_end(&array);
}

static void print_thread(const struct calls_writer *writer, const struct thread_calls *calls,
			 size_t *row_of)
{
	struct tw_thread thread = *calls->thread;

	thread.instructions = writer->graph.node_totals[calls->root];
	if (!thread.instructions)
		return;
	json_begin(writer->out, "thread");
	json_number(writer->out, "input", writer->page->inputs_added);
	json_thread(writer->out, &thread);
	print_tree(writer, calls, row_of);
	/* A thread whose CPU has no timestamps has no place in time. */
	if (calls->activity.last_time)
		print_activity(writer, &calls->activity);
	json_end(writer->out);
}

static enum tw_status print_calls(struct calls_writer *writer)
{
	size_t *row_of = calloc(writer->tree.nodes.count + 1, sizeof(*row_of));

	if (!row_of)
		return TW_ENOMEM;
	choose_what_fits(writer);
	print_graph(writer);
	ARRAY_FOR(calls, &writer->threads)
		print_thread(writer, calls, row_of);
	writer->page->frames_added += writer->graph.functions.count;
	free(row_of);
	return TW_OK;
}

enum tw_status html_add_calls(struct html_page *page, const struct tw_capture *capture,
			      const struct tw_decode_opts *opts)
{
	struct calls_writer writer = { .page = page, .out = &page->out };
	struct tw_decode_opts of_all_times = *opts;
	struct tw_history *history;

	of_all_times.filters &= ~(uint32_t)TW_FILTER_TIME;
	TRY(history_new_of_all_threads(capture, &of_all_times, &history));
	history->keeps_cycles = html_shows_cycles(capture);

	enum tw_status status = follow_threads(&writer, history, opts);

	if (status == TW_OK)
		status = print_calls(&writer);
	ARRAY_FOR(calls, &writer.threads)
		activity_free(&calls->activity);
	ARRAY_FREE(&writer.threads);
	call_graph_free(&writer.graph);
	call_tree_free(&writer.tree);
	if (status == TW_OK)
		status = html_add_timing(page, history, opts);
	tw_history_free(history);
	return status;
}
