#include "analysis/coverage/executed.h"

#include "base/sort.h"
#include "image/binary.h"

/* Where a range begins or ends. Between two of these, every instruction ran equally often. */
struct boundary {
	uint64_t address;
	uint64_t count;
	bool begins;
};

uint64_t instruction_total(const struct tw_binary_counts *counts)
{
	uint64_t total = 0;

	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		total = add_saturating(total,
				       multiply_saturating(range->count, range->instructions));
	}
	return total;
}

enum tw_status executed_decode(const struct executed *executed, enum tw_isa isa, uint64_t address,
			       struct counted_instruction *instruction)
{
	struct stretch stretch;

	TRY(scan_binary(executed->scanner, executed->counts->binary, isa, address, 1, &stretch));
	*instruction = (struct counted_instruction){ .address = address,
						     .displacement = stretch.displacement,
						     .size = stretch.last_size,
						     .isa = (uint8_t)isa,
						     .waypoint = stretch.waypoint,
						     .branch_flags = stretch.branch_flags };
	return TW_OK;
}

static enum tw_status add_instructions(struct executed *executed, enum tw_isa isa, uint64_t start,
				       uint64_t end, uint64_t count)
{
	struct counted_instruction instruction;

	for (uint64_t at = start; at - start < end - start; at += instruction.size) {
		TRY(executed_decode(executed, isa, at, &instruction));
		if (!instruction.size)
			break;
		instruction.count = count;
		if (!ARRAY_PUSH(&executed->instructions, instruction))
			return TW_ENOMEM;
	}
	return TW_OK;
}

static enum tw_status sweep(struct executed *executed, enum tw_isa isa, struct boundary *items,
			    size_t length)
{
	uint64_t count = 0;
	int64_t carries = 0; /* out of count, so that it is right again after a sum too large */

	if (!sort_by_first_word(items, length, sizeof(*items), NULL))
		return TW_ENOMEM;
	for (size_t i = 0; i + 1 < length; i++) {
		if (items[i].begins)
			carries += __builtin_add_overflow(count, items[i].count, &count);
		else
			carries -= __builtin_sub_overflow(count, items[i].count, &count);
		if (count || carries)
			TRY(add_instructions(executed, isa, items[i].address, items[i + 1].address,
					     carries ? UINT64_MAX : count));
	}
	return TW_OK;
}

static enum tw_status add_ranges(struct executed *executed, enum tw_isa isa)
{
	const struct tw_binary_counts *counts = executed->counts;
	struct boundary *all = calloc(2 * counts->range_count + 1, sizeof(*all));
	size_t length = 0;

	if (!all)
		return TW_ENOMEM;
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		if (range->isa != isa || range->start >= range->end)
			continue;
		all[length++] = (struct boundary){ range->start, range->count, true };
		all[length++] = (struct boundary){ range->end, range->count, false };
	}

	enum tw_status status = sweep(executed, isa, all, length);

	free(all);
	return status;
}

static size_t index_from(const struct executed *executed, uint64_t address)
{
	size_t index;

	PARTITION_POINT(index, executed->instructions.count,
			executed->instructions.items[index].address < address);
	return index;
}

const struct counted_instruction *executed_from(const struct executed *executed, uint64_t address)
{
	size_t index = index_from(executed, address);

	return index < executed->instructions.count ? &executed->instructions.items[index] : NULL;
}

const struct counted_instruction *executed_at(const struct executed *executed, uint64_t address)
{
	const struct counted_instruction *instruction = executed_from(executed, address);

	return instruction && instruction->address == address ? instruction : NULL;
}

/* A branch can end several ranges, and lie inside others, where it was not taken. */
static void add_outcomes(struct executed *executed)
{
	for (size_t i = 0; i < executed->counts->range_count; i++) {
		const struct tw_range_count *range = &executed->counts->ranges[i];
		size_t index = index_from(executed, range->last);

		if (index == executed->instructions.count)
			continue;

		struct counted_instruction *last = &executed->instructions.items[index];
		uint64_t taken = range->count - MIN(range->not_taken, range->count);

		if (last->address == range->last && is_branch(last->waypoint))
			last->taken = MIN(add_saturating(last->taken, taken), last->count);
	}
}

static int compare_instructions(const void *left, const void *right)
{
	const struct counted_instruction *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->isa, b->isa);
}

enum tw_status executed_init(struct executed *executed, const struct tw_binary_counts *counts)
{
	*executed = (struct executed){ .counts = counts,
				       .scanner = scanner_new(TW_WALKER_FAST),
				       .unplaced = instruction_total(counts) };
	if (!executed->scanner)
		return TW_ENOMEM;
	for (enum tw_isa isa = TW_ISA_A64; isa <= TW_ISA_T32; isa++)
		TRY(add_ranges(executed, isa));
	if (!sort_by_first_word(executed->instructions.items, executed->instructions.count,
				sizeof(struct counted_instruction), compare_instructions))
		return TW_ENOMEM;
	add_outcomes(executed);
	ARRAY_FOR(instruction, &executed->instructions)
		executed->unplaced -= MIN(executed->unplaced, instruction->count);
	return TW_OK;
}

uint64_t executed_entries(const struct executed *executed, const struct tw_symbol *function)
{
	const struct counted_instruction *first = executed_at(executed, function->address);

	if (!first)
		return 0;

	const struct counted_instruction *last = ARRAY_LAST(&executed->instructions);
	uint64_t entries = first->count;

	for (const struct counted_instruction *at = first;
	     at <= last && tw_binary_symbol(executed->counts->binary, at->address) == function;
	     at++)
		if (at->waypoint == TW_WAYPOINT_DIRECT && !(at->branch_flags & TW_BRANCH_CALL) &&
		    instruction_target(at) == function->address)
			entries -= MIN(entries, at->taken);
	/* A trace can begin inside the loop. */
	return MAX(entries, 1);
}

void executed_free(struct executed *executed)
{
	ARRAY_FREE(&executed->instructions);
	scanner_free(executed->scanner);
}
