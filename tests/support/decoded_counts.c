/* Counts as text, from tw_counts and, independently, by adding up tw_elements. */
#include "analysis/counts/counts.h"
#include "analysis/counts/workers.h"
#include "decoder/stream/run_input.h"
#include "disasm/scanner.h"
#include "tests/support/decoded.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>

/* A range or an edge. Equal ones have equal names. */
struct sum {
	char name[160];
	uint64_t count;
	uint64_t not_taken;
};

struct sums {
	struct sum *items;
	size_t count;
	size_t capacity;
	unsigned shown;
};

static void add_range(struct sums *sums, const struct tw_binary *binary,
		      const struct tw_range_count *range)
{
	struct sum sum = { .count = range->count, .not_taken = range->not_taken };
	int length = snprintf(sum.name, sizeof(sum.name), "%" PRIx64 "-%" PRIx64, range->start,
			      range->end);

	if (sums->shown & SHOW_DETAIL)
		snprintf(sum.name + length, sizeof(sum.name) - length,
			 " in %s, last %" PRIx64 ", %u of set %d", tw_binary_path(binary),
			 range->last, range->instructions, range->isa);
	REQUIRE(ARRAY_PUSH(sums, sum), "out of memory");
}

static void add_edge(struct sums *sums, const struct tw_binary *binary,
		     const struct tw_branch_count *edge)
{
	struct sum sum = { .count = edge->count };
	int length = edge->to_binary
			     ? snprintf(sum.name, sizeof(sum.name), "%" PRIx64 ">%" PRIx64,
					edge->from, edge->to)
			     : snprintf(sum.name, sizeof(sum.name), "%" PRIx64 ">?", edge->from);

	if (sums->shown & SHOW_DETAIL)
		snprintf(sum.name + length, sizeof(sum.name) - length, " from %s to %s",
			 tw_binary_path(binary),
			 edge->to_binary ? tw_binary_path(edge->to_binary) : "nothing");
	REQUIRE(ARRAY_PUSH(sums, sum), "out of memory");
}

static int compare_sums(const void *a, const void *b)
{
	return strcmp(((const struct sum *)a)->name, ((const struct sum *)b)->name);
}

/* Frees the sums. */
static struct lines describe_sums(struct sums *sums, bool merge)
{
	struct lines lines = { 0 };

	ARRAY_SORT(sums, compare_sums);
	ARRAY_FOR(sum, sums) {
		if (merge && sum != ARRAY_LAST(sums) && !compare_sums(sum, sum + 1)) {
			sum[1].count += sum->count;
			sum[1].not_taken += sum->not_taken;
		} else if (sum->not_taken) {
			lines_add(&lines, "%s x%" PRIu64 " n%" PRIu64, sum->name, sum->count,
				  sum->not_taken);
		} else {
			lines_add(&lines, "%s x%" PRIu64, sum->name, sum->count);
		}
	}
	ARRAY_FREE(sums);
	lines_sort(&lines);
	return lines;
}

struct lines describe_sum(struct tw_counts *counts, unsigned shown, struct lines *losses)
{
	const struct tw_binary_counts *binary;
	struct sums sums = { .shown = shown };

	for (size_t i = 0; (binary = tw_counts_binary(counts, i)); i++) {
		for (size_t k = 0; k < binary->range_count; k++)
			add_range(&sums, binary->binary, &binary->ranges[k]);
		for (size_t k = 0; k < binary->branch_count; k++)
			add_edge(&sums, binary->binary, &binary->branches[k]);
	}
	if (losses)
		describe_losses(losses, tw_counts_losses(counts), shown);
	tw_counts_free(counts);
	return describe_sums(&sums, false);
}

struct lines describe_counts(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			     unsigned shown, struct lines *losses)
{
	struct tw_counts *counts;

	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_counts_add(counts, capture, opts));
	return describe_sum(counts, shown, losses);
}

