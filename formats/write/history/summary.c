/* A history's statistics, and the list of threads. */
#include "formats/write/history/print.h"
#include "formats/write/text/columns.h"

#include <inttypes.h>

#define NANOSECONDS UINT64_C(1000000000)

static const char *const unit_names[] = {
	[TW_TIME_NONE] = "none",
	[TW_TIME_TICKS] = "ticks",
	[TW_TIME_NANOSECONDS] = "nanoseconds",
};

const char *time_text(uint64_t time, enum tw_time_unit unit, char room[TIME_TEXT_SIZE])
{
	char *at = put_decimal(room, unit == TW_TIME_NANOSECONDS ? time / NANOSECONDS : time);

	if (unit == TW_TIME_NANOSECONDS) {
		char digits[PUT_NUMBER_SIZE];

		/* A leading 1 keeps the zeros, and makes way for the point. */
		put_decimal(digits, NANOSECONDS + time % NANOSECONDS);
		digits[0] = '.';
		at = mempcpy(at, digits, strlen(".123456789"));
	}
	*at = '\0';
	return room;
}

void json_thread(struct out *out, const struct tw_thread *thread)
{
	json_id(out, "tid", thread->tid);
	json_id(out, "pid", thread->pid);
	json_string(out, "name", *thread->name ? thread->name : NULL);
	if (thread->unit) {
		json_id(out, "cpu", thread->unit->cpu);
		json_number(out, "trace_id", thread->unit->trace_id);
		json_string(out, "buffer", thread->first_run->buffer);
	}
	json_number(out, "instructions", thread->instructions);
}

/* A snapshot can hold one CPU's trace in several buffers, with a unit for each. */
static void add_choice(struct columns *columns, const struct tw_thread *thread, bool among_threads,
		       bool among_buffers)
{
	const struct tw_unit *unit = thread->unit;
	const char *tid = !thread->tid ? "--tid 0 " : among_threads ? "--no-tid " : "";
	const char *buffer = among_buffers && unit && unit->name ? thread->first_run->buffer : "";
	const char *option = *buffer ? " --buffer " : "";

	if (!unit)
		columns_add(columns, "--tid %d", thread->tid);
	else if (unit->cpu >= 0)
		columns_add(columns, "%s--cpu %d%s%s", tid, unit->cpu, option, buffer);
	else
		columns_add(columns, "%s--trace-id 0x%x%s%s", tid, unit->trace_id, option, buffer);
}

void print_threads(const struct history_printer *printer, const struct tw_decode_opts *opts,
		   const char *kind)
{
	struct columns columns = { .layout = "lrrl" };
	const struct tw_thread *thread;
	bool has_tids = false;
	bool has_buffers = false;

	for (size_t i = 0; (thread = tw_history_thread(printer->history, i)); i++) {
		has_tids |= thread->tid >= 0;
		has_buffers |= thread->first_run->buffer !=
			       tw_history_thread(printer->history, 0)->first_run->buffer;
	}
	if (printer->format == HISTORY_TEXT) {
		columns_add(&columns, "choose with");
		columns_add(&columns, "instructions");
		columns_add(&columns, "pid");
		columns_add(&columns, "name");
	}
	for (size_t i = 0; (thread = tw_history_thread(printer->history, i)); i++) {
		if (!thread_is_selected(thread, opts))
			continue;
		if (printer->format == HISTORY_JSONL) {
			json_begin(printer->out, kind);
			json_thread(printer->out, thread);
			json_end(printer->out);
			continue;
		}
		add_choice(&columns, thread, has_tids, has_buffers);
		columns_add(&columns, "%" PRIu64, thread->instructions);
		if (thread->pid >= 0)
			columns_add(&columns, "%d", thread->pid);
		else
			columns_add(&columns, "-");
		columns_add(&columns, "%s", thread->name);
	}
	if (printer->format == HISTORY_TEXT)
		columns_print(printer->out, &columns);
}

/* One of the three tables of the statistics. */
struct kind_counts {
	const char *key;
	const char *title;
	const uint64_t *counts;
	bool of_events;
};

static const char *kind_name(const struct kind_counts *table, unsigned kind)
{
	return table->of_events ? tw_item_event_name(kind) : tw_loss_name(kind);
}

static void print_kind_counts(const struct history_printer *printer,
			      const struct kind_counts *table, unsigned kinds)
{
	struct out *out = printer->out;
	const char *separator = "";
	uint64_t total = 0;

	for (unsigned kind = 0; kind < kinds; kind++)
		total += table->counts[kind];
	if (printer->format == HISTORY_JSONL)
		out_format(out, ",\"%s\":{", table->key);
	else
		out_format(out, "%-20s %12" PRIu64 "\n", table->title, total);
	for (unsigned kind = 0; kind < kinds; kind++) {
		if (!table->counts[kind])
			continue;
		if (printer->format == HISTORY_JSONL)
			out_format(out, "%s\"%s\":%" PRIu64, separator, kind_name(table, kind),
				   table->counts[kind]);
		else
			out_format(out, "  %-18s %12" PRIu64 "\n", kind_name(table, kind),
				   table->counts[kind]);
		separator = ",";
	}
	if (printer->format == HISTORY_JSONL)
		out_char(out, '}');
}

static void print_title(struct out *out, const struct tw_thread *thread)
{
	if (thread->tid >= 0)
		out_format(out, "Thread %d", thread->tid);
	if (*thread->name) {
		out_text(out, " (");
		out_safe(out, thread->name);
		out_char(out, ')');
	}
	if (thread->unit && thread->tid >= 0)
		out_text(out, " on ");
	if (thread->unit && thread->unit->cpu >= 0)
		out_format(out, "CPU %d", thread->unit->cpu);
	else if (thread->unit)
		out_format(out, "Trace ID 0x%x", thread->unit->trace_id);
	out_char(out, '\n');
}

void print_stats(const struct history_printer *printer)
{
	const struct tw_history_stats *stats = tw_history_stats(printer->history);
	const struct kind_counts tables[] = {
		{ "events", "events", stats->events, true },
		{ "errors", "errors", stats->errors, false },
		{ "fatal_errors", "fatal errors", stats->fatal_errors, false },
	};
	struct out *out = printer->out;

	if (printer->format == HISTORY_JSONL) {
		json_begin(out, "stats");
		json_thread(out, stats->thread);
		json_number(out, "items", stats->items);
	} else {
		print_title(out, stats->thread);
		out_format(out, "%-20s %12" PRIu64 "\n%-20s %12" PRIu64 "\n", "items", stats->items,
			   "instructions", stats->instructions);
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		print_kind_counts(printer, &tables[i], ARRAY_SIZE(stats->events));
	if (printer->format == HISTORY_JSONL) {
		json_name(out, "time_unit", unit_names[stats->time_unit]);
		json_number(out, "index_bytes", stats->index_bytes);
		json_end(out);
	} else {
		out_format(out, "%-20s %12s\n%-20s %12" PRIu64 "\n", "times",
			   unit_names[stats->time_unit], "index bytes", stats->index_bytes);
	}
}
