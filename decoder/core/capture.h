/* What a reader fills in, and all that the decoders know of a file. */
#ifndef DECODER_CORE_CAPTURE_H
#define DECODER_CORE_CAPTURE_H

#include "base/store.h"
#include "base/string_set.h"
#include "decoder/core/losses.h"
#include "decoder/core/thread_lives.h"
#include "decoder/core/tuning.h"
#include "image/spaces.h"

#include <tracewalk/capture.h>

struct count_table;
struct decoder;
struct patch_sites;
struct protocol;
struct run_dates;

/* What a protocol tells, as bits of a mask. */
enum trace_kind {
	TRACE_FLOW = 1 << 0,	/* the path that ran */
	TRACE_SAMPLES = 1 << 1, /* records of single operations */
	TRACE_RECORDS = 1 << 2, /* what software wrote, and what a DWT saw */
};

struct unit {
	struct tw_unit info;		 /* first: public pointers to it are pointers to this */
	const struct protocol *protocol; /* its front end, or NULL; set when it is added */
	bool is_idle;			 /* the capture shows that it gave no trace */
	uint32_t sink;			 /* frames name a unit by its trace ID within a sink */
	bool system_time;		 /* its timestamps convert by the capture's clock */
};

/* From an offset on, a run that is fed has another time, and so other code; or another thread. */
struct run_change {
	uint64_t offset;
	uint64_t time;
	int32_t tid;
};

struct run {
	struct tw_run info; /* first, likewise */
	uint32_t store;	    /* an index into stores; info.offset is an offset into that */
	uint32_t sink;	    /* of framed trace */
	uint32_t unit;	    /* of unframed trace, or if has_unit: an index into units */
	/* The trace was made between these, on the clock of the address spaces. */
	uint64_t time_from;
	uint64_t time_to;
	ARRAY(struct run_change) changes; /* if it has any, they stand for those and for info.tid */
	/* What its trace tells of those times, once a decoder has had to ask. */
	_Atomic(const struct run_dates *) dates;
	bool has_unit;	 /* frames with that unit's ID are its, whatever other unit has the ID */
	bool one_thread; /* a per-thread ring: all of it is info.tid's */
	bool follows_another; /* it is not the first of its ring */
	bool is_streamed;     /* it is decoded as it comes, and so cannot see later mappings */
	bool is_open;	      /* it is being read from a pipe, and can still grow */
	bool cut_start;	      /* it may begin inside a packet or record: the buffer wrapped */
	bool cut_end;	      /* its last packet or record is damaged */
};

/* Turns a counter into the recorder's nanoseconds, as perf's TIME_CONV record says. */
struct clock {
	uint64_t shift; /* under 64 */
	uint64_t mult;	/* 0: there is no conversion */
	uint64_t zero;
	uint64_t cycles;
	uint64_t mask; /* nonzero if the counter is short, and wraps after cycles + mask */
};

/* A thread came onto a CPU; TID_UNKNOWN if one left it. */
struct thread_switch {
	uint64_t time;
	int32_t cpu;
	int32_t tid;
	int32_t previous_tid; /* of the thread that left; TID_UNKNOWN if that is not told */
};

/* A CPU that is fed from memory. */
struct feed {
	struct run next_run; /* what its next run starts as */
	uint32_t open_run;   /* 1 + an index into runs; 0: none is open */
};

/* A decoder that stays open while the capture's code changes. */
struct capture_client {
	const struct run *run; /* its own; it needs the code of each of its changes */
	struct decoder *decoder;
	/* Stops pointing to binaries that it does not hold. Returns TW_OK, TW_EIO or TW_ENOMEM. */
	enum tw_status (*release_code)(struct capture_client *client);
	struct capture_client *next;
};

/* What the recorder knew of binaries. It gives their ELF addresses when they are not at hand. */
struct code_hints {
	struct table shifts; /* the string key of a path to its code's address - offset */
	const struct tw_binary *kernel; /* the spaces hold it */
	uint64_t kernel_start;		/* where its section .text ran; 0: unknown */
	bool kernel_from_head;		/* kernel_start is that of the symbol _text instead */
};

/* What was made of trace, and saved. It is the first member of each kind that analysis/ defines. */
struct saved_input {
	const char *what; /* for messages: "a profile" */
	bool sampled;	  /* as tw_counts_sampled() says */
	/* Adds its counts to an empty table. Returns TW_OK, TW_EIO or TW_ENOMEM. */
	enum tw_status (*count)(const struct saved_input *saved, enum tw_walker walker,
				struct count_table *table, struct tw_losses *losses);
	void (*free)(struct saved_input *saved);
};

