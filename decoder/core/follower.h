/*
 * The follower: it takes one source's flow ops through the code, and gives its sink what ran.
 *
 * follower.c has the ops that need no code, follower_atoms.c the loop over atoms, and
 * follower_walks.c what that loop cannot take. follower_straight.c finds the waypoints for trace
 * that has no atoms for just those. follower_lookup.h and follower_chunks.c skip the
 * loop for trace that their caches know.
 */
#ifndef DECODER_CORE_FOLLOWER_H
#define DECODER_CORE_FOLLOWER_H

#include "decoder/core/thread_context.h"

/* What is known of the program counter. */
enum pc_state {
	PC_LOST,	    /* until an address comes */
	PC_AT_ADDRESS,	    /* the trace has just given the position */
	PC_WALKED,	    /* the code has led to the position */
	PC_AFTER_BRANCH,    /* an indirect one, whose target is still to come */
	PC_AFTER_EXCEPTION, /* whose handler's address is still to come */
};

/* A taken indirect branch that waits for its target. */
struct open_branch {
	struct code_place place;
	uint64_t return_to;  /* of a call: the position to push, once the target is known */
	uint64_t prediction; /* the top of the return stack, kept across a sync point */
	bool is_call;
	bool has_prediction;
	bool returns_from_exception;
	uint8_t unused[5];
};

/*
 * With the return stack, all that carries over from one op to the next. It has no padding, what
 * does not apply is zero, and it refers to no thread context, so threads can compare it.
 */
struct follower_state {
	uint64_t position; /* if it is known */
	struct open_branch branch;
	struct pe_context context;
	uint64_t timestamp;    /* the latest, if the filters depend on it */
	uint64_t atoms_ahead;  /* from the position on, that no range has told of yet */
	uint32_t date;	       /* 1 + an index into the run's dates; 0: they are not needed */
	uint8_t pc_state;      /* enum pc_state */
	bool after_sync;       /* whose address is still to come; calls push nothing until then */
	bool stack_incomplete; /* code that could not be followed may have used it */
	bool awaits_sync;      /* the trace has contradicted itself */
};

struct follower {
	struct follower_state state;
	struct return_stack stack;
	struct thread_context *thread;
	const struct run *run;
	const struct unit *unit;
	struct flow_config config;

	/* These follow from the state. */
	struct attribution attribution;
	uint64_t attribution_until; /* the offset up to which that holds */
	bool attribution_is_fixed;
	uint32_t context; /* the number of the code context */
	bool wanted;	  /* the filters keep what runs now */
	/*
	 * The block at the position, or the one whose branch is open, and the run-time address of
	 * its section. NO_BLOCK if it has not been looked up, or links cannot be followed from it.
	 */
	uint32_t block;
	uint64_t base;

	/* Of the op or segment being followed. */
	uint64_t offset;
	uint32_t *path_end; /* in the thread's path */
	struct stack_reach reach;
	bool has_left_section; /* other than by its last, indirect, branch */
	bool is_irregular;     /* it has done more than a path can say */

	/* For SINK_TOTALS: instructions that no element has told of yet, and where they began. */
	uint64_t instructions;
	uint64_t instructions_offset;
};

/* The detail of a gap. */
extern const char return_stack_was_lost[];

void follower_start(struct follower *follower, struct thread_context *thread, const struct run *run,
		    const struct unit *unit, struct flow_config config);
/* From now on it follows this attribution, whatever the trace and the capture say. */
void follower_fix_attribution(struct follower *follower, const struct attribution *attribution);

/* The time that a filter holds the next ops against, until the trace gives another. */
void follower_set_timestamp(struct follower *follower, uint64_t timestamp);

void follow_op(struct follower *follower, const struct flow_op *op);
/*
 * For an op that comes before those of earlier packets. The code or the thread may have changed by
 * its offset, but not for them, so the attribution stays.
 */
void follow_overtaking_op(struct follower *follower, const struct flow_op *op);
void follow_segments(struct follower *follower, struct segment_batch *batch);
/* For a batch's reparse(). */
void follow_segment_op(struct follower *follower, const struct flow_op *op);
/* Gives the sink an element of an ITM or STM, if the filters keep it. */
void follower_pass_record(struct follower *follower, enum tw_element_kind kind, uint64_t offset,
			  const struct tw_record *record);

