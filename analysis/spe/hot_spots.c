#include "analysis/spe/hot_spots.h"

#include "base/sort.h"

struct grouping {
	enum rank_by by;
	struct source_lines *lines;
	struct table files; /* and inlined functions */
	struct table hot_spots;
	struct table shares;
};

void spe_event_totals(const struct spe_samples *samples, struct spe_weight totals[SPE_EVENT_BITS])
{
	memset(totals, 0, SPE_EVENT_BITS * sizeof(*totals));
	ARRAY_FOR(pc_count, &samples->pc_counts)
		for (uint32_t left = pc_count->events; left; left &= left - 1)
			spe_weight_add(&totals[FIELD_SHIFT(left)], pc_count->weight);
}

/* In one binary, equal keys are one hot spot. Code without a line goes by its function. */
static enum tw_status key_of(struct grouping *grouping, const struct tw_binary *binary,
			     uint64_t address, uint64_t *key)
{
	const struct function_instance *inlined = NULL;
	struct source_line line = { 0 };

	*key = grouping->by == RANK_BY_ADDRESS ? address : 0;
	if (!binary || grouping->by == RANK_BY_ADDRESS || grouping->by == RANK_BY_BINARY)
		return TW_OK;
	if (grouping->by == RANK_BY_LINE)
		TRY(source_lines_find(grouping->lines, binary, address, &line));
	if (grouping->by == RANK_BY_INLINED)
		TRY(inlined_function_at(grouping->lines, binary, address, &inlined));
	if (!line.file && !inlined) {
		*key = (uintptr_t)tw_binary_symbol(binary, address);
		return TW_OK;
	}

	struct string_key subject = inlined ? inlined_function_key(binary, inlined)
					    : (struct string_key){ (uintptr_t)line.file, 0 };
	uint64_t file = table_ordinal(&grouping->files, subject.a, subject.b);

	/* Odd, unlike a pointer to a symbol. */
	*key = file << 33 | (uint64_t)line.number << 1 | 1;
	return file ? TW_OK : TW_ENOMEM;
}

static enum tw_status group(struct spe_hot_spots *hot, struct grouping *grouping,
			    const struct spe_pc_count *pc_count)
{
	const struct spe_comm_dso *comm_dso = &hot->samples->comm_dsos.items[pc_count->comm_dso];
	uint64_t key;

	TRY(key_of(grouping, comm_dso->binary, pc_count->address, &key));

	size_t number = TABLE_NUMBER(
		&grouping->hot_spots, (uintptr_t)comm_dso->binary, key, &hot->unweighted,
		(struct spe_hot_spot){ .binary = comm_dso->binary, .address = pc_count->address });

	if (!number || !hot->unweighted.items)
		return TW_ENOMEM;

	struct spe_command_share share = { .hot_spot = (uint32_t)number - 1,
					   .command = comm_dso->command };
	struct spe_hot_spot *known = &hot->unweighted.items[share.hot_spot];

	known->address = MIN(known->address, pc_count->address);
	number = TABLE_NUMBER(&grouping->shares, share.hot_spot, (uintptr_t)share.command,
			      &hot->shares, share);
	return number && ARRAY_PUSH(&hot->share_of_pc_count, (uint32_t)number - 1) ? TW_OK
										   : TW_ENOMEM;
}

enum tw_status spe_hot_spots_init(struct spe_hot_spots *hot, const struct spe_samples *samples,
				  enum rank_by by, struct source_lines *lines)
{
	struct grouping grouping = { .by = by, .lines = lines };
	enum tw_status status = TW_OK;

	*hot = (struct spe_hot_spots){ .samples = samples };
	for (size_t i = 0; i < samples->pc_counts.count && status == TW_OK; i++)
		status = group(hot, &grouping, &samples->pc_counts.items[i]);
	table_free(&grouping.files);
	table_free(&grouping.hot_spots);
	table_free(&grouping.shares);
	TRY(status);
	hot->rows = calloc(hot->unweighted.count + 1, sizeof(*hot->rows));
	return hot->rows ? TW_OK : TW_ENOMEM;
}

static void add_share(struct spe_hot_spot *row, const struct spe_command_share *share)
{
	uint64_t records = share->weight.count;

	spe_weight_add(&row->weight, share->weight);
	row->commands++;
	if (records > row->command_records ||
	    (records == row->command_records && strcmp(share->command, row->command) < 0)) {
		row->command = share->command;
		row->command_records = records;
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct spe_hot_spot *a = left, *b = right;

	if (a->weight.count != b->weight.count)
		return COMPARE(b->weight.count, a->weight.count);

	int order = a->binary == b->binary
			    ? 0
			    : strcmp(path_or_empty(a->binary), path_or_empty(b->binary));

	return order ? order : COMPARE(a->address, b->address);
}

size_t spe_hot_spots_rank(struct spe_hot_spots *hot, uint32_t event, size_t limit)
{
	const struct spe_pc_count *pc_counts = hot->samples->pc_counts.items;
	size_t count = 0;

	for (size_t i = 0; i < hot->unweighted.count; i++)
		hot->rows[i] = hot->unweighted.items[i];
	ARRAY_FOR(share, &hot->shares)
		share->weight = (struct spe_weight){ 0 };
	for (size_t i = 0; i < hot->share_of_pc_count.count; i++)
		if (pc_counts[i].events & event)
			spe_weight_add(&hot->shares.items[hot->share_of_pc_count.items[i]].weight,
				       pc_counts[i].weight);
	ARRAY_FOR(share, &hot->shares)
		if (share->weight.count)
			add_share(&hot->rows[share->hot_spot], share);
	for (size_t i = 0; i < hot->unweighted.count; i++)
		if (hot->rows[i].commands)
			hot->rows[count++] = hot->rows[i];
	sort_first(hot->rows, count, sizeof(*hot->rows), limit, compare_rows);
	return count;
}

void spe_hot_spots_free(struct spe_hot_spots *hot)
{
	ARRAY_FREE(&hot->unweighted);
	ARRAY_FREE(&hot->shares);
	ARRAY_FREE(&hot->share_of_pc_count);
	free(hot->rows);
}
