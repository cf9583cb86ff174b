#include "analysis/history/history.h"
#include "analysis/names.h"
#include "cli/command.h"
#include "decoder/core/capture.h"
#include "formats/write/history/print.h"

#include <inttypes.h>

enum {
	DEFAULT_LAST = 100,
	/* --last goes back no further than this many items for each instruction asked for. */
	ITEMS_AN_INSTRUCTION = 1000,
};

struct history_values {
	struct number last;
	struct number from;
	struct number count;
	struct number depth;
	size_t format;
	bool calls;
	bool inlined;
	bool stats;
	bool no_tid;
};

static const char *format_name(size_t format)
{
	static const char *const names[] = { [HISTORY_TEXT] = "text",
					     [HISTORY_JSONL] = "jsonl",
					     [HISTORY_FOLDED] = "folded",
					     [HISTORY_CHROME] = "chrome" };

	return NAME_AT(names, format);
}

#define FIELD(member) .field = offsetof(struct history_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "last", .value = "N", .type = OPTION_NUMBER, FIELD(last), .least = 1, .most = UINT64_MAX,
	  .help = "the last N instructions, with the events among them (default 100)" },
	{ "from", .value = "ID", .type = OPTION_NUMBER, FIELD(from), .most = UINT64_MAX,
	  .help = "the items from this one on; the first is 0" },
	{ "count", .value = "N", .type = OPTION_NUMBER, FIELD(count), .least = 1,
	  .most = UINT64_MAX, .help = "only so many of those" },
	{ "calls", .type = OPTION_FLAG, FIELD(calls),
	  .help = "the call tree, of those items or of all" },
	{ "depth", .value = "N", .type = OPTION_NUMBER, FIELD(depth), .least = 1,
	  .most = UINT64_MAX, .help = "only so many levels of calls" },
	{ "inline", .type = OPTION_FLAG, FIELD(inlined),
	  .help = "with inlined functions among the calls" },
	{ "stats", .type = OPTION_FLAG, FIELD(stats),
	  .help = "how many instructions, events and errors there are" },
	{ "no-tid", .type = OPTION_FLAG, FIELD(no_tid),
	  .help = "the trace that names no thread, where other trace does" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format), .choice = format_name,
	  .help = "how to print; the last two are for --calls" },
	{ 0 },
};
/* clang-format on */

static bool check_options(const struct job *job, const struct history_values *values)
{
	bool pages = values->from.given || values->count.given;
	bool timed = window_is_given(&job->window);

	if (values->last.given && pages)
		return REFUSE("give either --last, or --from and --count");
	if (values->from.given && timed)
		return REFUSE("give either --from or --time");
	if (values->stats && (values->calls || values->last.given || pages || timed))
		return REFUSE("--stats covers the whole history; give it without --calls, --last, "
			      "--from, --count and --time");
	if (!values->calls && values->format > HISTORY_JSONL)
		return REFUSE("--format %s needs --calls", format_name(values->format));
	if (!values->calls && values->depth.given)
		return REFUSE("--depth needs --calls");
	if (values->no_tid && job->tid.given)
		return REFUSE("give either --tid or --no-tid");
	return !job->binary.text ||
	       REFUSE("--binary does not apply: a history holds all that its thread ran");
}

/* Narrows an interval to its last instructions. */
static enum tw_status keep_last(struct tw_history *history, uint64_t wanted,
				struct history_interval *interval)
{
	const struct tw_item *item;
	uint64_t from = interval->to;
	uint64_t found = 0;

	/* Where the code is missing, errors can go on for millions of items. */
	while (from > interval->from && found < wanted &&
	       (interval->to - from) / ITEMS_AN_INSTRUCTION < wanted) {
		TRY(tw_history_seek(history, --from, &item));
		found += item->kind == TW_ITEM_INSTRUCTION;
	}
	interval->from = from;
	return TW_OK;
}

/* The ID of the first item that is not before a bound, or the number of items. */
static enum tw_status find_bound(struct tw_history *history, const struct tw_capture *capture,
				 const struct time_window *window, const struct time_bound *bound,
				 uint64_t *id)
{
	const struct tw_history_stats *stats = tw_history_stats(history);
	bool converts = !bound->in_nanoseconds && stats->time_unit == TW_TIME_NANOSECONDS;
	uint64_t value = window_resolve(window, bound);
	uint64_t time = converts && value ? clock_nanoseconds(&capture->clock, value) : value;

	return history_id_at_time(history, time, id);
}

static bool find_window(struct job *job, const char *path, const struct tw_capture *capture,
			struct history_printer *printer)
{
	const struct time_window *window = &job->window;
	struct history_interval *interval = &printer->interval;
	uint64_t items = interval->to;
	enum tw_status status = TW_OK;

	if (!window_is_given(window))
		return true;
	if (window->from.given)
		status = find_bound(printer->history, capture, window, &window->from,
				    &interval->from);
	if (window->to.given && status == TW_OK)
		status = find_bound(printer->history, capture, window, &window->to, &interval->to);
	if (!job_end_decoding(job, path, status))
		return false;
	if (interval->from < interval->to)
		return interval->to - interval->from < items || window->effect.drops_some ||
		       window_check(window);
	return (window->effect.keeps_some || window_check(window)) &&
	       REFUSE("%s: the thread did not run in the window of --time; 'tracewalk info "
		      "--times' shows the span of the trace",
		      input_name(path));
}