struct tw_capture {
	const char *format; /* static words: "perf.data", "snapshot", ... */
	bool emulated;	    /* made by the emulated driver */
	/*
	 * Its code is memory as it was dumped. Arm's decoders walk on where trace contradicts it.
	 */
	bool has_memory_dumps;
	bool lists_all_sources; /* so frames of any other trace ID are a loss */
	bool has_all_switches;	/* otherwise switches tell only where a thread began to be traced */
	bool is_filtered;	/* only some addresses were traced */
	bool has_foreign_ids;	/* its trace has the thread IDs of another PID namespace */
	ARRAY(struct store) stores;
	ARRAY(struct unit) units;
	ARRAY(struct run) runs;
	ARRAY(struct thread_switch) switches; /* sorted by CPU, then time */
	struct thread_lives lives;
	struct spaces *spaces;
	struct clock clock;
	struct tw_losses losses;
	struct tuning tuning;
	struct code_hints hints;
	struct patch_sites *patch_sites; /* of kernel code that only its files tell of; or NULL */
	struct bytes poked_code;	 /* that mappings refer to */
	struct saved_input *saved;	 /* in place of trace; or NULL */
	const struct protocol *(*protocol_of)(enum tw_protocol protocol); /* the protocol table */
	/* Private to capture.c and to feeding: */
	struct table routes; /* sink and trace ID to 1 + an index into units */
	struct string_set strings;
	struct table fed_cpus; /* CPU to 1 + an index into feeds */
	ARRAY(struct feed) feeds;
	struct table fed_paths; /* a path and its file's stamp to 1 + an index into fed_files */
	ARRAY(const struct tw_binary *) fed_files;
	struct capture_client *clients;
	uint64_t recorded_until; /* the last time of the runs that were read from a file */
	uint64_t feed_time;
	uint64_t changed_at; /* the time of the last change of code or threads */
	uint64_t
		cost_mapped; /* about the memory of what was mapped since code was last forgotten */
	uint64_t cost_kept;  /* and of the mappings that were left then */
};

/* A copy that lives as long as the capture; equal strings share one. NULL if memory ran out. */
const char *capture_string(struct tw_capture *capture, const char *string);

/* Each of these returns TW_OK or TW_ENOMEM. What they add is the last of its array. */

/* Takes the store over, also when it fails. */
MUST_CHECK enum tw_status capture_add_store(struct tw_capture *capture, struct store *store);

/*
 * Copies the unit and its strings, and lets its front end settle the protocol by the registers.
 * Set info.skipped for TW_PROTOCOL_OTHER; it is set here for a configuration that is not decoded.
 * Either is noted as a loss. Frames go to neither of two units with one ID in one sink,
 * unless one is idle or has the run.
 */
MUST_CHECK enum tw_status capture_add_unit(struct tw_capture *capture, const struct unit *unit);

/* Copies the run and its buffer's name, and numbers it. Its bytes must lie inside its store. */
MUST_CHECK enum tw_status capture_add_run(struct tw_capture *capture, const struct run *run);

/* Forgets all runs. */
void capture_drop_runs(struct tw_capture *capture);

/* Forgets which files have been mapped, so that only their mappings hold them. */
void capture_drop_files(struct tw_capture *capture);

void capture_add_client(struct tw_capture *capture, struct capture_client *client);
void capture_remove_client(struct tw_capture *capture, const struct capture_client *client);

/* That of a CPU which tw_capture_add_cpu() has added, or NULL. */
struct feed *capture_feed_of(const struct tw_capture *capture, int32_t cpu);

/* The index of the change that holds at an offset. The first holds before its own too. */
size_t run_change_at(const struct run *run, uint64_t offset);

/* That change, or zeros if the run has none. It holds up to the offset *until. */
static inline struct run_change run_change_of(const struct run *run, uint64_t offset,
					      uint64_t *until)
{
	const size_t at = run->changes.count > 1 ? run_change_at(run, offset) : 0;

	*until = at + 1 < run->changes.count ? run->changes.items[at + 1].offset : UINT64_MAX;
	return run->changes.count ? run->changes.items[at] : (struct run_change){ 0 };
}

/* The unit that a run's bytes of this trace ID come from, or NULL. Unframed runs ignore the ID. */
const struct unit *capture_route(const struct tw_capture *capture, const struct run *run,
				 uint8_t trace_id);

/* Can its last run still grow? */
static inline bool capture_is_open(const struct tw_capture *capture)
{
	return capture->runs.count && ARRAY_LAST(&capture->runs)->is_open;
}

/* Has it a unit of one of these kinds? */
bool capture_has_trace(const struct tw_capture *capture, uint32_t kinds);

static inline bool capture_has_only(const struct tw_capture *capture, uint32_t kinds)
{
	return capture_has_trace(capture, kinds) && !capture_has_trace(capture, ~kinds);
}

/* What was saved no longer knows its buffers, CPUs, threads or times. */
static inline bool capture_takes_filters(const struct tw_capture *capture,
					 const struct tw_decode_opts *opts)
{
	return !capture->saved || (!opts->filters && !opts->buffer);
}

/* Do the options' filters keep this run, or this unit? */
bool run_is_selected(const struct run *run, const struct tw_decode_opts *opts);
bool unit_is_selected(const struct unit *unit, const struct tw_decode_opts *opts);

/* Copies a caller's options, with their strings. Returns TW_OK, TW_EINVAL or TW_ENOMEM. */
MUST_CHECK enum tw_status decode_opts_copy(struct tw_decode_opts *ours,
					   const struct tw_decode_opts *theirs);
void decode_opts_free(struct tw_decode_opts *opts);

uint64_t clock_nanoseconds(const struct clock *clock, uint64_t counter);

#endif
