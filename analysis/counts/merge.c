/* Turns tables into sorted sums, whatever the order they come in. */
#include "analysis/counts/counts.h"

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

bool is_better_name(const struct tw_binary *a, const struct tw_binary *b)
{
	bool a_has_code = binary_load(a)->state == BINARY_LOADED;
	bool b_has_code = binary_load(b)->state == BINARY_LOADED;

	return a_has_code != b_has_code ? a_has_code : compare_binaries(a, b) < 0;
}

static int compare_results(const void *left, const void *right)
{
	const struct tw_binary_counts *a = left;
	const struct tw_binary_counts *b = right;

	return compare_binaries(a->binary, b->binary);
}

static struct count_part *sum_of(struct tw_counts *counts, const struct tw_binary *binary)
{
	struct string_key key = identity_of(binary);
	uint64_t *number = table_put(&counts->identities, key.a, key.b);

	/*
	 * A checksum costs a reading of the code, so only the later builds of a path are keyed by
	 * it.
	 */
	if (number && *number &&
	    binary_compare_checksums(counts->sums.items[*number - 1].binary, binary))
		number = table_put(&counts->identities, key.a,
				   key.b + string_key(binary_checksum(binary)).a + 1);
	if (!number || !ARRAY_RESERVE(&counts->sums, 1))
		return NULL;
	if (!*number) {
		counts->sums.items[counts->sums.count++] =
			(struct count_part){ .binary = binary_retain(binary) };
		*number = counts->sums.count;
	}
	return &counts->sums.items[*number - 1];
}

/* One merge: the sums that it has added to, and the names that it has replaced. */
struct merge {
	struct tw_counts *counts;
	struct table sum_numbers; /* each binary met, to an index into the sums */
	struct table unsettled;	  /* indexes into the sums */
	struct table targets;	  /* the binaries that branches lead to, if any part is empty */
	ARRAY(const struct tw_binary *) replaced;
};

static enum tw_status absorb(struct merge *merge, struct count_part *part)
{
	struct count_part *sum = sum_of(merge->counts, part->binary);

	if (!sum)
		return TW_ENOMEM;

	size_t index = (size_t)(sum - merge->counts->sums.items);
	bool renames = sum->binary != part->binary && is_better_name(part->binary, sum->binary);

	if (!table_set(&merge->sum_numbers, (uintptr_t)part->binary, 0, index))
		return TW_ENOMEM;
	if (sum->binary != part->binary || sum->ranges.count || sum->branches.count) {
		if (!table_set(&merge->sum_numbers, (uintptr_t)sum->binary, 0, index) ||
		    !table_put(&merge->unsettled, index, 0))
			return TW_ENOMEM;
	}
	if (renames) {
		if (!ARRAY_PUSH(&merge->replaced, sum->binary))
			return TW_ENOMEM;
		sum->binary = binary_retain(part->binary);
	}
	return count_part_move(sum, part);
}

/* Makes every branch name its target as the sums do. True if one changed. */
static bool rename_targets(const struct merge *merge, struct count_part *sum)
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

static bool is_empty(const struct count_part *part)
{
	return !part->ranges.count && !part->branches.count;
}

static enum tw_status list_targets(struct merge *merge, const struct count_table *table)
{
	bool has_empty_part = false;

	ARRAY_FOR(part, &table->binaries)
		has_empty_part |= is_empty(part);
	if (!has_empty_part)
		return TW_OK;
	ARRAY_FOR(part, &table->binaries)
		ARRAY_FOR(branch, &part->branches)
			if (branch->to_binary != part->binary &&
			    !table_put(&merge->targets, (uintptr_t)branch->to_binary, 0))
				return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status merge_table(struct merge *merge, struct count_table *table)
{
	struct tw_counts *counts = merge->counts;

	TRY(count_table_sort(table));
	TRY(list_targets(merge, table));
	/* A binary that only a wrong guess or unwanted trace led to must not name a sum. */
	ARRAY_FOR(part, &table->binaries)
		if (!is_empty(part) || table_find(&merge->targets, (uintptr_t)part->binary, 0))
			TRY(absorb(merge, part));
	for (size_t i = 0; merge->unsettled.entries.count && i < counts->sums.count; i++)
		if (rename_targets(merge, &counts->sums.items[i]) ||
		    table_find(&merge->unsettled, i, 0))
			TRY(count_part_sort(&counts->sums.items[i], false));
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

enum tw_status counts_merge(struct tw_counts *counts, struct count_table *table)
{
	struct merge merge = { .counts = counts };
	enum tw_status status = merge_table(&merge, table);

	ARRAY_FOR(binary, &merge.replaced)
		binary_release(*binary);
	ARRAY_FREE(&merge.replaced);
	table_free(&merge.sum_numbers);
	table_free(&merge.unsettled);
	table_free(&merge.targets);
	counts->results.count = 0;
	return status == TW_OK ? list_results(counts) : status;
}

struct count_table counts_as_table(struct tw_counts *counts)
{
	return (struct count_table){ .binaries = { counts->sums.items, counts->sums.count,
						   counts->sums.count },
				     .is_sorted = true };
}

enum tw_status counts_move(struct tw_counts *counts, struct tw_counts *from)
{
	struct count_table table = counts_as_table(from);

	counts->sampled |= from->sampled;
	return counts_merge(counts, &table);
}

size_t counts_weight(const struct tw_counts *counts)
{
	size_t weight = 0;

	ARRAY_FOR(sum, &counts->sums)
		weight += 1 + sum->ranges.count + sum->branches.count;
	return weight;
}
