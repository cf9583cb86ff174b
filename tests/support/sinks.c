#include "tests/support/sinks.h"

#include "analysis/branch_lists/lists.h"
#include "tests/support/reference.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>

static void describe_range(struct lines *lines, const struct tw_element *element)
{
	const struct tw_range *range = &element->range;

	lines_add(lines, "%" PRIx64 "-%" PRIx64 " %u %c", range->start, range->end,
		  range->instructions, range->taken ? 'E' : 'N');
}

/* Unit by unit, since only a unit's own order is fixed. */
static struct lines ranges_of(const struct tw_capture *capture, const struct element_list *elements)
{
	struct lines lines = { 0 };

	ARRAY_FOR(unit, &capture->units)
		ARRAY_FOR(element, elements)
			if (element->kind == TW_ELEMENT_RANGE && element->unit == &unit->info)
				describe_range(&lines, element);
	return lines;
}

static bool ranges_match(const char *what, const struct tw_capture *capture,
			 const struct element_list *got, const struct element_list *wanted)
{
	struct lines got_lines = ranges_of(capture, got), wanted_lines = ranges_of(capture, wanted);

	return lines_match(what, &got_lines, &wanted_lines);
}

static bool has_kind(const struct element_list *elements, enum tw_element_kind kind)
{
	ARRAY_FOR(element, elements)
		if (element->kind == kind)
			return true;
	return false;
}

static bool reference_agrees(const struct tw_capture *capture, const struct element_list *elements,
			     struct sink_checks *made)
{
	struct element_list wanted = { 0 };
	bool good = true;

	if (!has_kind(elements, TW_ELEMENT_GAP) && reference_ranges(capture, &wanted)) {
		good = ranges_match("the ranges and the reference's", capture, elements, &wanted);
		made->reference++;
	}
	ARRAY_FREE(&wanted);
	return good;
}

/* A digest of instructions that does not depend on their order. */
struct executed_sum {
	uint64_t instructions;
	/* The sum of the addresses at which ranges begin, less those of their ends. */
	uint64_t starts;
};

static struct executed_sum sum_of_history(const struct tw_capture *capture,
					  const struct tw_thread *thread)
{
	struct tw_decode_opts *opts = TW_OPTS(
		tw_decode_opts, .tid = thread->tid, .cpu = thread->unit ? thread->unit->cpu : 0,
		.filters = TW_FILTER_TID | (thread->unit ? TW_FILTER_CPU : 0));
	struct executed_sum sum = { 0 };
	struct tw_history *history;
	const struct tw_item *item;

	REQUIRE_OK(tw_history_new(capture, opts, &history));
	while (tw_history_next(history, &item) == TW_OK) {
		uint64_t end = item->address + item->instruction.size;

		if (item->kind != TW_ITEM_INSTRUCTION)
			continue;
		sum.instructions++;
		sum.starts += item->address * item->address - end * end;
	}
	assert_int_equal(tw_history_stats(history)->instructions, sum.instructions);
	tw_history_free(history);
	return sum;
}

static bool histories_agree(const struct tw_capture *capture, const struct element_list *elements)
{
	struct executed_sum left = { 0 };
	const struct tw_thread *thread;
	struct tw_history *history;

	ARRAY_FOR(element, elements) {
		const struct tw_range *range = &element->range;

		if (element->kind != TW_ELEMENT_RANGE)
			continue;
		left.instructions += range->instructions;
		left.starts += range->start * range->start - range->end * range->end;
	}
	REQUIRE_OK(tw_history_new(capture, NULL, &history));
	for (size_t i = 0; (thread = tw_history_thread(history, i)); i++) {
		struct executed_sum sum = sum_of_history(capture, thread);

		left.instructions -= sum.instructions;
		left.starts -= sum.starts;
	}
	tw_history_free(history);
	if (left.instructions || left.starts)
		fputs("the histories have other instructions than the elements\n", stderr);
	return !left.instructions && !left.starts;
}

/* Lists do not end a range at a wait, so ranges are compared by their sum. */
static void describe_range_counts(struct lines *lines, const struct tw_binary *binary,
				  const struct tw_range_count *ranges, size_t count)
{
	uint64_t instructions = 0, starts = 0, not_taken = 0;

	for (const struct tw_range_count *range = ranges; range < ranges + count; range++) {
		instructions += range->count * range->instructions;
		starts += range->count * (range->start * range->start - range->end * range->end);
		not_taken += range->not_taken * range->end;
	}
	if (instructions)
		lines_add(lines, "%s %" PRIu64 " %" PRIx64 " %" PRIx64, tw_binary_path(binary),
			  instructions, starts, not_taken);
}

