/* Lists for code that is at hand. They count as those of its packets would, and are far fewer. */
#include "analysis/branch_lists/lists.h"
#include "analysis/instructions.h"
#include "base/sort.h"
#include "disasm/blocks.h"

struct lister {
	struct tw_branch_lists *lists;
	struct count_part *part;
	struct scanner *scanner;
	uint32_t binary_index;
	bool is_kernel;
};

static enum tw_status add(const struct lister *lister, struct branch_list list, bool taken)
{
	list.binary_index = lister->binary_index;
	return lists_add(lister->lists, list, &(uint8_t){ taken });
}

/* Several ranges can end in one branch. Any way of sharing its targets out gives the same sums. */
static enum tw_status add_targets(const struct lister *lister, struct branch_list *list,
				  uint64_t from)
{
	const struct count_part *part = lister->part;
	size_t at;

	PARTITION_POINT(at, part->branches.count, part->branches.items[at].from < from);
	for (; list->count && at < part->branches.count && part->branches.items[at].from == from;
	     at++) {
		struct tw_branch_count *edge = &part->branches.items[at];
		struct branch_list share = *list;

		if (edge->to_binary != part->binary)
			continue;
		share.count = MIN(list->count, edge->count);
		share.target = edge->to;
		list->count -= share.count;
		edge->count -= share.count;
		TRY(add(lister, share, true));
	}
	return TW_OK;
}

/* Whoever reads the list has only the kernel's files, which lack its patches. */
static void tell_waypoint(const struct lister *lister, struct branch_list *list, uint64_t address)
{
	const struct segment *segment = binary_segment(lister->part->binary, address);

	list->waypoint = load_le32(segment->bytes + (address - segment->address));
	list->waypoint_offset = (uint32_t)(address - list->position);
}

static enum tw_status add_range(const struct lister *lister, const struct tw_range_count *range)
{
	for (uint64_t at = range->start; at < range->end;) {
		struct branch_list list = { .position = at | (range->isa == TW_ISA_T32),
					    .count = range->count,
					    .atom_count = 1 };
		struct stretch stretch;

		TRY(scan_binary(lister->scanner, lister->part->binary, range->isa, at,
				(uint32_t)MIN(range->end - at, UINT32_MAX / 2), &stretch));
		at += stretch.size;
		if (stretch.waypoint == TW_WAYPOINT_NONE) {
			list.atom_count = 0;
			list.exception_address = range->end;
			return add(lister, list, false);
		}
		if (lister->is_kernel && range->isa == TW_ISA_A64)
			tell_waypoint(lister, &list, at - A64_SIZE);
		/* Before a Source Address, a range has passed branches. */
		list.count = at < range->end ? range->count : range->not_taken;
		TRY(add(lister, list, false));
		list.count = range->count - list.count;
		if (stretch.waypoint == TW_WAYPOINT_INDIRECT)
			TRY(add_targets(lister, &list, range->last));
		TRY(add(lister, list, true));
	}
	return TW_OK;
}

enum tw_status lists_add_counts(struct tw_branch_lists *lists, struct count_part *part,
				struct scanner *scanner)
{
	struct lister lister = { lists, part, scanner, 0, false };

	if (!part->ranges.count)
		return TW_OK;
	lister.is_kernel = is_kernel_code(part->binary);
	TRY(lists_add_binary(lists, &(struct list_binary){ .binary = part->binary },
			     &lister.binary_index));
	ARRAY_FOR(range, &part->ranges)
		TRY(add_range(&lister, range));
	return TW_OK;
}
