/* What all the followers of one thread share: the caches, and the sink that results go to. */
#ifndef DECODER_CORE_THREAD_CONTEXT_H
#define DECODER_CORE_THREAD_CONTEXT_H

#include "decoder/core/attribution.h"
#include "decoder/core/chunk_cache.h"
#include "decoder/core/edge_map.h"
#include "decoder/core/element_cache.h"

/* What the follower makes of flow ops. */
enum sink {
	SINK_ELEMENTS, /* an element for everything */
	SINK_COUNTS,   /* block counters; elements only for gaps, and for what is no whole block */
	/* Elements, but one range may stand for many, and then has only its instructions. */
	SINK_TOTALS,
	SINK_FLOW_OPS, /* nothing: it reads no code, and hands them to a flow_sink */
	SINK_PACKETS,  /* nothing: the client takes the packets of every source but SPE */
	SINK_SAMPLES,  /* nothing: the sources are those that give samples, and no flow ops */
};

/* The kinds of trace that are decoded for a sink. */
static inline uint32_t trace_kinds_of(enum sink sink)
{
	if (sink == SINK_ELEMENTS || sink == SINK_PACKETS)
		return TRACE_FLOW | TRACE_RECORDS;
	return sink == SINK_SAMPLES ? TRACE_SAMPLES : TRACE_FLOW;
}

struct follower;

/* It gets each op after the follower has taken any context or timestamp from it. */
struct flow_sink {
	void (*take)(struct flow_sink *sink, struct follower *follower, const struct flow_op *op);
	/* NULL passes over them. */
	void (*take_segments)(struct flow_sink *sink, struct follower *follower,
			      struct segment_batch *batch);
	bool wants_timestamps;
};

/* The take_segments of a sink that has no shortcut: gives each op to its take. */
void sink_take_segments_as_ops(struct flow_sink *sink, struct follower *follower,
			       struct segment_batch *batch);

/* How the trace was taken, for tests and the benchmark. */
struct decode_stats {
	uint64_t segments;	    /* that came in batches */
	uint64_t segments_walked;   /* of those, through the code */
	uint64_t segments_relative; /* of those, looked up by their places in sections */
	uint64_t chunk_hits;
};

/* All that a follower's attribution and code context depend on. It has no padding. */
struct attribution_key {
	const struct run *run;
	const struct unit *unit;
	uint64_t time; /* with tid, of the run's change */
	struct pe_context context;
	int32_t tid;
	uint16_t thread_field;
	uint16_t optional_waypoints;
};

/* Threads come back to a CPU, and a fuzzer's runs all begin alike. */
struct recent_attribution {
	struct attribution_key key;
	struct attribution attribution;
	uint32_t context;
};

enum {
	RECENT_ATTRIBUTIONS = 128
};

struct thread_context {
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	enum sink sink;
	uint32_t kinds; /* of element that the sink wants, as bits */
	struct flow_sink *flow_sink;
	const struct edge_map *edge_map; /* SINK_COUNTS: paths go there, in place of the counters */
	uint64_t weight;    /* SINK_COUNTS: what trace counts for. It wraps, so -1 takes back */
	bool names_threads; /* trace whose thread is not known is a loss, even if its code is */
	/* Dates a run whose attribution is not certain. NULL: it stays so. */
	enum tw_status (*date_run)(const struct tw_capture *capture, const struct run *run,
				   const struct run_dates **dates);
	enum tw_status status; /* the first failure, apart from that of the blocks */

	ARRAY(struct element) elements; /* made, and not yet taken away by the client */
	size_t enough_elements;
	bool takes_references;	  /* SINK_ELEMENTS: its client takes ELEMENT_REFERENCES */
	struct element discarded; /* is filled in when an element is not wanted */

	struct blocks blocks;
	struct recent_attribution recent[RECENT_ATTRIBUTIONS];
	struct segment_cache segments;
	struct chunk_cache chunks;
	struct element_cache element_cache;
	uint32_t first_memory; /* that of the first code context to use the segment cache */
	uint64_t bytes_since_flush;
	struct decode_stats stats;
	uint32_t path[MAX_PATH_LENGTH];
};

/*
 * The context is all zeros, and the options must outlive it. trace_size is about how much it will
 * decode. Returns TW_OK or TW_ENOMEM; free it either way.
 */
MUST_CHECK enum tw_status thread_context_init(struct thread_context *thread,
					      const struct tw_capture *capture,
					      const struct tw_decode_opts *opts, enum sink sink,
					      uint64_t trace_size);
void thread_context_free(struct thread_context *thread);

static inline enum tw_status thread_context_status(const struct thread_context *thread)
{
	return thread->status != TW_OK ? thread->status : blocks_status(&thread->blocks);
}

/* To be called when the client has taken the elements away. */
void thread_context_drop_elements(struct thread_context *thread);

/* To be called after some of a source's bytes have been decoded. */
void thread_context_end_turn(struct thread_context *thread, uint32_t size);

/* Each empties a full cache. What it has counted is kept. */
void thread_context_clear_chunks(struct thread_context *thread);
void thread_context_clear_segments(struct thread_context *thread);

/* Brings segments.counts up to date. */
void thread_context_flush_counts(struct thread_context *thread);

/* Does that, and gives the caches' memory back for the results. */
void thread_context_release_caches(struct thread_context *thread);

/* Drops the caches and the blocks, with what they have counted. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status thread_context_forget_code(struct thread_context *thread);

/*
 * Adds the loss that some equal gaps stand for. A break in the bytes is a gap for each source,
 * and is left to the deformatter to count once. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status losses_add_gap(struct tw_losses *losses, const struct tw_element *element,
					 uint64_t count);

#endif
