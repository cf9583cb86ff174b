/* SPE records, summed up. Memory grows with the distinct addresses, and not with the records. */
#ifndef ANALYSIS_SPE_SAMPLES_H
#define ANALYSIS_SPE_SAMPLES_H

#include "analysis/kept_binaries.h"
#include "analysis/selection.h"
#include "base/string_set.h"
#include "decoder/core/losses.h"
#include "image/spaces.h"

enum {
	SPE_LINE_SIZE = 64, /* of the data cache, on every CPU that has SPE */
	SPE_PAGE_SIZE = 4096,
	SPE_LATENCY_VALUES = UINT16_MAX + 1,
	/* Beside enum tw_spe_event, the events of a PC count have these: */
	SPE_ANY_RECORD = 1 << 28,
	SPE_MEMORY_RECORD = 1 << 29,
	SPE_BRANCH_RECORD = 1 << 30,
	/* Keeping others apart too would multiply the PC counts. */
	SPE_RANKED_EVENTS = TW_SPE_L1D_ACCESS | TW_SPE_L1D_MISS | TW_SPE_L2D_ACCESS |
			    TW_SPE_L2D_MISS | TW_SPE_LLC_ACCESS | TW_SPE_LLC_MISS |
			    TW_SPE_TLB_ACCESS | TW_SPE_TLB_MISS | TW_SPE_MISPREDICTED |
			    TW_SPE_REMOTE_ACCESS | TW_SPE_PARTIAL_PREDICATE |
			    TW_SPE_EMPTY_PREDICATE,
};

/* A number of records, and the cycles that they took. */
struct spe_weight {
	uint64_t count;
	uint64_t latency;
};

static inline void spe_weight_add(struct spe_weight *sum, struct spe_weight more)
{
	sum->count += more.count;
	sum->latency += more.latency;
}

/* A binary as one command ran it: perf's comm and dso. Equal ones are equal pointers. */
struct spe_comm_dso {
	const struct tw_binary *binary; /* NULL: nothing was mapped */
	const char *command;
};

/* The records of one instruction and command that have the same events. */
struct spe_pc_count {
	uint64_t address;
	uint32_t comm_dso; /* an index into comm_dsos */
	uint32_t events;
	struct spe_weight weight;
};

struct spe_thread {
	uint32_t input; /* equal IDs in two inputs are not one thread */
	int32_t pid;
	int32_t tid;
	const char *command;
	struct time_span life;
};

/* What one thread did to one cache line. */
struct spe_line_usage {
	uint64_t address;
	struct spe_weight weight;
	uint64_t stores;
	uint64_t from_peers;   /* loads that found the line in another core's hands */
	uint64_t read_offsets; /* a bit for each byte at which an access began */
	uint64_t write_offsets;
	uint32_t thread; /* an index into threads */
	/* The instruction of its first store or, without one, its first load: */
	uint32_t comm_dso;
	uint64_t code_address;
};

/* The loads from one data source. */
struct spe_source_count {
	const char *name; /* NULL if it has none */
	uint64_t value;
	bool stated; /* false for the loads without a data source */
	struct spe_weight weight;
};

/* The histograms: the total latency by enum tw_spe_op, and then these. */
enum spe_latency {
	SPE_LATENCY_OPS = TW_SPE_OP_BRANCH + 1,
	SPE_LATENCY_ISSUE = SPE_LATENCY_OPS,
	SPE_LATENCY_TRANSLATION,
	SPE_LATENCY_KINDS,
};

/* All zeros is empty. Each index holds 1 + an index into its array. */
struct spe_samples {
	uint64_t decoded; /* records, before the filters by operation, event, latency and binary */
	uint64_t kept;
	uint32_t inputs;
	uint16_t latency_bound; /* no counted latency is higher */
	bool has_latency;
	bool without_usages; /* set beforehand, it spares their time and memory */
	ARRAY(struct spe_comm_dso) comm_dsos;
	ARRAY(struct spe_pc_count) pc_counts;
	ARRAY(struct spe_thread) threads;
	ARRAY(struct spe_line_usage) usages;
	ARRAY(struct spe_source_count) source_counts;
	struct kept_binaries binaries;
	/* Likewise: an index may have them as keys. */
	ARRAY(const struct tw_binary *) wrong_binaries;
	struct string_set commands;		   /* which outlive the capture */
	uint64_t (*latencies)[SPE_LATENCY_VALUES]; /* SPE_LATENCY_KINDS of them */
	struct table comm_dso_index, pc_count_index, thread_index, usage_index, source_count_index;
};

/*
 * Adds the selected records of a capture, which may be freed afterwards, and what was lost.
 * Returns TW_OK, TW_EINVAL, TW_EIO, TW_ECANCELED or TW_ENOMEM.
 */
MUST_CHECK enum tw_status spe_samples_add(struct spe_samples *samples,
					  const struct tw_capture *capture,
					  const struct selection *selection,
					  struct tw_losses *losses);

void spe_samples_free(struct spe_samples *samples);

#endif
