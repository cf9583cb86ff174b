#include "record/perf/outcome.h"

#include <inttypes.h>

enum {
	MAX_LIST_SIZE = 128,
	MAX_RANGE_SIZE = sizeof(",65535-65535"),
};

/* As taskset takes it, such as "0-3,8". */
struct cpu_list {
	char text[MAX_LIST_SIZE + MAX_RANGE_SIZE + sizeof("...")];
	size_t count;
};

struct outcome {
	struct cpu_list traced;
	struct cpu_list visited_untraced;
	struct cpu_list never_started;
	uint64_t lossy_runs;
	uint64_t collided_runs;
};

typedef bool pair_test(const struct event_pair *pair);

static bool is_traced(const struct event_pair *pair)
{
	return pair->pmu;
}

/* Only a thread that runs on a CPU puts records into its ring. */
static bool was_visited_untraced(const struct event_pair *pair)
{
	return !pair->pmu && pair->ring.records;
}

/* When a sink or a trace unit cannot be enabled, the kernel writes an empty, truncated run. */
static bool never_started(const struct event_pair *pair)
{
	return pair->ring.truncated_runs && !pair->ring.trace_size;
}

static struct cpu_list list_cpus(const struct event_pair *pairs, size_t count, pair_test *test)
{
	struct cpu_list list = { "", 0 };
	char *at = list.text;

	for (size_t i = 0; i < count; i++) {
		int32_t first = pairs[i].ring.cpu;

		if (!test(&pairs[i]))
			continue;
		if (at - list.text > MAX_LIST_SIZE) {
			memcpy(at, "...", sizeof("..."));
			break;
		}
		for (list.count++; i + 1 < count && test(&pairs[i + 1]) &&
				   pairs[i + 1].ring.cpu == pairs[i].ring.cpu + 1;
		     i++)
			list.count++;
		at += sprintf(at, "%s%" PRId32, at == list.text ? "" : ",", first);
		if (pairs[i].ring.cpu != first)
			at += sprintf(at, "-%" PRId32, pairs[i].ring.cpu);
	}
	return list;
}

static struct outcome sum_up(const struct event_pair *pairs, size_t count)
{
	struct outcome outcome = {
		.traced = list_cpus(pairs, count, is_traced),
		.visited_untraced = list_cpus(pairs, count, was_visited_untraced),
		.never_started = list_cpus(pairs, count, never_started),
	};

	for (size_t i = 0; i < count; i++) {
		outcome.lossy_runs += never_started(&pairs[i]) ? 0 : pairs[i].ring.lossy_runs;
		outcome.collided_runs += pairs[i].ring.collided_runs;
	}
	return outcome;
}

static void explain_untraced_cpus(const struct event *event, const struct outcome *outcome,
				  struct tw_error *words)
{
	bool one_of_spe = event->pmu->kind == PMU_SPE && !event->is_family;

	error_set(words,
		  "the program ran on CPU%s %s, which %s does not trace; %sput 'taskset -c %s' "
		  "before tracewalk",
		  plural(outcome->visited_untraced.count), outcome->visited_untraced.text,
		  event->is_family ? "arm_spe" : event->pmu->name,
		  one_of_spe ? "name the PMU arm_spe, to use all that there are, or " : "",
		  outcome->traced.text);
}

static void explain_failed_start(const struct event *event, const struct outcome *outcome,
				 struct tw_error *words)
{
	const struct cpu_list *cpus = &outcome->never_started;
	char where[sizeof(cpus->text) + sizeof(" on CPUs ")] = "";

	if (*cpus->text != '-') /* a per-thread ring has no CPU */
		snprintf(where, sizeof(where), " on CPU%s %s", plural(cpus->count), cpus->text);
	if (event->pmu->kind == PMU_SPE)
		error_set(words,
			  "sampling could not start%s, as its buffer had no room; raise "
			  "--buffer-size, and see dmesg",
			  where);
	else
		error_set(words,
			  "the sink or the trace unit could not start%s; see dmesg, stop whatever "
			  "else traces (also through sysfs), name another sink, or leave out terms "
			  "that the trace unit lacks, such as timestamp=0",
			  where);
}

static enum tw_status fail_without_trace(const struct record_job *recording,
					 const struct outcome *outcome, struct tw_error *error)
{
	struct tw_error cause;

	if (outcome->never_started.count)
		explain_failed_start(&recording->event, outcome, &cause);
	else if (outcome->visited_untraced.count)
		explain_untraced_cpus(&recording->event, outcome, &cause);
	else if (recording->event.pmu->kind == PMU_SPE)
		error_set(&cause, NO_SAMPLE_CAUSE);
	else
		error_set(&cause, "the sink got none; check that the firmware permits tracing, "
				  "name another sink, and see dmesg");
	return FAIL(error, TW_EIO, NO_TRACE "%s", cause.message);
}

/* The kernel's own records put these into the file. */
static void note_dropped(const struct record_job *recording, const struct outcome *outcome,
			 const struct ring_totals *totals)
{
	if (outcome->lossy_runs)
		recording_note(recording,
			       "trace was lost %" PRIu64 " time%s, as it came faster than it was "
			       "taken; raise --buffer-size, or trace less",
			       outcome->lossy_runs, plural(outcome->lossy_runs));
	if (outcome->collided_runs)
		recording_note(recording,
			       "samples were dropped in %" PRIu64 " run%s, as the one before was "
			       "still in flight; use a longer period than %" PRIu64,
			       outcome->collided_runs, plural(outcome->collided_runs),
			       recording->event.words[EVENT_PERIOD]);
	if (totals->lost_records)
		recording_note(recording,
			       "the kernel dropped %" PRIu64 " record%s, so mappings or trace may "
			       "be missing; record on a quieter machine, or to a faster disk",
			       totals->lost_records, plural(totals->lost_records));
}

enum tw_status report_outcome(const struct record_job *recording, const struct event_pair *pairs,
			      size_t count, const struct ring_totals *totals,
			      struct tw_error *error)
{
	struct outcome outcome = sum_up(pairs, count);
	struct tw_error loss;

	if (recording_lacks_trace(recording))
		return fail_without_trace(recording, &outcome, error);
	note_dropped(recording, &outcome, totals);
	if (outcome.never_started.count) {
		explain_failed_start(&recording->event, &outcome, &loss);
		recording_lose(recording, "%s", loss.message);
	}
	if (outcome.visited_untraced.count) {
		explain_untraced_cpus(&recording->event, &outcome, &loss);
		recording_lose(recording, "%s", loss.message);
	}
	return TW_OK;
}
