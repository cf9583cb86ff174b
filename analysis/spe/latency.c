#include "analysis/spe/latency.h"

static uint64_t records_at(const struct spe_samples *samples, size_t first, size_t count,
			   size_t cycles)
{
	uint64_t records = 0;

	for (size_t i = first; i < first + count; i++)
		records += samples->latencies[i][cycles];
	return records;
}

struct spe_distribution spe_distribution_of(const struct spe_samples *samples, size_t first,
					    size_t count)
{
	static const unsigned permilles[SPE_PERCENTILE_COUNT] = { 0, 500, 900, 990, 999, 1000 };
	struct spe_distribution result = { 0 };
	uint64_t below = 0;

	for (size_t cycles = 0, bits = 0; cycles <= samples->latency_bound; cycles++) {
		uint64_t records = records_at(samples, first, count, cycles);

		bits += cycles >> bits;
		result.buckets[bits] += records;
		spe_weight_add(&result.all, (struct spe_weight){ records, records * cycles });
	}
	for (size_t i = 0, next = 0; result.all.count && i < SPE_PERCENTILE_COUNT; i++) {
		while (!below || below * 1000 < result.all.count * permilles[i])
			below += records_at(samples, first, count, next++);
		result.percentiles[i] = next - 1;
	}
	return result;
}

static int compare_source_counts(const void *left, const void *right)
{
	const struct spe_source_count *a = left, *b = right;

	if (a->weight.count != b->weight.count)
		return COMPARE(b->weight.count, a->weight.count);
	if (a->value != b->value || a->stated != b->stated)
		return a->stated != b->stated ? COMPARE(b->stated, a->stated)
					      : COMPARE(a->value, b->value);
	return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

enum tw_status spe_rank_sources(struct spe_source_ranking *ranking,
				const struct spe_samples *samples)
{
	*ranking = (struct spe_source_ranking){ 0 };
	if (!ARRAY_RESERVE(&ranking->rows, samples->source_counts.count))
		return TW_ENOMEM;
	ARRAY_FOR(source_count, &samples->source_counts) {
		ranking->rows.items[ranking->rows.count++] = *source_count;
		ranking->loads += source_count->weight.count;
		ranking->any_stated |= source_count->stated;
		ranking->any_named |= source_count->name != NULL;
	}
	ARRAY_SORT(&ranking->rows, compare_source_counts);
	return TW_OK;
}
