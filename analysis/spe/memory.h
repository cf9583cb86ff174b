/* The hottest cache lines and pages, and the lines that threads contend for. */
#ifndef ANALYSIS_SPE_MEMORY_H
#define ANALYSIS_SPE_MEMORY_H

#include "analysis/spe/samples.h"

enum spe_memory_view {
	SPE_CACHE_LINES,
	SPE_CONTENDED_LINES, /* those with true or false sharing */
	SPE_PAGES,
};

/* Between threads that were alive at one time. */
enum spe_sharing {
	SPE_UNSHARED,
	SPE_READ_SHARING,
	SPE_FALSE_SHARING,
	SPE_TRUE_SHARING, /* one thread wrote where another read or wrote */
};

/* A cache line or a page of one process. */
struct spe_region {
	struct spe_weight weight;
	uint64_t address;
	uint64_t stores;
	uint64_t from_peers;
	int32_t pid;		  /* -1: unknown, or the kernel's */
	enum spe_sharing sharing; /* of a line */
	/* Private: */
	uint32_t usage_count;
	uint32_t last_usage;
};

/* What a thread did to one cache line of a region. */
struct spe_accessor {
	const struct spe_thread *thread;
	const struct spe_line_usage *usage;
};

struct spe_memory {
	ARRAY(struct spe_region) regions;     /* the busiest first, as many as the limit allows */
	size_t region_count;		      /* without the limit */
	uint64_t records;		      /* in all regions, contended or not */
	ARRAY(struct spe_accessor) accessors; /* by thread; see below */
	/* Private: */
	const struct spe_samples *samples;
	ARRAY(uint32_t) earlier; /* for each line usage, the one before it in its region */
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status spe_memory_rank(struct spe_memory *memory,
					  const struct spe_samples *samples,
					  enum spe_memory_view view, size_t limit);

/* Makes the accessors those of one region. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_memory_list_accessors(struct spe_memory *memory,
						    const struct spe_region *region);

void spe_memory_free(struct spe_memory *memory);

#endif
