/* How the latencies of SPE records are distributed, and where loads found their data. */
#ifndef ANALYSIS_SPE_LATENCY_H
#define ANALYSIS_SPE_LATENCY_H

#include "analysis/spe/samples.h"

enum {
	SPE_PERCENTILE_COUNT = 6, /* the least, 50%, 90%, 99%, 99.9% and the greatest */
	SPE_BUCKET_COUNT = 17,	  /* 0, and one for each bit of a counter */
};

struct spe_distribution {
	struct spe_weight all;
	/* Each is the least latency that so many of the records do not exceed. */
	uint64_t percentiles[SPE_PERCENTILE_COUNT];
	uint64_t buckets[SPE_BUCKET_COUNT]; /* number n is for latencies of n bits */
};

/* Of some histograms of enum spe_latency side by side, taken as one. */
struct spe_distribution spe_distribution_of(const struct spe_samples *samples, size_t first,
					    size_t count);

/* The count is not 0. */
static inline uint64_t spe_mean_latency(struct spe_weight weight)
{
	return (weight.latency + weight.count / 2) / weight.count;
}

struct spe_source_ranking {
	ARRAY(struct spe_source_count) rows; /* the commonest first; free it with ARRAY_FREE */
	uint64_t loads;
	bool any_stated;
	bool any_named;
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_rank_sources(struct spe_source_ranking *ranking,
					   const struct spe_samples *samples);

#endif
