/* A thread's share of a run: how it is counted from a guess, and put right afterwards. */
#ifndef ANALYSIS_COUNTS_SHARD_H
#define ANALYSIS_COUNTS_SHARD_H

#include "analysis/counts/counter.h"

/* Part of a shard. Each is twice as long as the last: a wrong guess soon stops mattering. */
struct shard_interval {
	uint64_t from;
	uint64_t to;
	struct checkpoint start;
	struct checkpoint end;
	struct losses_by_source losses;
};

struct shard {
	const struct run *run;
	uint64_t from;
	uint64_t to;
	ARRAY(struct shard_interval) intervals; /* none if the shard is a whole run */
};

/* Told of each stretch that has been counted. It returns TW_OK to go on. */
struct shard_observer {
	enum tw_status (*counted)(struct shard_observer *observer, uint64_t bytes);
};

/* Each returns TW_OK, TW_EIO, TW_ENOMEM or what the observer did. */

/* The losses of a whole run are final, and go straight to the caller. */
MUST_CHECK enum tw_status shard_count(struct shard *shard, struct counter *counter,
				      struct losses_by_source *losses,
				      struct shard_observer *observer);

/* Puts a shard right, given the one before it in its run, which has been put right. */
MUST_CHECK enum tw_status shard_correct(struct shard *shard, const struct shard *previous,
					struct counter *counter, struct shard_observer *observer);

void shard_free(struct shard *shard);

#endif