/* Gives the sink all that has been followed. */
void follower_flush(struct follower *follower);

/* Equal states are saved as equal bytes. Any follower of the same run and unit can restore one. */
void follower_save(const struct follower *follower, struct bytes *saved);
void follower_restore(struct follower *follower, struct reader *saved);

/* Works out what follows from its state, as after views and blocks have been numbered anew. */
void follower_look_up_again(struct follower *follower);

/* The query for what the follower knows of the thread, over its whole run. */
struct attribution_query follower_attribution_query(const struct follower *follower);

/* Should the front end return, so that the client can take the elements away? */
static inline bool follower_is_full(const struct follower *follower)
{
	const struct thread_context *thread = follower->thread;

	return thread->elements.count + thread->element_cache.references.count >=
	       thread->enough_elements;
}

/* Does each range become an element? Otherwise the follower makes paths, and can cache them. */
static inline bool follower_makes_ranges(const struct follower *follower)
{
	return follower->thread->sink == SINK_ELEMENTS && follower->wanted;
}

/* Is each of its segments then walked, with no use of the caches? */
static inline bool follower_walks_ranges(const struct follower *follower)
{
	return follower_makes_ranges(follower) && !follower->thread->takes_references;
}

/* Does its sink only add segments up, so that none is needed in full? That never changes. */
static inline bool follower_sums_segments(const struct follower *follower)
{
	return follower->thread->sink == SINK_COUNTS || follower->thread->sink == SINK_TOTALS;
}

static inline struct segment_hash follower_segment_hash(const struct follower *follower)
{
	const struct segment_cache *cache = &follower->thread->segments;

	/* Relative slots are not the front end's to find, and wrong ones would be fetched. */
	return cache->mode & MODE_RELATIVE
		       ? (struct segment_hash){ (const uint8_t *)cache->slots, 0, 0 }
		       : cache->hash;
}

/* Do the values of timestamps matter? That never changes. */
static inline bool follower_reads_timestamps(const struct follower *follower)
{
	const struct thread_context *thread = follower->thread;

	return thread->kinds & BIT(TW_ELEMENT_TIMESTAMP) ||
	       thread->opts->filters & TW_FILTER_TIME ||
	       (thread->flow_sink && thread->flow_sink->wants_timestamps);
}

/* Where these are false, a front end may leave such packets out of its ops. */
static inline bool follower_wants_timestamps(const struct follower *follower)
{
	return follower_reads_timestamps(follower) || follower->state.date;
}

static inline bool follower_wants_cycle_counts(const struct follower *follower)
{
	return follower->thread->kinds & BIT(TW_ELEMENT_CYCLE_COUNT);
}

static inline bool follower_has_position(const struct follower *follower)
{
	return follower->state.pc_state == PC_AT_ADDRESS || follower->state.pc_state == PC_WALKED;
}

/* M-profile cores have one state, and need not send a context. */
static inline bool follower_knows_context(const struct follower *follower)
{
	return follower->state.context.known || follower->config.m_profile;
}

/* A front end's side of the chunk cache: what it parses segments by. */
struct chunk_parser {
	uint64_t *history; /* ADDRESS_HISTORY addresses, the newest first */
	uint16_t syntax;   /* its other settings, as part of the key */
};

/* What follow_chunks() leaves to the front end. */
struct chunk_miss {
	uint32_t until; /* it is to parse the segments that begin before this index */
	bool is_due;	/* and to give them, as one batch, to follow_new_chunk() */
};

/* Takes the known chunks that come next in a buffer, up to an index. */
struct chunk_miss follow_chunks(struct follower *follower, struct source_buffer *buffer,
				uint32_t end, const struct chunk_parser *parser);

/* The segments of a chunk, which end at the buffer's place. */
struct new_chunk {
	uint32_t start; /* an index into the buffer */
	uint64_t history_before[ADDRESS_HISTORY];
	uint8_t history_used; /* how many of those they depend on */
};

/* As follow_segments(), and makes a chunk entry of them if it can. */
void follow_new_chunk(struct follower *follower, struct segment_batch *batch,
		      const struct chunk_parser *parser, const struct new_chunk *chunk);

#endif