/* The same, with the binaries that the trace shows to be wrong still in. */
static struct lines describe_all_counts(const struct tw_capture *capture,
					const struct tw_decode_opts *opts, struct lines *losses)
{
	struct count_table table = { .wraps = true };
	struct tw_decode_opts ours;
	struct tw_counts *counts;

	REQUIRE_OK(decode_opts_copy(&ours, opts));
	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(count_flow(capture, &ours, &table, &counts->losses));
	REQUIRE_OK(counts_merge(counts, &table));
	count_table_free(&table);
	decode_opts_free(&ours);
	return describe_sum(counts, SHOW_ALL, losses);
}

struct decode_stats stats_of_decoding(const struct tw_capture *capture, enum sink sink)
{
	struct capture_input input = { 0 };
	struct decode_stats stats;

	REQUIRE_OK(capture_input_init(&input, capture, NULL, sink));
	input.decoder->thread.takes_references = sink == SINK_ELEMENTS; /* as the iterator does */
	while (capture_input_drain(&input) == TW_OK)
		;
	stats = input.decoder->thread.stats;
	capture_input_free(&input);
	return stats;
}

static struct code code_at(const struct tw_capture *capture, const struct tw_element *element,
			   uint64_t address)
{
	struct attribution_query query = attribution_query_of(
		capture, (const struct run *)element->run, (const struct unit *)element->unit);

	attribution_query_at(&query, element->offset);

	struct view view = spaces_view(capture->spaces, element->tid, query.span, &(uint64_t){ 0 });

	return spaces_find(capture->spaces, &view, MEMORY_ANY, address);
}

/* No element gives a direct branch's target, so it is looked up in the code. */
static struct tw_target direct_target(const struct tw_capture *capture, struct scanner *scanner,
				      const struct tw_element *element)
{
	const struct tw_range *range = &element->range;
	uint64_t address = range->end - range->last_size;
	uint8_t bytes[4];
	struct scan_request request = { bytes, range->last_size, .limit = 1, .address = address,
					.isa = range->isa };
	struct stretch branch;
	struct code code;

	for (size_t i = 0; i < range->last_size; i++) {
		code = code_at(capture, element, address + i);
		REQUIRE(code.bytes, "a range ends at %" PRIx64 ", which has no code", range->end);
		bytes[i] = code.bytes[address + i - code.start];
	}
	REQUIRE_OK(scanner_scan(scanner, &request, &branch));
	address += branch.displacement;
	if (range->isa != TW_ISA_A64)
		address = (uint32_t)address;
	code = code_at(capture, element, address);
	return (struct tw_target){ address, code.bytes ? code.binary : NULL,
				   code.address + (address - code.start) };
}

/* Adds a range, in a part for each file that it runs through. Returns the last part. */
static struct tw_range add_parts(struct sums *sums, const struct tw_capture *capture,
				 const struct tw_element *element)
{
	struct tw_range rest = element->range;
	uint64_t last = rest.end - rest.last_size;
	struct code code = code_at(capture, element, rest.start);

	while (code.binary == rest.binary && code.last < last) {
		struct tw_range_count part = { .start = rest.binary_start,
					       .count = 1,
					       .isa = rest.isa };
		uint64_t at = rest.start;

		for (size_t size; at <= code.last; at += size, part.instructions++) {
			bool is_narrow =
				rest.isa == TW_ISA_T32 && code.bytes[at - code.start + 1] < 0xe8;

			size = is_narrow ? 2 : 4;
			part.last = part.start + (at - rest.start);
		}
		part.end = part.start + (at - rest.start);
		add_range(sums, rest.binary, &part);
		code = code_at(capture, element, at);
		rest.start = at;
		rest.binary = code.binary;
		rest.binary_start = code.address + (at - code.start);
		rest.instructions -= part.instructions;
	}
	add_range(sums, rest.binary,
		  &(struct tw_range_count){ .start = rest.binary_start,
					    .last = rest.binary_start + (last - rest.start),
					    .end = rest.binary_start + (rest.end - rest.start),
					    .count = 1,
					    .not_taken = range_ends_in_branch(&rest) && !rest.taken,
					    .instructions = rest.instructions,
					    .isa = rest.isa });
	return rest;
}

