#include "analysis/profile/address_pairs.h"

#include "analysis/instructions.h"
#include "base/sort.h"
#include "disasm/blocks.h"

void pairs_sort(struct address_pairs *pairs)
{
	size_t count = pairs->list.count;

	if (!pairs->unsorted)
		return;
	pairs->failed |= !sort_by_first_word(pairs->list.items, count, sizeof(struct address_pair),
					     compare_pairs);
	pairs->list.count = 0;
	for (size_t i = 0; i < count; i++)
		pairs_add(pairs, pairs->list.items[i]);
	pairs->unsorted = false;
}

void pairs_add_ranges(struct address_pairs *pairs, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		pairs_add(pairs,
			  (struct address_pair){ range->start, range->last, range->count, 0 });
	}
}

bool lacks_ranges(const struct tw_binary_counts *counts, bool sampled)
{
	for (size_t i = 0; sampled && i < counts->range_count; i++)
		if (counts->ranges[i].count)
			return false;
	return sampled;
}

void pairs_add_lone_branches(struct address_pairs *pairs, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		pairs_add(pairs,
			  (struct address_pair){ range->last, range->last, range->not_taken, 0 });
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];

		pairs_add(pairs, (struct address_pair){ edge->from, edge->from, edge->count, 0 });
	}
}

enum tw_status executed_init_samples(struct executed *executed,
				     const struct tw_binary_counts *counts, bool sampled)
{
	struct address_pairs pairs = { 0 };
	struct counted_instruction branch = { 0 };

	TRY(executed_init(executed, counts));
	if (lacks_ranges(counts, sampled))
		pairs_add_lone_branches(&pairs, counts);
	pairs_sort(&pairs);
	ARRAY_FOR(pair, &pairs.list) {
		pairs.failed |=
			executed_decode(executed, TW_ISA_A64, pair->first, &branch) != TW_OK;
		branch.count = pair->count;
		pairs.failed |= !ARRAY_PUSH(&executed->instructions, branch);
	}
	return pairs_finish(&pairs);
}

void pairs_add_edges(struct address_pairs *pairs, const struct tw_binary_counts *counts,
		     const struct incoming_edges *all_incoming)
{
	size_t count;
	const struct tw_branch_count *const *incoming =
		incoming_edges_of(all_incoming, counts->binary, &count);

	for (size_t i = 0; i < count; i++) {
		const struct tw_branch_count *edge = incoming[i];

		pairs_add(pairs,
			  (struct address_pair){ 0, edge->to, edge->count, edge->mispredicted });
	}
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];
		uint64_t to = edge->to_binary == counts->binary ? edge->to : 0;

		pairs_add(pairs,
			  (struct address_pair){ edge->from, to, edge->count, edge->mispredicted });
	}
}

/* How many ranges began at an address. */
static uint64_t entries_at(const struct tw_binary_counts *counts, uint64_t address)
{
	uint64_t sum = 0;
	size_t i;

	PARTITION_POINT(i, counts->range_count, counts->ranges[i].start < address);
	for (; i < counts->range_count && counts->ranges[i].start == address; i++)
		sum = add_saturating(sum, counts->ranges[i].count);
	return sum;
}

/* Does the flow come back to the next instruction: after a call, an ISB or an exception? */
static enum tw_status resumes(struct scanner *scanner, const struct tw_binary *binary,
			      const struct tw_range_count *range, bool *answer)
{
	struct stretch last;

	TRY(scan_binary(scanner, binary, range->isa, range->last, 1, &last));
	*answer = last.size && (last.branch_flags & TW_BRANCH_CALL || !is_branch(last.waypoint));
	return TW_OK;
}

/* Some calls never return, so a step counts no more often than its far end was reached. */
void pairs_add_resumptions(struct address_pairs *pairs, const struct tw_binary_counts *counts)
{
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);
	struct address_pairs steps = { .failed = !scanner };

	for (size_t i = 0; !steps.failed && i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];
		bool comes_back = false;

		steps.failed = resumes(scanner, counts->binary, range, &comes_back) != TW_OK;
		if (comes_back && range->count > range->not_taken)
			pairs_add(&steps,
				  (struct address_pair){ range->last, range->end,
							 range->count - range->not_taken, 0 });
	}
	pairs_sort(&steps);
	ARRAY_FOR(step, &steps.list) {
		step->count = MIN(step->count, entries_at(counts, step->second));
		pairs_add(pairs, *step);
	}
	pairs->failed |= pairs_finish(&steps) != TW_OK;
	scanner_free(scanner);
}

void pairs_add_not_taken(struct address_pairs *pairs, const struct tw_binary_counts *counts,
			 bool counted)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		pairs_add(pairs, (struct address_pair){ range->last, range->end,
							counted ? range->not_taken : 0,
							range->mispredicted });
	}
}

enum tw_status pairs_finish(struct address_pairs *pairs)
{
	ARRAY_FREE(&pairs->list);
	return pairs->failed ? TW_ENOMEM : TW_OK;
}
