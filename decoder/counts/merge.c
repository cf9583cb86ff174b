/* Turns tallies into sorted sums, whatever the order they come in. */
#include "base/sort.h"
#include "decoder/counts/counts.h"

/* A build ID as recorders cut it, less the zeros that they extend it with; or else the path. */
struct string_key identity_of(const struct tw_binary *binary)
{
	char id[RECORDED_ID_DIGITS + 1] = { 0 };
	size_t length;

	strncpy(id, tw_binary_build_id(binary), sizeof(id) - 1);
	for (length = strlen(id); length && id[length - 1] == '0'; length--)
		id[length - 1] = '\0';

	struct string_key key = string_key(length ? id : tw_binary_path(binary));

	key.a += length != 0;
	return key;
}

int compare_binaries(const struct tw_binary *a, const struct tw_binary *b)
{
	int order;

	if (a == b || !a || !b)
		return COMPARE(a != NULL, b != NULL);
	order = strcmp(tw_binary_path(a), tw_binary_path(b));
	return order ? order : strcmp(tw_binary_build_id(a), tw_binary_build_id(b));
}

bool is_better_name(const struct tw_binary *a, const struct tw_binary *b)
{
	bool a_has_code = binary_load(a)->state == BINARY_LOADED;
	bool b_has_code = binary_load(b)->state == BINARY_LOADED;

	return a_has_code != b_has_code ? a_has_code : compare_binaries(a, b) < 0;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct tw_range_count *a = left;
	const struct tw_range_count *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->end != b->end)
		return COMPARE(a->end, b->end);
	if (a->last != b->last)
		return COMPARE(a->last, b->last);
	return a->isa != b->isa ? COMPARE(a->isa, b->isa)
				: COMPARE(a->instructions, b->instructions);
}

static int compare_branches(const void *left, const void *right)
{
	const struct tw_branch_count *a = left;
	const struct tw_branch_count *b = right;

	if (a->from != b->from)
		return COMPARE(a->from, b->from);
	return a->to != b->to ? COMPARE(a->to, b->to)
			      : compare_binaries(a->to_binary, b->to_binary);
}

static int compare_results(const void *left, const void *right)
{
	const struct tw_binary_counts *a = left;
	const struct tw_binary_counts *b = right;

	return compare_binaries(a->binary, b->binary);
}

/* Adds sorted repeats up, and drops what comes to nothing. Returns how many are left. */
static size_t fold_ranges(struct tw_range_count *ranges, size_t count, bool wraps)
{
	size_t kept = 0;

	for (size_t i = 0; i < count;) {
		struct tw_range_count sum = ranges[i++];

		for (; i < count && !compare_ranges(&sum, &ranges[i]); i++) {
			sum.count = tally_sum(wraps, sum.count, ranges[i].count);
			sum.not_taken = tally_sum(wraps, sum.not_taken, ranges[i].not_taken);
			sum.mispredicted =
				tally_sum(wraps, sum.mispredicted, ranges[i].mispredicted);
		}
		if (sum.count || sum.not_taken)
			ranges[kept++] = sum;
	}
	return kept;
}

static size_t fold_branches(struct tw_branch_count *branches, size_t count, bool wraps)
{
	size_t kept = 0;

	for (size_t i = 0; i < count;) {
		struct tw_branch_count sum = branches[i++];

		for (; i < count && !compare_branches(&sum, &branches[i]); i++) {
			sum.count = tally_sum(wraps, sum.count, branches[i].count);
			sum.mispredicted =
				tally_sum(wraps, sum.mispredicted, branches[i].mispredicted);
		}
		if (sum.count || sum.mispredicted)
			branches[kept++] = sum;
	}
	return kept;
}

static enum tw_status settle(struct binary_tally *part, bool wraps)
{
	if (!sort_by_first_word(part->ranges.items, part->ranges.count, sizeof(*part->ranges.items),
				compare_ranges) ||
	    !sort_by_first_word(part->branches.items, part->branches.count,
				sizeof(*part->branches.items), compare_branches))
		return TW_ENOMEM;
	part->ranges.count = fold_ranges(part->ranges.items, part->ranges.count, wraps);
	part->branches.count = fold_branches(part->branches.items, part->branches.count, wraps);
	return TW_OK;
}

static struct binary_tally *sum_of(struct tw_counts *counts, const struct tw_binary *binary)
{
	struct string_key key = identity_of(binary);
	uint64_t *number = table_put(&counts->identities, key.a, key.b);