/* A list names a binary by its path, which pieces of code in memory may share. */
static bool has_namesakes(const struct tw_capture *capture)
{
	const struct mapping *a, *b;
	int32_t pid;

	for (size_t i = 0; (a = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		for (size_t k = 0; k < i && (b = spaces_mapping_at(capture->spaces, k, &pid)); k++)
			if (a->binary != b->binary && binary_same(a->binary, b->binary))
				return true;
	return false;
}

/* Lists, of counts or of packets, may lose what counts keep, but only if they say so. */
static bool branch_lists_agree(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			       bool of_packets, struct sink_checks *made)
{
	struct lines got = { 0 }, wanted = { 0 };
	const struct tw_binary_counts *binary;
	struct count_table table = { 0 };
	struct tw_branch_lists *lists;
	struct tw_counts *counts;

	REQUIRE_OK(tw_branch_lists_new(&lists));
	REQUIRE_OK(of_packets ? lists_collect(lists, capture, opts, NULL)
			      : tw_branch_lists_add(lists, capture, opts));
	REQUIRE_OK(lists_count(lists, TW_WALKER_FAST, &table, &lists->losses));
	REQUIRE_OK(count_table_sort(&table));
	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_counts_add(counts, capture, opts));
	if (!has_namesakes(capture) && !lists->losses.entries.count &&
	    !tw_losses_get(tw_counts_losses(counts), 0)) {
		ARRAY_FOR(part, &table.binaries)
			describe_range_counts(&got, part->binary, part->ranges.items,
					      part->ranges.count);
		for (size_t i = 0; (binary = tw_counts_binary(counts, i)); i++)
			describe_range_counts(&wanted, binary->binary, binary->ranges,
					      binary->range_count);
		made->branch_lists++;
	}
	count_table_free(&table);
	tw_counts_free(counts);
	tw_branch_lists_free(lists);
	lines_sort(&got);
	lines_sort(&wanted);
	return lines_match("the counts through branch lists", &got, &wanted);
}

/* The time that a filter sees: the last timestamp before it in its run, or else the first after. */
static uint64_t time_of(const struct element_list *all, const struct tw_element *element)
{
	uint64_t time = 0;
	bool has_time = false;

	ARRAY_FOR(other, all) {
		if (other > element && has_time)
			break;
		if (other->kind == TW_ELEMENT_TIMESTAMP && other->unit == element->unit &&
		    other->run == element->run) {
			time = other->timestamp.value;
			has_time = true;
		}
	}
	return time;
}

static bool is_kept(const struct element_list *all, const struct tw_element *element,
		    const struct tw_decode_opts *opts)
{
	if (opts->filters & TW_FILTER_TID)
		return element->tid == opts->tid;
	return !opts->filters || time_of(all, element) >= opts->time_from;
}

static bool agree_under(const struct tw_capture *capture, const struct element_list *all,
			const struct tw_decode_opts *opts, struct sink_checks *made)
{
	struct element_list got = decode_elements(capture, opts, 0, NULL), wanted = { 0 };
	bool good;

	ARRAY_FOR(element, all)
		if (element->kind == TW_ELEMENT_RANGE && is_kept(all, element, opts))
			REQUIRE(ARRAY_PUSH(&wanted, *element), "out of memory");
	good = ranges_match("the ranges", capture, &got, &wanted);
	good &= counts_match_elements(capture, opts);
	good &= branch_lists_agree(capture, opts, false, made);
	good &= branch_lists_agree(capture, opts, true, made);
	if (!good)
		fprintf(stderr, "  under the filters %#x\n", opts->filters);
	ARRAY_FREE(&got);
	ARRAY_FREE(&wanted);
	return good;
}

/* The first of a kind from the middle on, or else the last before it; or NULL. */
static const struct tw_element *middle_of_kind(const struct element_list *all,
					       enum tw_element_kind kind)
{
	const struct tw_element *found = NULL;

	for (size_t i = 0; i < all->count && !(found && i > all->count / 2); i++)
		found = all->items[i].kind == kind ? &all->items[i] : found;
	return found;
}

static bool agree_under_filters(const struct tw_capture *capture, const struct element_list *all,
				struct sink_checks *made)
{
	const struct tw_element *range = middle_of_kind(all, TW_ELEMENT_RANGE);
	const struct tw_element *time = middle_of_kind(all, TW_ELEMENT_TIMESTAMP);
	bool good = agree_under(capture, all, TW_OPTS(tw_decode_opts, .filters = 0), made);

	if (range)
		good &= agree_under(
			capture, all,
			TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TID, .tid = range->tid), made);
	if (time)
		good &= agree_under(capture, all,
				    TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TIME,
					    .time_from = time->timestamp.value,
					    .time_to = UINT64_MAX),
				    made);
	made->thread_filters += range && range->tid > 0;
	made->time_filters += !!time;
	return good;
}

bool sinks_agree(struct tw_capture *capture, struct sink_checks *made)
{
	static const struct tuning tunings[] = {
		{ .no_segments = true },
		{ .segment_entries = 4, .read_size = 48, .portable = true },
		{ 0 },
	};
	struct element_list all;
	bool good;

	capture->tuning = tunings[0];
	all = decode_elements(capture, NULL, 0, NULL);
	good = reference_agrees(capture, &all, made);
	FOR_ROWS(tuning, tunings) {
		capture->tuning = *tuning;
		good &= agree_under_filters(capture, &all, made);
		good &= histories_agree(capture, &all);
	}
	ARRAY_FREE(&all);
	return good;
}
