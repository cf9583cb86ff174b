/* The two rings that the kernel fills for an event: records, and AUX trace. */
#ifndef RECORD_PERF_RING_H
#define RECORD_PERF_RING_H

#include "base/string_set.h"
#include "base/table.h"
#include "formats/write/perf/writer.h"

struct ring {
	struct perf_event_mmap_page *control; /* the records follow it, at its data_offset */
	const uint8_t *aux;		      /* NULL: the event has no trace */
	uint32_t number;
	int32_t cpu; /* -1: a per-thread ring */
	int32_t tid; /* of a per-thread ring; otherwise -1 */
	bool is_spe;
	/* What has come through it: */
	uint64_t records;
	uint64_t trace_size;
	uint64_t truncated_runs; /* the kernel stops an event at each, until it is enabled again */
	uint64_t lossy_runs;	 /* that lack trace for want of room, truncated or not */
	uint64_t collided_runs;	 /* in which SPE dropped samples, as another was in flight */
};

/* What has come through all the rings. All zeros is nothing. */
struct ring_totals {
	uint64_t trace_size;
	uint64_t lost_records;
	uint64_t forks; /* of threads and processes */
	uint64_t exits;
	struct string_set paths; /* of the code that was mapped */
	struct bytes records;	 /* scratch */
};

/* Moves all that is in the rings to the file. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status ring_drain(struct ring *ring, struct perf_writer *writer,
				     struct ring_totals *totals);

void ring_totals_free(struct ring_totals *totals);

#endif
