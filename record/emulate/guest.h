/* The recorder's end of the channel: follows the guest's threads, and tells the tracers. */
#ifndef RECORD_EMULATE_GUEST_H
#define RECORD_EMULATE_GUEST_H

#include "record/emulate/walk.h"

enum {
	MAX_TRACERS = 2, /* a PMU's, and the truth */
};

struct guest {
	struct record_job *recording;
	struct channel *channel;
	const struct tracer *tracers[MAX_TRACERS];
	void *tracer_states[MAX_TRACERS];
	size_t tracer_count;
	struct guest_binaries binaries;
	struct opcode_cache opcodes;
	struct followed_thread *threads[CHANNEL_THREADS]; /* by slot */
	uint32_t thread_count;				  /* ever */
	uint64_t removals_passed;
	uint32_t forked_processes; /* that were followed */
	/* How the program's own process ended: */
	bool exited;	     /* with all its threads, or by an exec that leaves QEMU */
	bool has_cut_thread; /* one that ended without its own exit */
	bool sent_signal;
	/*
	 * A thread's ID to where its ring ended. Readers know a ring by that, also after an exec.
	 */
	struct table ring_ends;
	struct table awaited_execs; /* a pid to 1, until its next program begins */
	/* What went untraced: */
	uint64_t awaited_exec_count;
	uint64_t execs;
	char first_exec[PATH_MAX];
	uint32_t outliving_threads;
};

/* Takes what the threads have reported, and adds how much that was. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status guest_drain(struct guest *guest, uint64_t *reports);

/* Stops the plugin, takes the rest, and ends every thread. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status guest_finish(struct guest *guest);

#endif