static uint64_t last_address(const struct tw_range *range)
{
	return range->binary_start + (range->end - range->start) - range->last_size;
}

static void add_taken(struct sums *sums, const struct tw_range *from, struct tw_target to)
{
	add_edge(sums, from->binary,
		 &(struct tw_branch_count){ last_address(from), to.binary_address, to.binary, 1 });
}

/* The offsets and units of Q and exception packets, whose ranges say nothing of a last branch. */
static struct table packets_without_outcome(const struct tw_capture *capture,
					    const struct tw_decode_opts *opts)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	struct table table = { 0 };

	REQUIRE_OK(tw_packets_new(capture, opts, &packets));
	while (tw_packets_next(packets, &packet) == TW_OK)
		if (packet->kind == TW_PACKET_Q || packet->kind == TW_PACKET_EXCEPTION)
			REQUIRE(table_put(&table, packet->offset, (uintptr_t)packet->unit),
				"out of memory");
	tw_packets_free(packets);
	return table;
}

static void add_up_unit(struct sums *sums, const struct tw_capture *capture,
			const struct table *no_outcome, const struct element_list *elements,
			const struct tw_unit *unit, bool is_filtered)
{
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);
	const struct tw_range *range = NULL;
	struct tw_range last_part;

	ARRAY_FOR(element, elements) {
		if (element->unit != unit)
			continue;
		if (element->kind == TW_ELEMENT_TARGET && !element->target.of_exception) {
			const struct tw_target *target = &element->target;

			/* A window of time, or another thread, can begin between the two. */
			REQUIRE(is_filtered || (range && range->taken &&
						target->from == last_address(range) &&
						target->from_binary == range->binary),
				"the target at offset %" PRIu64 " has no branch", element->offset);
			add_edge(sums, target->from_binary,
				 &(struct tw_branch_count){ target->from, target->binary_address,
							    target->binary, 1 });
			range = NULL;
		}
		if (element->kind != TW_ELEMENT_RANGE)
			continue;
		last_part = add_parts(sums, capture, element);
		range = &last_part;
		if (range->waypoint == TW_WAYPOINT_DIRECT && range->taken &&
		    !table_find(no_outcome, element->offset, (uintptr_t)unit)) {
			add_taken(sums, range, direct_target(capture, scanner, element));
			range = NULL;
		}
	}
	scanner_free(scanner);
}

bool counts_match_elements(const struct tw_capture *capture, const struct tw_decode_opts *opts)
{
	struct lines counted_losses = { 0 }, losses = { 0 }, added;
	struct lines counted = describe_all_counts(capture, opts, &counted_losses);
	struct element_list elements = decode_elements(capture, opts, SHOW_ALL, &losses);
	struct sums sums = { .shown = SHOW_ALL };
	struct table no_outcome = packets_without_outcome(capture, opts);
	bool same_losses;

	for (size_t i = 0; tw_capture_unit(capture, i); i++)
		add_up_unit(&sums, capture, &no_outcome, &elements, tw_capture_unit(capture, i),
			    opts && opts->filters);
	table_free(&no_outcome);
	ARRAY_FREE(&elements);
	added = describe_sums(&sums, true);
	same_losses = lines_match("the losses of counts and of elements", &counted_losses, &losses);
	return lines_match("counts and the sums of elements", &counted, &added) && same_losses;
}

bool counts_agree(const struct tw_capture *capture, const struct tw_capture *other,
		  const struct tw_decode_opts *opts)
{
	struct tw_decode_opts serial = *opts;
	struct lines got_losses = { 0 }, wanted_losses = { 0 };

	serial.threads = 1;

	struct lines got = describe_counts(other, opts, SHOW_ALL, &got_losses);
	struct lines wanted = describe_counts(capture, &serial, SHOW_ALL, &wanted_losses);
	bool same_counts = lines_match("the counts", &got, &wanted);

	return lines_match("the losses", &got_losses, &wanted_losses) && same_counts;
}
