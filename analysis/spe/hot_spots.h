/* For each event of SPE, how often it happened, and where. */
#ifndef ANALYSIS_SPE_HOT_SPOTS_H
#define ANALYSIS_SPE_HOT_SPOTS_H

#include "analysis/ranking/ranking.h"
#include "analysis/spe/samples.h"

enum {
	SPE_EVENT_BITS = 32
};

/* Adds up the records of each event, by the number of its bit. */
void spe_event_totals(const struct spe_samples *samples, struct spe_weight totals[SPE_EVENT_BITS]);

/* A function, a binary, a line or an address, in one event. */
struct spe_hot_spot {
	struct spe_weight weight;
	const struct tw_binary *binary; /* NULL: nothing was mapped */
	uint64_t address;		/* the lowest that was sampled, in any event */
	const char *command;		/* the one with the most records */
	uint64_t command_records;
	uint64_t commands;
};

/* A hot spot as one command ran it. */
struct spe_command_share {
	uint32_t hot_spot;
	const char *command;
	struct spe_weight weight;
};

struct spe_hot_spots {
	struct spe_hot_spot *rows; /* of the latest spe_hot_spots_rank() */
	/* Private: */
	const struct spe_samples *samples;
	ARRAY(struct spe_hot_spot) unweighted;
	ARRAY(struct spe_command_share) shares;
	ARRAY(uint32_t) share_of_pc_count;
};

/*
 * Groups the samples by function, binary, line or address. Returns TW_OK or TW_ENOMEM. Free it
 * either way.
 */
MUST_CHECK enum tw_status spe_hot_spots_init(struct spe_hot_spots *hot,
					     const struct spe_samples *samples, enum rank_by by,
					     struct source_lines *lines);

/* Returns how many hot spots an event has. rows then holds the busiest, up to a limit, in order. */
size_t spe_hot_spots_rank(struct spe_hot_spots *hot, uint32_t event, size_t limit);

void spe_hot_spots_free(struct spe_hot_spots *hot);

#endif