static enum tw_status narrow_interval(struct history_printer *printer,
				      const struct history_values *values,
				      const struct time_window *window)
{
	struct history_interval *interval = &printer->interval;

	if (values->count.given)
		interval->to =
			MIN(interval->to, add_saturating(interval->from, values->count.value));
	else if (values->last.given)
		return keep_last(printer->history, values->last.value, interval);
	else if (!values->from.given && !values->calls && !window_is_given(window))
		return keep_last(printer->history, DEFAULT_LAST, interval);
	return TW_OK;
}

static enum tw_status print_interval(const struct history_printer *printer,
				     const struct history_values *values)
{
	if (!values->calls)
		return print_items(printer);
	if (printer->format == HISTORY_FOLDED)
		return print_folded_stacks(printer);
	return printer->format == HISTORY_CHROME ? print_chrome_trace(printer)
						 : print_call_tree(printer);
}

/* Lists those that the filter keeps, or all if opts is NULL, and returns their number. */
static size_t list_threads(const struct tw_history *history, const struct tw_decode_opts *opts,
			   struct phrase *list)
{
	const struct tw_thread *thread;
	size_t count = 0;

	for (size_t i = 0; (thread = tw_history_thread(history, i)); i++) {
		if (opts && !thread_is_selected(thread, opts))
			continue;
		count++;
		if (!thread->unit)
			phrase_add_item(list, "%d%s%s", thread->tid, *thread->name ? " " : "",
					thread->name);
		else
			phrase_add_item(list, "%s on trace ID 0x%x",
					thread->tid ? "an unknown one" : "0",
					thread->unit->trace_id);
	}
	return count;
}

static bool refuse_empty(const struct job *job, const char *name, const struct tw_history *history)
{
	struct phrase list = { 0 };

	if (!list_threads(history, NULL, &list))
		return REFUSE("%s: the history is empty: no ETM or ETE trace shows code being run; "
			      "'tracewalk info' shows what the input holds",
			      name);
	if (!job->tid.given)
		return REFUSE("%s: --no-tid matches nothing; the threads are: %s", name,
			      phrase_end_list(&list));
	return REFUSE("%s: --tid %d matches nothing; the threads are: %s", name, job->decode.tid,
		      phrase_end_list(&list));
}

static bool print(struct job *job, const struct history_values *values, const char *path,
		  const struct tw_capture *capture, struct tw_history *history)
{
	struct history_printer printer = { &job->output.out, history,
					   .format = (enum history_format)values->format };
	const struct tw_history_stats *stats = tw_history_stats(history);
	const char *name = input_name(path);
	struct phrase list = { 0 };
	size_t threads = list_threads(history, &job->decode, &list);

	if (threads > 1 && values->format > HISTORY_JSONL)
		return REFUSE("%s: several threads ran; choose with --tid or --cpu from: %s", name,
			      phrase_end_list(&list));
	if (threads > 1) {
		if (!job->quiet)
			say("%s: there are %zu histories; choose one", name, threads);
		print_threads(&printer, &job->decode, values->stats ? "stats" : "thread");
		return true;
	}
	if (values->stats) {
		print_stats(&printer);
		return true;
	}
	if (values->from.value >= stats->items)
		return REFUSE("%s: --from %" PRIu64 " is past the last item, which is %" PRIu64,
			      name, values->from.value, stats->items - 1);
	printer.interval =
		(struct history_interval){ values->from.value, stats->items,
					   values->depth.given ? values->depth.value : UINT64_MAX,
					   values->inlined };
	if (!find_window(job, path, capture, &printer))
		return false;

	enum tw_status status = narrow_interval(&printer, values, &job->window);

	return job_end_decoding(job, path,
				status == TW_OK ? print_interval(&printer, values) : status);
}

static bool show(struct job *job, const void *values, const char *path,
		 const struct tw_capture *capture)
{
	struct tw_history *history = NULL;

	/* A window chooses among the items of the whole history, which keep their IDs. */
	job->decode.filters &= ~(uint32_t)TW_FILTER_TIME;
	if (!job_end_decoding(job, path, tw_history_new(capture, &job->decode, &history)))
		return false;

	bool is_empty = !tw_history_stats(history)->thread;
	bool done = (is_empty || print(job, values, path, capture, history)) &&
		    job_report(job, path, capture, tw_history_losses(history)) &&
		    (!is_empty || refuse_empty(job, input_name(path), history));

	tw_history_free(history);
	return done;
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct history_values *values = own;

	if (!check_options(job, values))
		return EXIT_USAGE;
	job->window.is_interpolated = true;
	if (values->no_tid) {
		job->decode.filters |= TW_FILTER_TID;
		job->decode.tid = -1;
	}
	return job_run_on_capture(job, values, show);
}

const struct command history_command = {
	.name = "history",
	.summary = "show what a thread ran, instruction by instruction or call by call",
	.operands = "INPUT",
	.details = "Shows one thread's past. If several threads ran and none is chosen, it lists\n"
		   "them. Where the trace names no threads, each CPU has a history.\n",
	.examples =
		"  tracewalk history perf.data --sysroot rootfs --last 200\n"
		"  tracewalk history perf.data --tid 1234 --calls --depth 4\n"
		"  tracewalk history perf.data --calls --format folded | flamegraph.pl >app.svg\n",
	.least_operands = 1,
	.most_operands = 1,
	.options = options,
	.values_size = sizeof(struct history_values),
	.shared_options = CAPTURE_OPTIONS | TIME_OPTIONS,
	.run = run,
};