	if (!number || !ARRAY_RESERVE(&counts->sums, 1))
		return NULL;
	if (!*number) {
		counts->sums.items[counts->sums.count++] =
			(struct binary_tally){ .binary = binary_retain(binary) };
		*number = counts->sums.count;
	}
	return &counts->sums.items[*number - 1];
}

/* One merge: the sums that it has added to, and the names that it has replaced. */
struct merge {
	struct tw_counts *counts;
	struct table sum_numbers; /* each binary met, to an index into the sums */
	struct table unsettled;	  /* indexes into the sums */
	ARRAY(const struct tw_binary *) replaced;
};

static enum tw_status note_binary(struct merge *merge, const struct tw_binary *binary, size_t index)
{
	uint64_t *number = table_put(&merge->sum_numbers, (uintptr_t)binary, 0);

	if (number)
		*number = index;
	return number ? TW_OK : TW_ENOMEM;
}

static enum tw_status absorb(struct merge *merge, struct binary_tally *part)
{
	struct binary_tally *sum = sum_of(merge->counts, part->binary);

	if (!sum)
		return TW_ENOMEM;

	size_t index = (size_t)(sum - merge->counts->sums.items);
	bool renames = sum->binary != part->binary && is_better_name(part->binary, sum->binary);

	TRY(note_binary(merge, part->binary, index));
	if (sum->binary != part->binary || sum->ranges.count || sum->branches.count) {
		TRY(note_binary(merge, sum->binary, index));
		if (!table_put(&merge->unsettled, index, 0))
			return TW_ENOMEM;
	}
	if (renames) {
		if (!ARRAY_PUSH(&merge->replaced, sum->binary))
			return TW_ENOMEM;
		sum->binary = binary_retain(part->binary);
	}
	return binary_tally_move(sum, part);
}

/* Makes every branch name its target as the sums do. True if one changed. */
static bool rename_targets(const struct merge *merge, struct binary_tally *sum)
{
	bool changed = false;

	ARRAY_FOR(branch, &sum->branches) {
		const uint64_t *index =
			table_find(&merge->sum_numbers, (uintptr_t)branch->to_binary, 0);
		const struct tw_binary *name =
			index ? merge->counts->sums.items[*index].binary : branch->to_binary;

		changed |= name != branch->to_binary;
		branch->to_binary = name;
	}
	return changed;
}

static enum tw_status merge_tally(struct merge *merge, struct tally *tally)
{
	struct tw_counts *counts = merge->counts;

	ARRAY_FOR(part, &tally->binaries) {
		TRY(settle(part, tally->wraps));
		TRY(absorb(merge, part));
	}
	for (size_t i = 0; merge->unsettled.entries.count && i < counts->sums.count; i++)
		if (rename_targets(merge, &counts->sums.items[i]) ||
		    table_find(&merge->unsettled, i, 0))
			TRY(settle(&counts->sums.items[i], false));
	return TW_OK;
}

static enum tw_status list_results(struct tw_counts *counts)
{
	ARRAY_FOR(sum, &counts->sums) {
		struct tw_binary_counts result = { sum->binary, sum->ranges.items,
						   sum->ranges.count, sum->branches.items,
						   sum->branches.count };

		if ((result.range_count || result.branch_count) &&
		    !ARRAY_PUSH(&counts->results, result))
			return TW_ENOMEM;
	}
	ARRAY_SORT(&counts->results, compare_results);
	return TW_OK;
}

enum tw_status counts_merge(struct tw_counts *counts, struct tally *tally)
{
	struct merge merge = { .counts = counts };
	enum tw_status status = merge_tally(&merge, tally);

	ARRAY_FOR(binary, &merge.replaced)
		binary_release(*binary);
	ARRAY_FREE(&merge.replaced);
	table_free(&merge.sum_numbers);
	table_free(&merge.unsettled);
	counts->results.count = 0;
	return status == TW_OK ? list_results(counts) : status;
}

enum tw_status counts_move(struct tw_counts *counts, struct tw_counts *from)
{
	struct tally view = { .binaries = { from->sums.items, from->sums.count,
					    from->sums.count } };

	counts->sampled |= from->sampled;
	return counts_merge(counts, &view);
}

size_t counts_weight(const struct tw_counts *counts)
{
	size_t weight = 0;

	ARRAY_FOR(sum, &counts->sums)
		weight += 1 + sum->ranges.count + sum->branches.count;
	return weight;
}
